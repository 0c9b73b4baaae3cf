"""An import takes nothing that another stack owns."""

import pytest
from support.templates import hot, ref, resource, server

from stoker.hot.problems import TemplateError
from stoker.service import imports
from stoker.service.drafts import StackRequest


def is_refused(world, definition, physical_id):
    request, ids = StackRequest(template=hot({"x": definition})), {"x": physical_id}
    with pytest.raises(TemplateError, match="already belongs to the stack"):
        imports.by_hand(
            world.service, world.caller, "second", request, ids, partial=False, dry_run=False
        )


def test_another_type_or_spelling_is_still_the_same_object(world):
    link = "OS::Cinder::VolumeAttachment"
    resources = {
        "data": resource("OS::Cinder::Volume", size=1),
        "vm": server(),
        "link": resource(link, volume_id=ref("data"), instance_uuid=ref("vm")),
    }
    stack = world.create(hot(resources))
    volume, vm = stack.id_of("data"), stack.id_of("vm")
    is_refused(world, resource("AWS::EC2::Volume", Size=1, AvailabilityZone="nova"), volume)
    for spelling in volume, f"{vm}:{volume}":
        is_refused(world, resource(link, volume_id=volume, instance_uuid=vm), spelling)


def test_configs_and_deployments_have_owners_too(world):
    deployment = resource(
        "OS::Heat::SoftwareDeployment", server="elsewhere", signal_transport="NO_SIGNAL"
    )
    config = resource("OS::Heat::SoftwareConfig", config="mine")
    stack = world.create(hot({"config": config, "deployment": deployment}))
    is_refused(world, resource("OS::Heat::StructuredConfig", config={}), stack.id_of("config"))
    is_refused(world, deployment, stack.id_of("deployment"))
    is_refused(world, config, stack.attribute("deployment", "show")["config_id"])
    assert stack.attribute("config", "config") == "mine"
