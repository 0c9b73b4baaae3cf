"""Crashes, and a cloud that cannot be trusted to answer."""

from itertools import count

import pytest
from support.templates import dummy, hot, port, server
from support.world import eventually

from stoker.model.records import Action
from stoker.sandbox.faults import Fault


def census(world):
    ports = [
        each for each in world.sandbox.objects("ports") if "network:" not in each["device_owner"]
    ]
    return len(world.sandbox.objects("servers")), sorted(bool(each["device_id"]) for each in ports)


def pair(text):
    return hot(
        {"nic": port(), "node": server("nic", user_data=text), "own": server(user_data=text)}
    )


@pytest.mark.parametrize("then", ["resume", "revert", "empty"])
def test_a_crash_around_any_write_of_a_replacement_leaks_and_doubles_nothing(world, then):
    for step in count(["resume", "revert", "empty"].index(then), 3):
        stack = world.create(pair("one"))
        with world.crashing(step):
            stack.update(pair("two"), wait=False)
        if then == "resume":
            stack.wait("UPDATE_COMPLETE")
        else:
            stack.update(pair("one") if then == "revert" else hot({}))
        assert census(world) == ((0, []) if then == "empty" else (2, [True, True]))
        stack.delete()
        assert census(world) == (0, [])
        if not world.crashed_midway:
            break
    assert step > 10


def test_a_create_whose_reply_is_lost_is_found_and_not_sent_again(world):
    world.lose_reply("POST", "/ports$")
    world.lose_reply("POST", "/servers$")
    with world.recording() as writes:
        world.create(hot({"nic": port(), "node": server("nic")}))
    assert len(writes) == 2
    assert census(world) == (1, [True])


def test_what_a_failed_create_may_have_made_is_found_by_the_delete(world):
    world.lose_reply("POST", "/ports$")
    world.sandbox.inject(Fault("GET", "/ports$", times=None))
    stack = world.create(hot({"nic": port()}), expect="CREATE_FAILED")
    world.sandbox.clear_faults()
    stack.delete()
    assert census(world) == (0, [])


@pytest.mark.parametrize("status", [401, 403, 500, 503])
def test_could_not_tell_is_not_absent(world, status):
    template = hot({"node": server()})
    stack = world.create(template)
    world.sandbox.inject(Fault("GET", "/servers/", status=status, times=None))
    with world.recording() as writes:
        stack.update(template, expect="UPDATE_FAILED")
    assert writes == []
    assert "resources.node: Could not tell" in stack.reason

    world.sandbox.clear_faults()
    with world.recording() as writes:
        stack.update(template)
    assert writes == []


def test_a_half_applied_update_is_undone_by_going_back(world):
    stack = world.create(hot({"nic": port(name="one")}))
    world.sandbox.inject(Fault("PUT", "/ports/", kind="lost_reply"))
    world.sandbox.inject(Fault("GET", "/ports/", skip=2, times=None))
    stack.update(hot({"nic": port(name="two")}), expect="UPDATE_FAILED")
    world.sandbox.clear_faults()
    assert stack.update(hot({"nic": port(name="one")})).attribute("nic", "name") == "one"


def test_a_failure_is_reported_at_once_and_what_was_started_still_finishes(world):
    held = world.sandbox.inject(Fault("POST", "/ports$", kind="hold"))
    resources = {"nic": port(), "doom": dummy(fail=True, wait_secs=0.1), "node": server("nic")}
    stack = world.create(hot(resources), expect="CREATE_FAILED")
    eventually(held.reached.is_set)
    world.wire.frozen.set()
    held.release()
    world.crash()
    world.settle()
    states = {entry.resource.name: entry.resource.state for entry in stack.resources()}
    assert states == {"nic": "CREATE_COMPLETE", "doom": "CREATE_FAILED", "node": "INIT_COMPLETE"}
    assert census(world) == (0, [False])


def test_an_identical_update_asks_no_more_of_a_larger_stack(world):
    def calls(size):
        template = hot({f"node{index}": server() for index in range(size)})
        stack = world.create(template)
        world.sandbox.clear_calls()
        stack.update(template)
        return len(world.sandbox.calls)

    assert calls(12) == calls(6)


def test_check_finds_what_was_deleted_by_hand(world):
    stack = world.create(hot({"nic": port(), "fine": port()}))
    world.cloud.api("network").delete(f"/ports/{stack.id_of('nic')}")
    stack.act(Action.CHECK, expect="CHECK_FAILED")
    assert [stack.resource(name).state for name in ("nic", "fine")] == [
        "CHECK_FAILED",
        "CHECK_COMPLETE",
    ]
