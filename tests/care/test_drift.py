"""Drift is found, told from what cannot be read, and repaired."""

import json

import pytest
from support.templates import attr, autoscaling, hot, port, ref, resource, server
from support.world import eventually

from stoker.model.records import Action
from stoker.sandbox.faults import Fault
from stoker.service import drift, repair, scaling
from stoker.service.errors import Refusal


def found(stack):
    seen = drift.detect(stack.world.service, stack.record)
    return {("/".join(each.spot.path), each.kind): each for each in seen.findings + seen.unknown}


def mend(stack):
    repair.repair(stack.world.service, stack.world.caller, stack.record)
    return stack.wait("UPDATE_COMPLETE")


def last_known(world):
    return [watch.drift for _, watch in drift.last_known(world.service, world.caller.project_id)]


def test_each_kind_of_drift_is_found_across_the_tree_and_repaired(world, simulated):
    inner = hot({"nic": port(name="inner")})
    resources = {
        "tier": resource("inner.yaml"),
        "gone": port(),
        "note": resource("OS::Heat::Value", value=ref("gone")),
        "nic": port(),
        "node": server("nic"),
        "always": port(replacement_policy="REPLACE_ALWAYS"),
    }
    stack = world.create(
        hot(resources, {"note": attr("note", "value")}), files={"inner.yaml": json.dumps(inner)}
    )
    assert found(stack) == {}
    kept = {name: stack.id_of(name) for name in ("nic", "node", "always")}
    network, inner_id = world.cloud.api("network"), stack.child("tier").id_of("nic")
    network.delete(f"/ports/{stack.id_of('gone')}")
    network.put(f"/ports/{inner_id}", {"port": {"name": "by-hand"}})
    world.cloud.api("compute").delete(f"/servers/{kept['node']}/os-interface/{kept['nic']}")

    with world.recording() as writes:
        seen = eventually(lambda: len(now := found(stack)) == 3 and now)
    assert not writes
    assert seen.keys() == {("gone", "missing"), ("tier/nic", "changed"), ("node", "detached")}
    assert seen["tier/nic", "changed"].changes == (drift.Difference("name", "inner", "by-hand"),)
    assert seen["tier/nic", "changed"].place.file == "inner.yaml"
    assert last_known(world)[0].counts == {"missing": 1, "changed": 1, "detached": 1}

    revision = stack.record.revision_id
    mend(stack)
    assert last_known(world) == [None]
    assert found(stack) == {}
    assert {name: stack.id_of(name) for name in kept} == kept
    assert stack.output("note") == stack.id_of("gone")
    assert stack.record.revision_id == revision


def test_a_repair_keeps_a_groups_size_and_its_healthy_members(world):
    stack = world.create(hot(autoscaling(port(replacement_policy="REPLACE_ALWAYS"), 2)))
    scaling.scale(world.service, stack.record, "group", 3, ())
    world.settle()
    before = stack.attribute("group", "refs")
    world.cloud.api("network").delete(f"/ports/{before[1]}")
    with world.recording() as writes:
        mend(stack)
    after = stack.attribute("group", "refs")
    assert (len(after), after[0], after[2]) == (3, before[0], before[2])
    assert [method for method, _ in writes] == ["POST"]


@pytest.mark.slow
def test_a_vanished_volume_is_made_again_empty_and_the_plan_says_so(world):
    stack = world.create(hot({"data": resource("OS::Cinder::Volume", size=1)}))
    world.cloud.api("block-storage").delete(f"/volumes/{stack.id_of('data')}")
    seen = eventually(lambda: found(stack).get(("data", "missing")))
    assert "its data" in seen.message
    (row,) = repair.plan_repair(world.service, world.caller, stack.record).resources
    assert (row.verdict, "empty" in row.reason) == ("create", True)
    assert found(mend(stack)) == {}


def test_what_cannot_be_read_is_not_drift_and_a_secret_stays_masked(world, simulated):
    if not simulated:
        pytest.skip("it needs a cloud that fails")
    secret = {"word": {"type": "string", "hidden": True, "default": "swordfish"}}
    stack = world.create(hot({"nic": port(name={"get_param": "word"})}, parameters=secret))
    renamed = {"port": {"name": "was swordfish"}}
    world.cloud.api("network").put(f"/ports/{stack.id_of('nic')}", renamed)
    (change,) = found(stack)["nic", "changed"].changes
    assert (change.expected, change.actual) == ("******", "was ******")

    simulated.inject(Fault("GET", "/ports", times=None))
    assert found(stack).keys() == {("nic", "unknown")}
    assert (last_known(world)[0].counts, last_known(world)[0].unknown) == ({}, 1)


def test_a_suspended_stack_is_not_repaired(world):
    stack = world.create(hot({"nic": port()})).act(Action.SUSPEND)
    with pytest.raises(Refusal, match="SUSPEND_COMPLETE"):
        mend(stack)


@pytest.mark.slow
def test_a_repair_after_a_rename_keeps_the_object(world):
    stack = world.create(hot({"old": port()}))
    nic = stack.id_of("old")
    stack.update(hot({"new": port()}), moves={"old": "new"})
    assert mend(stack).id_of("new") == nic
