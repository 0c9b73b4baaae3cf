"""An invalid template changes nothing, and every fault in it is named at once."""

import json

import pytest
from support.templates import attr, dummy, hot, port, ref, resource, server

from stoker.engine.runtime import Limits
from stoker.hot.problems import TemplateError

FAULTY = """\
heat_template_version: 2021-04-16
resources:
  nic:
    type: OS::Neutron::Prot
  node:
    type: OS::Nova::Server
    properties:
      flavor: m1.nan
      image: cirros
      key_nam: default
  inner:
    type: inner.yaml
"""
INNER = """\
heat_template_version: 2021-04-16
resources:
  secret:
    type: OS::Heat::RandomString
    properties: {length: long}
"""


def problems(world, template, **request):
    with world.recording() as writes, pytest.raises(TemplateError) as caught:
        world.create(template, **request)
    assert writes == []
    return [problem for problem in caught.value.problems if not problem.warning]


def test_every_fault_is_listed_with_its_file_and_line(world):
    found = problems(world, FAULTY, template_name="main.yaml", files={"inner.yaml": INNER})
    by_place = {(each.place.file, each.place.line): each.message for each in found}
    assert sorted(by_place) == [
        ("inner.yaml", 5),
        ("main.yaml", 4),
        ("main.yaml", 8),
        ("main.yaml", 10),
    ]
    assert '"OS::Neutron::Port"?' in by_place["main.yaml", 4]
    assert '"m1.nano"?' in by_place["main.yaml", 8]
    assert '"key_name"?' in by_place["main.yaml", 10]


def test_a_fault_in_a_member_is_shown_at_its_group(world):
    group = resource("OS::Heat::ResourceGroup", count=50, resource_def=server(image="absent"))
    (found,) = problems(world, hot({"group": group}))
    assert found.place.path == "resources.group.properties.resource_def.properties.image"


def test_an_attribute_that_does_not_exist_is_refused(world):
    (found,) = problems(world, hot({"nic": port(), "user": dummy(value=attr("nic", "mac_adress"))}))
    assert '"mac_address"?' in found.message


def test_a_template_that_nests_itself_is_refused(world):
    template = hot({"again": {"type": "self.yaml"}})
    (found,) = problems(world, template, files={"self.yaml": json.dumps(template)})
    assert "Recursion depth exceeds 10" in found.message


def test_a_tree_past_the_limit_is_refused_without_being_expanded(world):
    def level(depth):
        return hot(
            {f"r{at}": {"type": f"{depth + 1}.yaml"} for at in range(10 if depth < 8 else 0)}
        )

    world.restart(limits=Limits(resources_per_tree=100))
    files = {f"{depth}.yaml": json.dumps(level(depth)) for depth in range(9)}
    (found,) = problems(world, level(0), files=files)
    assert "it may have 100" in found.message


def test_a_stand_in_must_fit_the_type_that_it_replaces(world):
    environment = {"resource_registry": {"OS::Heat::Value": "empty.yaml"}}
    template = hot({"a": {"type": "OS::Heat::Value"}, "b": dummy(value=ref("a"))})
    found = problems(
        world, template, environment=environment, files={"empty.yaml": json.dumps(hot({}))}
    )
    assert (
        found[0].message == "Required property value for facade OS::Heat::Value missing in provider"
    )


def test_a_function_that_fails_hides_no_other_fault(world):
    broken = dummy(value={"get_param": "absent"}, wait_secs="soon")
    found = problems(world, hot({"a": broken}))
    assert {each.place.path.split(".")[3] for each in found} == {"value", "wait_secs"}


@pytest.mark.parametrize("number", ["inf", "nan", float("inf")])
def test_a_number_that_json_cannot_hold_is_refused(world, number):
    with pytest.raises(TemplateError, match="is not a number"):
        world.create(hot({"slow": dummy(wait_secs=number)}))
