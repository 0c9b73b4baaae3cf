"""An object without a marker is never mistaken for one like it that someone else has made."""

import pytest
from support.networks import LAN, neutron
from support.servers import cinder, node, nova
from support.sketch import KEYS
from support.templates import hot, ref, resource

from stoker.sandbox.faults import Fault

ROUTE = {"destination": "10.77.0.0/24", "nexthop": "10.9.0.77"}
SITE = LAN | {
    "router": neutron("Router"),
    "link": neutron("RouterInterface", router=ref("router"), subnet=ref("subnet")),
    "other": neutron("Subnet", network=ref("net"), cidr="10.8.0.0/24"),
    "group": neutron("SecurityGroup"),
    "server": node(),
    "disk": cinder("Volume", size=1),
}
# By name: the method and path of its create, and its definition from the ids of the site.
UNMARKED = {
    "rule": (
        "POST",
        "/security-group-rules$",
        lambda id: neutron("SecurityGroupRule", security_group=id("group"), description="web"),
    ),
    "interface": (
        "PUT",
        "/add_router_interface$",
        lambda id: neutron("RouterInterface", router=id("router"), subnet=id("other")),
    ),
    "route": (
        "PUT",
        "/add_extraroutes$",
        lambda id: neutron("ExtraRoute", router_id=id("router"), **ROUTE),
    ),
    "routes": (
        "PUT",
        "/add_extraroutes$",
        lambda id: neutron("ExtraRouteSet", router=id("router"), routes=[ROUTE]),
    ),
    "attachment": (
        "POST",
        "/os-volume_attachments$",
        lambda id: resource(
            "OS::Cinder::VolumeAttachment", instance_uuid=id("server"), volume_id=id("disk")
        ),
    ),
    "key": (
        "POST",
        "/os-keypairs$",
        lambda id: nova("KeyPair", name=id("group"), public_key=KEYS[0]),
    ),
}


@pytest.fixture
def sandbox(simulated):
    return simulated or pytest.skip("needs the sandbox's controls")


@pytest.mark.parametrize("case", UNMARKED)
def test_a_failed_create_leaves_another_stacks_object_alone(world, sandbox, case):
    method, path, define = UNMARKED[case]
    template = hot({"subject": define(world.create(hot(SITE)).id_of)})
    owner = world.create(template)

    sandbox.inject(Fault(method, path, status=502))
    rival = world.create(template, expect=None)
    state = rival.state
    rival.delete()

    with world.recording() as writes:
        owner.update(template)
    assert (state, writes) == ("CREATE_FAILED", [])


@pytest.mark.parametrize("case", UNMARKED)
def test_a_lost_reply_is_made_good_once_the_other_object_has_gone(world, sandbox, case):
    method, path, define = UNMARKED[case]
    template = hot({"subject": define(world.create(hot(SITE)).id_of)})
    owner = world.create(template)
    rival = world.create(template, expect="CREATE_FAILED")
    owner.delete()

    fault = sandbox.inject(Fault(method, path, "lost_reply"))
    rival.update(template)
    assert fault.hits == 1


def test_a_failed_create_leaves_a_types_encryption_alone(admin_world, sandbox):
    kind = admin_world.create(hot({"type": cinder("VolumeType", name="safe")})).id_of("type")
    template = hot({"lock": cinder("EncryptedVolumeType", volume_type=kind, provider="luks")})
    admin_world.create(template)
    sandbox.inject(Fault("POST", "/encryption$", status=502))
    admin_world.create(template, expect="CREATE_FAILED").delete()
    assert admin_world.cloud.api("block-storage").get(f"/types/{kind}/encryption")
