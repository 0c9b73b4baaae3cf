"""An update touches what changed, and nothing else."""

import json

import pytest
from support.templates import attr, dummy, hot, port, ref, resource, server

from stoker.hot.unknown import UNKNOWN


def wiring(world):
    ports = world.sandbox.objects("ports")
    return {
        each["id"]: sorted(nic["id"] for nic in ports if nic["device_id"] == each["id"])
        for each in world.sandbox.objects("servers")
    }


def test_adding_a_second_pair_leaves_the_first_alone(world):
    first = {"nic": port(), "node": server("nic")}
    stack = world.create(hot(first))
    before = wiring(world)

    with world.recording() as writes:
        stack.update(hot(first | {"nic2": port(), "node2": server("nic2")}))

    assert before.items() <= wiring(world).items()
    assert [method for method, _ in writes] == ["POST", "POST"]
    stack.delete()
    assert wiring(world) == {}


def test_another_spelling_is_no_change(world):
    stack = world.create(hot({"nic": port(), "secret": resource("OS::Heat::RandomString")}))
    secret, network = stack.attribute("secret", "value"), stack.attribute("nic", "network_id")
    respelled = {
        "nic": resource("OS::Neutron::Port", network_id=network, admin_state_up="true"),
        "secret": resource("OS::Heat::RandomString", length="32"),
    }
    with world.recording() as writes:
        stack.update(hot(respelled))
    assert writes == []
    assert stack.attribute("secret", "value") == secret


def test_a_replacement_is_made_first_and_its_dependents_follow(world):
    def template(salt):
        return hot({"a": dummy(update_replace_value=salt), "b": dummy(value=ref("a"))})

    stack = world.create(template("one"))
    old, seen = stack.id_of("a"), len(stack.events())
    stack.update(template("two"))

    assert stack.attribute("b", "output") == stack.id_of("a") != old
    done = [(e.resource, e.action) for e in stack.events()[seen:] if e.status == "COMPLETE"]
    assert done == [("a", "CREATE"), ("b", "UPDATE"), ("a", "DELETE"), (None, "UPDATE")]


def test_a_rollback_brings_back_the_very_objects(world):
    def template(text, **more):
        return hot({"nic": port(), "node": server("nic", user_data=text), **more})

    stack = world.create(template("one"))
    before = wiring(world)
    doom = dummy(fail=True) | {"depends_on": "node"}
    stack.update(template("two", doom=doom), disable_rollback=False, expect="ROLLBACK_COMPLETE")

    assert wiring(world) == before
    assert {entry.resource.name for entry in stack.resources()} == {"nic", "node"}
    assert "UPDATE_FAILED" in [f"{e.action}_{e.status}" for e in stack.events() if not e.resource]


def test_a_failed_create_rolls_back_to_nothing(world):
    template = hot({"node": server(), "doom": dummy(fail=True) | {"depends_on": "node"}})
    stack = world.create(template, disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert (stack.resources(), wiring(world)) == ([], {})


def test_a_successor_that_fails_hands_the_port_back(world):
    stack = world.create(hot({"nic": port(), "node": server("nic", user_data="one")}))
    before = wiring(world)
    world.sandbox.fail_builds()
    changed = hot({"nic": port(), "node": server("nic", user_data="two")})
    stack.update(changed, expect="UPDATE_FAILED")

    assert "resources.node" in stack.reason
    assert "No valid host" in stack.reason
    assert wiring(world) == before
    stack.update(changed)
    assert wiring(world) == {stack.id_of("node"): [stack.id_of("nic")]}


def test_two_servers_can_swap_their_ports(world):
    nics = {"one": port(), "two": port()}
    stack = world.create(hot(nics | {"a": server("one"), "b": server("two")}))
    a, b = stack.id_of("a"), stack.id_of("b")
    stack.update(hot(nics | {"a": server("two"), "b": server("one")}))
    assert wiring(world) == {a: [stack.id_of("two")], b: [stack.id_of("one")]}


def test_a_port_that_is_still_wanted_is_not_taken(world):
    first = {"nic": port(), "a": server("nic")}
    stack = world.create(hot(first))
    before = wiring(world)
    stack.update(hot(first | {"b": server("nic")}), expect="UPDATE_FAILED")
    assert wiring(world) == before


def test_a_renamed_port_keeps_its_address(world):
    pinned = port(fixed_ips=[{"ip_address": "10.0.0.77"}])
    stack = world.create(hot({"old": pinned})).update(hot({"new": pinned}))
    assert stack.attribute("new", "fixed_ips", 0, "ip_address") == "10.0.0.77"


@pytest.mark.parametrize("last", ["update", "delete"])
def test_a_later_request_supersedes_an_endless_wait(world, last):
    stuck = dummy(action_wait_secs={"create": -1})
    stack = world.create(hot({"nic": port(), "stuck": stuck}), wait=False)
    if last == "update":
        stack.update(hot({"nic": port(), "stuck": dummy()}))
        assert {entry.resource.status for entry in stack.resources()} == {"COMPLETE"}
    stack.delete()
    assert [nic for nic in world.sandbox.objects("ports") if not nic["device_owner"]] == []


def test_retained_and_external_objects_outlive_the_stack(world):
    other = world.create(hot({"nic": port()}))
    theirs = {"type": "OS::Neutron::Port", "external_id": other.id_of("nic")}
    template = hot({"theirs": theirs, "kept": port() | {"deletion_policy": "Retain"}})
    stack = world.create(template)
    assert stack.attribute("theirs", "mac_address") == other.attribute("nic", "mac_address")
    with world.recording() as writes:
        stack.update(template).delete()
    assert writes == []


def test_a_change_by_hand_is_shown_and_reverted_only_with_converge(world):
    template = hot({"nic": port(name="ours")})
    stack = world.create(template)
    world.cloud.api("network").put(f"/ports/{stack.id_of('nic')}", {"port": {"name": "theirs"}})

    assert stack.plan(template)["nic"].drift == {"name": "theirs"}
    assert stack.update(template).attribute("nic", "name") == "theirs"
    assert stack.update(template, converge=True).attribute("nic", "name") == "ours"


def test_a_plan_marks_what_it_cannot_know_and_masks_secrets(world):
    def template(salt):
        secret = resource("OS::Heat::RandomString", salt=salt)
        user = dummy(value={"list_join": [":", [{"get_param": "key"}, "x"]]})
        resources = {"secret": secret, "copy": dummy(value=attr("secret", "value")), "user": user}
        return hot(resources, parameters={"key": {"type": "string", "hidden": True}})

    stack = world.create(template("a"), parameters={"key": "old-password"})
    plan = stack.plan(template("b"), parameters={"key": "new-password"})

    assert (plan["secret"].verdict, plan["secret"].certain) == ("replace", True)
    assert (plan["copy"].properties["value"], plan["copy"].certain) == (UNKNOWN, False)
    for secret in ("old-password", "new-password", stack.attribute("secret", "value")):
        assert secret not in repr([(row.before, row.properties) for row in plan.values()])


def test_a_secret_of_a_failed_revision_stays_masked(world):
    def template(**more):
        user = dummy(value={"get_param": "key"})
        return hot({"user": user, **more}, parameters={"key": {"type": "string", "hidden": True}})

    stack = world.create(template(), parameters={"key": "first-secret"})
    doom = dummy(fail=True) | {"depends_on": "user"}
    stack.update(template(doom=doom), parameters={"key": "second-secret"}, expect="UPDATE_FAILED")
    row = stack.plan(template(), parameters={"key": "third-secret"})["user"]
    assert (row.before["value"], row.properties["value"]) == ("******", "******")


def test_what_a_failed_update_left_does_not_use_up_the_quota(world):
    def template(text, **more):
        return hot({"node": server(user_data=text), **more})

    world.sandbox.set_quota(instances=2)
    stack = world.create(template("one"))
    doom = dummy(fail=True) | {"depends_on": "node"}
    stack.update(template("two", doom=doom), expect="UPDATE_FAILED").update(template("three"))
    assert list(wiring(world)) == [stack.id_of("node")]


@pytest.mark.parametrize("second, text", [("b", "b"), (None, "")])
def test_a_templates_list_parameter_takes_a_map_beside_other_values(world, second, text):
    listed = {"items": {"type": "comma_delimited_list"}}
    inner = hot({}, {"last": {"get_param": ["items", 1]}}, parameters=listed)
    nested = {"type": "inner.yaml", "properties": {"items": [{"a": 1}, second]}}
    stack = world.create(hot({"nested": nested}), files={"inner.yaml": json.dumps(inner)})
    assert stack.attribute("nested", "last") == text
