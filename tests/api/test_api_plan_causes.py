"""What a plan says of each change: where it comes from, and what it disturbs."""

import pytest
from support.planning import Planner, chains, rows
from support.templates import dummy, hot, port, ref, resource, server

TOP = """\
heat_template_version: 2021-04-16
parameters:
  word: {type: string, default: one}
  extra: {type: boolean, default: false}
conditions:
  wanted: {equals: [{get_param: extra}, true]}
resources:
  pool:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: member.yaml
        properties:
          text: {get_param: word}
  single:
    type: member.yaml
    properties: {text: fixed}
  reader:
    type: OS::Heat::Value
    properties:
      value: {get_attr: [single, id]}
  optional:
    type: OS::Heat::None
    condition: wanted
  choice:
    type: OS::Heat::Value
    properties:
      value: {if: [wanted, a, b]}
"""
MEMBER = """\
heat_template_version: 2021-04-16
parameters:
  text: {type: string}
resources:
  echo:
    type: OS::Heat::Value
    properties:
      value: {get_param: text}
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      config: {get_file: boot.sh}
outputs:
  id: {value: {get_resource: script}}
"""
FILES = {"member.yaml": MEMBER, "boot.sh": "#!/bin/sh\ntrue\n"}


@pytest.fixture(scope="module")
def replan(host):
    stack = Planner(host.client())
    stack.up(TOP, template_name="top.yaml", files=FILES)

    def replan(template=TOP, files=(), **body):
        body |= {"template_name": "top.yaml", "files": FILES | dict(files), "parameters_win": True}
        return rows(stack.plan(template, **body))

    return replan


def test_a_parameter_is_followed_through_a_group_to_where_it_was_set(replan):
    way = ["parameter text @ member.yaml:8", "parameter word @ top.yaml:15"]
    assert chains(replan(parameters={"word": "two"})["pool/1/echo"]) == [[*way, "-P word"]]
    files = {"env.yaml": "# values\nparameters:\n  word: two\n"}
    found = replan(files=files, environment_files=["env.yaml"])
    assert chains(found["pool/0/echo"]) == [[*way, "its value @ env.yaml:3"]]
    found = replan(TOP.replace("default: one", "default: two"))
    assert chains(found["pool/0/echo"]) == [[*way, "an edit to its default @ top.yaml:3"]]
    assert found["single/echo"]["causes"] == []


def test_an_edited_file_is_followed_through_outputs_and_references(replan):
    found = replan(files={"boot.sh": "#!/bin/sh\nfalse\n"})
    edit = ["get_file @ member.yaml:12", "an edit @ boot.sh:2"]
    assert chains(found["pool/0/script"]) == [edit]
    assert chains(found["reader"]) == [
        ["output id of single @ top.yaml:22", "script, which is replaced @ member.yaml:14", *edit]
    ]


def test_conditions_sizes_additions_and_removals_are_causes(replan):
    found = replan(parameters={"extra": True})
    origin = ["parameter extra @ top.yaml:6", "-P extra"]
    assert chains(found["optional"]) == [["condition wanted @ top.yaml:25", *origin]]
    assert chains(found["choice"]) == [["condition wanted @ top.yaml:29", *origin]]
    found = replan(TOP.replace("count: 2", "count: 3").replace("choice:", "chosen:"))
    assert chains(found["pool/2/echo"]) == [["an edit @ top.yaml:11"]]
    assert chains(found["chosen"]) == [["an addition @ top.yaml:26"]]
    assert chains(found["choice"]) == [["a removal, in the earlier template @ top.yaml:26"]]


def test_what_was_done_by_hand_is_a_cause(host, api):
    stack, neutron = Planner(api), host.cloud("sandbox").api("network")
    echo = resource("OS::Heat::Value", value=ref("lost"))
    stack.up(template := hot({"lost": port(), "renamed": port(name="mine"), "echo": echo}))
    neutron.delete(f"/ports/{stack.id_of('lost')}")
    neutron.put(f"/ports/{stack.id_of('renamed')}", {"port": {"name": "theirs"}})
    found = rows(stack.plan(template, converge=True))
    assert chains(found["renamed"]) == [["a change made by hand"]]
    assert chains(found["echo"]) == [["lost, which is created", "its deletion outside this stack"]]


def test_disruption_is_told_and_what_is_retained_loses_nothing(api):
    stack, volume = Planner(api), resource("OS::Cinder::Volume", size=1)
    files = {"inner.yaml": hot({"disk": volume})}
    kept = {"kept": volume, "inner": {"type": "inner.yaml"}}
    kept = {name: it | {"deletion_policy": "Retain"} for name, it in kept.items()}
    stack.up(hot({"a": server(), "b": server(), "disk": volume, **kept}), files=files)
    plan = stack.plan(hot({"a": server(flavor="m1.tiny"), "b": server(user_data="new")}))
    assert {path: row["disruptions"] for path, row in rows(plan).items() if row["disruptions"]} == {
        "a": ["reboot"],
        "b": ["reboot", "new address"],
        "disk": ["lost data"],
    }
    assert plan["disruptions"] == {"reboot": 2, "new address": 1, "lost data": 1}
    assert plan["data_loss"] == ["disk"]


@pytest.mark.slow
def test_a_rename_is_suggested_as_a_move_also_into_a_nested_stack(api):
    stack = Planner(api)
    stack.up(
        hot({"nic": port(), "vm": server("nic"), "x": dummy(value="x"), "y": dummy(value="y")})
    )
    files = {"inner.yaml": hot({"x": dummy(value="x"), "z": dummy(value="z")})}
    renamed = hot({"eth": port(), "web": server("eth"), "inner": {"type": "inner.yaml"}})
    moves = {it["from"]: it["to"] for it in stack.plan(renamed, files=files)["suggested_moves"]}
    assert moves == {"nic": "eth", "vm": "web", "x": "inner/x"}

    before, plan = stack.id_of("vm"), stack.plan(renamed, files=files, moves=moves)
    assert plan["counts"] == {"move": 3, "create": 1, "delete": 1}
    assert (rows(plan)["inner/x"]["moved_from"], plan["suggested_moves"]) == ("x", [])
    stack.apply()
    assert stack.id_of("web") == before


@pytest.mark.slow
def test_a_rename_in_a_member_is_suggested_once_for_all_members(api):
    stack = Planner(api)
    group = resource("OS::Heat::ResourceGroup", count=2, resource_def={"type": "member.yaml"})
    stack.up(hot({"pool": group}), files={"member.yaml": hot({"old": dummy()})})
    renamed = {"template": hot({"pool": group}), "files": {"member.yaml": hot({"new": dummy()})}}
    assert stack.plan(**renamed)["suggested_moves"] == [{"from": "pool/*/old", "to": "pool/*/new"}]
    assert stack.plan(**renamed, moves={"pool/*/old": "pool/*/new"})["counts"] == {"move": 2}
