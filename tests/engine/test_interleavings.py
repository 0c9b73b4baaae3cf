"""Something happens while something else is half done."""

import json

import pytest
from support.members import Agents
from support.templates import autoscaling, dummy, hot, port, ref, resource, server
from support.world import eventually

from stoker.model.records import Action
from stoker.sandbox.faults import Fault
from stoker.service import signals, snapshots

GATE = {
    "handle": resource("OS::Heat::WaitConditionHandle"),
    "gate": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=600),
}


def fail_gate(stack):
    eventually(lambda: "gate" in [e.resource for e in stack.events() if e.status == "IN_PROGRESS"])
    stack.signal("handle", {"status": "FAILURE"})


def hold_next_boot(world):
    return world.sandbox.inject(Fault("POST", "/servers$", kind="hold"))


def attached(world):
    return [
        each["device_id"]
        for each in world.sandbox.objects("ports")
        if "compute" in each["device_owner"]
    ]


@pytest.mark.parametrize("successor_fails", [False, True])
def test_a_parent_that_fails_leaves_a_nested_handover_to_finish(world, successor_fails):
    def request(text, **more):
        inner = hot({"nic": port(), "node": server("nic", user_data=text)})
        return {
            "template": hot({"inner": {"type": "a.yaml"}, **more}),
            "files": {"a.yaml": json.dumps(inner)},
        }

    stack = world.create(**request("one"))
    old, held = attached(world), hold_next_boot(world)
    world.sandbox.fail_builds(int(successor_fails))
    stack.update(**request("two", **GATE), wait=False)
    eventually(held.reached.is_set)
    fail_gate(stack)
    stack.wait("UPDATE_FAILED")
    held.release()
    world.settle()

    assert attached(world) == [each["id"] for each in world.sandbox.objects("servers")]
    assert len(attached(world)) == 1
    assert (attached(world) == old) is successor_fails


def test_a_cancel_does_not_wait_at_a_later_hook(world):
    stack = world.create(hot({"nic": port(), "node": server("nic", user_data="one")}))
    old, held = attached(world), hold_next_boot(world)
    hook = {"resource_registry": {"resources": {"node": {"hooks": "post-update"}}}}
    stack.update(
        hot({"nic": port(), "node": server("nic", user_data="two")}), environment=hook, wait=False
    )
    eventually(held.reached.is_set)
    signals.cancel(world.service, stack.record, roll_back=True)
    held.release()
    world.settle()
    assert (stack.state, attached(world)) == ("ROLLBACK_COMPLETE", old)


def deploying(text):
    resources = {
        "node": server(user_data_format="SOFTWARE_CONFIG"),
        "script": resource("OS::Heat::SoftwareConfig", group="script", config=text),
        "run": resource("OS::Heat::SoftwareDeployment", server=ref("node"), config=ref("script")),
    }
    return {"member.yaml": json.dumps(hot(resources))}


@pytest.mark.parametrize("alarm", ["grow", "shrink"])
def test_an_alarm_in_a_rolling_update_leaves_the_member_in_flight_to_finish(world, alarm):
    agents = Agents(world)
    template = hot(autoscaling({"type": "member.yaml"}, 3, rolling_updates={"min_in_service": 2}))
    stack = world.create(template, files=deploying("a"), wait=False)
    stack.wait("CREATE_COMPLETE", agents.poll)
    stack.update(template, files=deploying("b"), wait=False)
    eventually(agents.waiting)
    stack.signal(alarm)
    stack.wait("UPDATE_COMPLETE", agents.poll)

    assert stack.attribute("group", "current_size") == {"grow": 4, "shrink": 2}[alarm]
    assert len(set(agents.ran)) == len(agents.ran)
    serving, least = set(), 3
    for event in stack.child("group").events():
        usable = event.status == "COMPLETE" and event.action != "DELETE"
        (serving.add if usable else serving.discard)(event.resource or "")
        least = min(least, len(serving - {""})) if event.action == "UPDATE" else least
    assert least == 2


def test_scaling_after_a_failed_update_uses_what_was_last_rolled_out(world):
    def request(word, fail):
        inner = hot({"a": dummy(value={"get_param": word})}, parameters={word: {"type": "string"}})
        resources = autoscaling({"type": "member.yaml", "properties": {word: "x"}}, 1)
        resources["group"]["depends_on"] = "first"
        template = hot(resources | {"first": dummy(fail=fail)})
        return {"template": template, "files": {"member.yaml": json.dumps(inner)}}

    stack = world.create(**request("old", False))
    stack.update(**request("new", True), expect="UPDATE_FAILED").signal("grow")
    world.settle()
    assert stack.attribute("group", "current_size") == 2


def test_a_rollback_keeps_a_size_that_the_update_did_not_move(world):
    stack = world.create(hot(autoscaling(dummy(), 1)))
    stack.signal("grow")
    doom = {"doom": dummy(fail=True) | {"depends_on": "group"}}
    stack.update(
        hot(autoscaling(dummy(), 2) | doom), disable_rollback=False, expect="ROLLBACK_COMPLETE"
    )
    assert stack.attribute("group", "current_size") == 2


def test_a_resize_that_was_stopped_leaves_no_endless_cooldown(world):
    def template(size, **terms):
        rolling = {"pause_time": 0.3}
        return autoscaling(dummy(value=size), size, rolling_updates=rolling, **terms)

    stack = world.create(hot(template(2)))
    doom = {"doom": dummy(fail=True, wait_secs=0.05)}
    stack.update(hot(template(3, cooldown=600) | doom), expect="UPDATE_FAILED")
    world.settle()
    assert stack.signal("grow").startswith("Applied")


def test_a_check_waits_for_scaling(world):
    stack = world.create(hot(autoscaling(server(), 1)))
    held = hold_next_boot(world)
    stack.signal("grow")
    eventually(held.reached.is_set)
    stack.act(Action.CHECK, wait=False)
    held.release()
    assert stack.wait("CHECK_COMPLETE").attribute("group", "current_size") == 2


def test_each_restore_rebuilds_and_the_next_update_does_not(world):
    template = hot({"node": server(), "disk": resource("OS::Cinder::Volume", size=1)})
    stack = world.create(template)
    taken = snapshots.take(world.service, world.caller, stack.record, None)
    taken = snapshots.find(world.service, stack.wait("SNAPSHOT_COMPLETE").record, taken.id)
    for _ in range(2):
        with world.recording() as writes:
            snapshots.restore(world.service, world.caller, stack.record, taken)
            stack.wait("RESTORE_COMPLETE")
        assert sorted(url.rpartition("/")[2] for _, url in writes) == ["action", "restore"]
    with world.recording() as writes:
        stack.update(template, converge=True)
    assert writes == []


def test_a_snapshot_that_a_delete_cuts_short_leaves_no_backup(world):
    stack = world.create(hot({"disk": resource("OS::Cinder::Volume", size=1)}))
    world.sandbox.build_seconds = 0.5
    snapshots.take(world.service, world.caller, stack.record, None)
    eventually(lambda: snapshots.listed(world.service, stack.record)[0].made)
    stack.delete()
    eventually(lambda: world.sandbox.objects("backups") == [], "Cinder deletes the backup", 10)


def test_a_successor_that_fails_does_not_take_a_handed_volume_with_it(world):
    def template(text):
        mapping = {"volume_id": ref("disk"), "boot_index": -1, "delete_on_termination": True}
        node = server(user_data=text, block_device_mapping_v2=[mapping])
        return hot({"disk": resource("OS::Cinder::Volume", size=1), "node": node})

    stack = world.create(template("one"))
    old = stack.id_of("node")
    world.sandbox.fail_builds()
    stack.update(template("two"), expect="UPDATE_FAILED")
    (disk,) = world.sandbox.objects("volumes")
    assert [each["server_id"] for each in disk["attachments"]] == [old]
    (node,) = stack.update(template("two")) and world.sandbox.objects("servers")
    assert node["os-extended-volumes:volumes_attached"] == [
        {"id": disk["id"], "delete_on_termination": True}
    ]


def test_going_back_from_a_rebuild_that_was_refused_does_not_rebuild(world):
    def template(text):
        return hot({"node": server(user_data=text, user_data_update_policy="REBUILD")})

    stack = world.create(template("one"))
    world.sandbox.inject(Fault("POST", "/action$", status=400))
    with world.recording() as writes:
        stack.update(template("two"), disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert len(writes) == 1
