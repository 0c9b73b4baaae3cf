"""Hooks, cancels, deadlines, suspension, snapshots and adoption."""

import json

import pytest
from support.dumps import dump
from support.templates import autoscaling, dummy, hot, port, ref, resource, server
from support.world import eventually

from stoker.model.records import Action, Config
from stoker.service import changes, signals, snapshots
from stoker.service.errors import Refusal

WAITING = {
    "handle": resource("OS::Heat::WaitConditionHandle"),
    "ready": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=600),
}


def rules(name, **entries):
    return {"resource_registry": {"resources": {name: entries}}}


def states(stack):
    return {entry.resource.name: entry.resource.state for entry in stack.resources(depth=3)}


def test_a_hook_holds_a_resource_across_a_restart_until_it_is_cleared(world):
    template = hot({"held": dummy(), "after": dummy(value=ref("held"))})
    stack = world.create(template, environment=rules("held", hooks="pre-create"), wait=False)
    eventually(lambda: stack.resource("held").hook)
    world.crash()
    eventually(lambda: sum("paused" in event.reason for event in stack.events()) == 2)
    assert set(states(stack).values()) == {"INIT_COMPLETE"}
    stack.signal("held", {"unset_hook": "pre-create"})
    stack.wait("CREATE_COMPLETE")


def test_a_restricted_replacement_is_refused(world):
    stack = world.create(hot({"a": dummy(update_replace_value="1")}))
    before, restriction = stack.id_of("a"), rules("a", restricted_actions="replace")
    changed = hot({"a": dummy(update_replace_value="2")})
    stack.update(changed, environment=restriction, expect="UPDATE_FAILED")
    assert "replace is restricted" in stack.reason
    assert stack.id_of("a") == before


@pytest.mark.parametrize(
    ("roll_back", "end"), [(True, "ROLLBACK_COMPLETE"), (False, "UPDATE_FAILED")]
)
def test_cancel_abandons_a_wait_deep_in_a_nested_stack(world, roll_back, end):
    stack = world.create(hot({"a": dummy()}))
    files = {"inner.yaml": json.dumps(hot(WAITING))}
    stack.update(hot({"a": dummy(), "inner": {"type": "inner.yaml"}}), files=files, wait=False)
    eventually(lambda: states(stack).get("ready") == "CREATE_IN_PROGRESS")
    signals.cancel(world.service, stack.record, roll_back=roll_back)
    world.settle()
    assert stack.state == end
    assert not any("IN_PROGRESS" in state for state in states(stack).values())
    assert ("inner" in states(stack)) is not roll_back


def test_a_deadline_says_what_was_being_waited_for(world):
    files = {"inner.yaml": json.dumps(hot(WAITING))}
    template = hot({"inner": {"type": "inner.yaml"}})
    stack = world.create(template, files=files, timeout_minutes=0.03, expect="CREATE_FAILED")
    assert "resources.inner.resources.ready: Timed out while waiting for" in stack.reason
    assert stack.child("inner").state == "CREATE_FAILED"


def test_a_suspended_stack_takes_no_alarms_and_no_updates(world):
    template = hot(autoscaling(server(), 1))
    stack = world.create(template).act(Action.SUSPEND)
    assert [each["status"] for each in world.sandbox.objects("servers")] == ["SUSPENDED"]
    for request in (lambda: stack.signal("grow"), lambda: stack.update(template)):
        with pytest.raises(Refusal, match="not supported"):
            request()
    stack.act(Action.RESUME)
    assert [each["status"] for each in world.sandbox.objects("servers")] == ["ACTIVE"]


def test_a_resource_marked_unhealthy_is_replaced(world):
    template = hot({"nic": port()})
    stack = world.create(template)
    before = stack.id_of("nic")
    signals.mark(world.service, stack.record, before, unhealthy=True, reason="it is slow")
    eventually(lambda: stack.resource("nic").state == "CHECK_FAILED")
    assert stack.update(template).id_of("nic") != before


def test_a_snapshot_can_be_restored(world):
    stack = world.create(hot({"a": dummy(value="then")}))
    taken = snapshots.take(world.service, world.caller, stack.record, "first")
    stack.wait("SNAPSHOT_COMPLETE").update(hot({"a": dummy(value="now"), "b": dummy()}))
    taken = snapshots.find(world.service, stack.record, taken.id)
    snapshots.restore(world.service, world.caller, stack.record, taken)
    stack.wait("RESTORE_COMPLETE")
    assert (list(states(stack)), stack.attribute("a", "output")) == (["a"], "then")


def test_what_is_abandoned_can_be_adopted_with_no_write(world):
    template = hot(autoscaling(server(), 1) | {"secret": resource("OS::Heat::RandomString")})
    stack = world.create(template)
    stack.signal("grow")
    world.settle()
    secret, members = stack.attribute("secret", "value"), stack.attribute("group", "refs")

    with world.recording() as writes:
        exported = changes.abandon(world.service, world.caller, stack.record)
        stack.wait("DELETE_COMPLETE")
        adopted = world.create(
            None, adopt=json.loads(json.dumps(exported)), expect="ADOPT_COMPLETE"
        )
        adopted.update(template)
    assert writes == []
    assert (adopted.attribute("secret", "value"), adopted.attribute("group", "refs")) == (
        secret,
        members,
    )
    adopted.delete()
    assert world.sandbox.objects("servers") == []


def test_the_database_holds_no_secret_in_the_clear(world):
    template = hot(
        {"made": resource("OS::Heat::RandomString"), "user": dummy(value={"get_param": "key"})},
        parameters={"key": {"type": "string", "hidden": True}},
    )
    stack = world.create(template, parameters={"key": "open-sesame"})
    stored = dump(world)
    assert stack.name.encode() in stored
    for secret in ("open-sesame", stack.attribute("made", "value")):
        assert secret.encode() not in stored


def adoption(template, **ids):
    resources = {name: {"resource_id": found} for name, found in ids.items()}
    return {"template": template, "resources": resources}


def test_a_rollback_after_a_failed_adoption_keeps_what_was_adopted(world):
    network = world.cloud.look_up("neutron.network", "private")
    nic = world.cloud.api("network").post("/ports", {"port": {"network_id": network}})["port"]["id"]
    template = hot({"nic": port(), "later": port() | {"depends_on": "nic"}})
    stack = world.create(None, adopt=adoption(template, nic=nic), expect="ADOPT_FAILED")
    doomed = hot({"nic": port(), "doom": dummy(fail=True)})
    stack.update(doomed, disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert stack.id_of("nic") == nic


def test_an_adopted_config_is_stored_unless_its_id_is_another_projects(world):
    template = hot({"script": resource("OS::Heat::SoftwareConfig", config="true")})
    stack = world.create(
        None, adopt=adoption(template, script="from-heat"), expect="ADOPT_COMPLETE"
    )
    assert stack.view.tree.config("from-heat").config == "true"

    with world.service.store.write() as transaction:
        transaction.put(Config(id="theirs", project_id="another", created_at=0))
    stack = world.create(None, adopt=adoption(template, script="theirs"), expect="ADOPT_FAILED")
    assert "already in use" in stack.reason
