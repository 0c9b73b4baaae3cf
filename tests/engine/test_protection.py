"""What is protected is left alone, whoever asks and whenever the protection came."""

import json
from contextlib import contextmanager

import pytest
from support.templates import attr, autoscaling, dummy, hot, port, ref, resource, server
from support.world import eventually

from stoker.service import changes, protection, scaling, signals
from stoker.service.errors import Refusal

TIER = {"t.yaml": json.dumps(hot({"nic": port(), "spare": dummy()}))}


@contextmanager
def protected(stack, *paths):
    service = stack.world.service
    for path in paths:
        protection.protect(service, stack.world.caller, stack.record, path)
    try:
        yield
    finally:
        for path in paths:
            protection.unprotect(service, stack.record, path)


@contextmanager
def refused(stack, why):
    before = stack.record
    with stack.world.recording() as writes, pytest.raises(Refusal, match=why):
        yield
    assert (writes, stack.record) == ([], before)


def members(stack):
    return stack.view.context_of("group").child.resource_names()


def test_no_request_changes_replaces_or_deletes_it(world):
    stack = world.create(hot({"nic": port()}))
    with protected(stack, "nic"):
        for resources, harm in [
            ({"nic": port(name="renamed")}, "would be updated"),
            ({"nic": port(network="public")}, "would be replaced"),
            ({}, "would be deleted"),
        ]:
            template = hot(resources | {"early": port()})
            assert stack.plan(template)["nic"].verdict == "refuse"
            with refused(stack, f"nic: it {harm}.*, but nic is protected"):
                stack.update(template)
        with refused(stack, "nic is protected"):
            stack.delete()
        with refused(stack, "nic is protected"):
            signals.mark(world.service, stack.record, "nic", unhealthy=True, reason="")
        stack.update(hot({"nic": port() | {"metadata": {"a": 1}}, "other": dummy()}))
    stack.delete()


def test_a_value_that_is_not_known_yet_counts_as_a_change(world):
    def template(value):
        return hot({"a": dummy(value=value), "nic": port(name=attr("a", "output"))})

    stack = world.create(template("one"))
    with protected(stack, "nic"), refused(stack, "may be updated"):
        stack.update(template("two"))


@pytest.mark.slow
def test_a_group_whose_size_is_not_known_yet_may_lose_it(world):
    def template(value):
        group = resource("OS::Heat::ResourceGroup", count=attr("a", "output"), resource_def=dummy())
        return hot({"a": dummy(value=value), "group": group})

    stack = world.create(template("2"))
    with protected(stack, "group/1"), refused(stack, "not known yet, but group/1 is protected"):
        stack.update(template("1"))


@pytest.mark.parametrize("path", ["tier/nic", "tier", None])
@pytest.mark.slow
def test_it_is_safe_inside_a_nested_stack_that_is_addressed_directly(world, path):
    stack = world.create(hot({"tier": resource("t.yaml")}), files=TIER)
    tier = stack.child("tier")
    with protected(stack, path):
        for each in (stack, tier):
            with refused(each, "is protected"):
                each.update(hot({}))
            with refused(each, "is protected"):
                each.delete()


@pytest.mark.slow
def test_a_protected_stack_can_grow_and_take_back_a_failed_addition(world):
    stack = world.create(hot({"a": dummy()}))
    with protected(stack, None):
        bad = dummy(fail=True) | {"depends_on": "b"}
        template = hot({"a": dummy(), "b": dummy(), "bad": bad})
        stack.update(template, disable_rollback=False, wait=False)
        world.settle()
        assert stack.state == "ROLLBACK_COMPLETE"


def test_scaling_in_takes_other_members_and_says_when_it_cannot(world):
    stack = world.create(hot(autoscaling(dummy(), 3)))
    oldest, second, _ = members(stack)
    with protected(stack, f"group/{oldest}", f"group/{second}"):
        outcome = scaling.scale(world.service, stack.record, "group", 0, ()).outcome
        assert outcome == "Applied (3 to 2), not 0: 2 members are protected"
        world.settle()
        assert stack.signal("shrink") == "Held at 2, not 1: 2 members are protected"
        with refused(stack, "it is protected"):
            scaling.scale(world.service, stack.record, "group", 2, [oldest])
        stack.update(hot(autoscaling(dummy(), 1)))
        assert members(stack) == [oldest, second]


@pytest.mark.parametrize("then", [{}, {"nic": port(network="public")}])
def test_a_protection_that_comes_after_the_request_still_holds(world, then):
    hooks = {"gate": {"hooks": "pre-update"}}
    environment = {"resource_registry": {"resources": hooks}}
    gate = dummy()
    stack = world.create(hot({"nic": port(), "gate": gate}), environment=environment)
    nic = stack.id_of("nic")
    with world.recording() as writes:
        later = {name: it | {"depends_on": "gate"} for name, it in then.items()}
        stack.update(hot(later | {"gate": gate}), environment=environment, wait=False)
        hook = eventually(lambda: stack.resource("gate").hook)
        with protected(stack, "nic"):
            stack.signal("gate", {"unset_hook": hook})
            stack.wait("UPDATE_FAILED")
    assert "nic is protected" in stack.reason
    assert (writes, stack.id_of("nic"), stack.resource("nic").status) == ([], nic, "COMPLETE")
    stack.update(hot({"nic": port(), "gate": gate}))


def test_abandoning_a_stack_ends_its_protections(world):
    stack = world.create(hot({"a": dummy()}))
    protection.protect(world.service, world.caller, stack.record, "a")
    changes.abandon(world.service, world.caller, stack.record)
    assert protection.listed(world.service, stack.wait("DELETE_COMPLETE").record) == []


def test_a_volume_does_not_go_with_a_server_that_would_delete_it(world):
    data = {"data": resource("OS::Cinder::Volume", size=1)}
    mapping = {"volume_id": ref("data"), "boot_index": -1, "delete_on_termination": True}
    stack = world.create(hot(data | {"vm": server(block_device_mapping_v2=[mapping])}))
    with protected(stack, "data"):
        for rest in {}, {"vm": server(user_data="another")}:
            with refused(stack, "vm: it would take another object with it, but data is protected"):
                stack.update(hot(data | rest))
        heir = server(user_data="another", block_device_mapping_v2=[mapping])
        assert stack.plan(hot(data | {"vm": heir}))["vm"].verdict == "replace"


def disposing_server(**properties):
    mapping = {"volume_id": ref("data"), "boot_index": -1, "delete_on_termination": True}
    return server(block_device_mapping_v2=[mapping], **properties)


def test_a_scale_in_does_not_take_a_protected_volume_along(world):
    data = {"data": resource("OS::Cinder::Volume", size=1)}
    stack = world.create(hot(data | autoscaling(disposing_server(), 1)))
    with protected(stack, "data"):
        stack.signal("shrink")
        world.settle()
    volume = world.cloud.api("block-storage").read(f"/volumes/{stack.id_of('data')}")
    assert volume["volume"]["status"] == "in-use"
    assert any("data is protected" in event.reason for event in stack.events(depth=1))


def test_a_volume_that_is_protected_meanwhile_keeps_its_server(world):
    environment = {"resource_registry": {"resources": {"vm": {"hooks": "pre-delete"}}}}
    data = {"data": resource("OS::Cinder::Volume", size=1)}
    stack = world.create(hot(data | {"vm": disposing_server()}), environment=environment)
    with world.recording() as writes:
        stack.update(hot(data), environment=environment, wait=False)
        hook = eventually(lambda: stack.resource("vm").hook)
        with protected(stack, "data"):
            stack.signal("vm", {"unset_hook": hook})
            stack.wait("UPDATE_FAILED")
    assert (writes, "data is protected" in stack.reason) == ([], True)
    stack.update(hot(data | {"vm": disposing_server()}))


def test_a_protected_boot_volume_passes_to_the_servers_successor(world):
    def template(user_data):
        mapping = {"volume_id": ref("data"), "boot_index": 0, "delete_on_termination": True}
        vm = server(image=None, user_data=user_data, block_device_mapping_v2=[mapping])
        return hot({"data": resource("OS::Cinder::Volume", size=1, image="cirros"), "vm": vm})

    stack = world.create(template("one"))
    old = stack.id_of("vm")
    with protected(stack, "data"):
        stack.update(template("two"))
    assert stack.id_of("vm") != old


def test_a_member_whose_server_would_take_a_protected_volume_along_is_not_half_deleted(world):
    mapping = {"volume_id": {"get_param": "data"}, "boot_index": -1, "delete_on_termination": True}
    inner = hot(
        {"vm": server(block_device_mapping_v2=[mapping]), "vip": port() | {"depends_on": "vm"}},
        parameters={"data": {"type": "string"}},
    )
    data = {"data": resource("OS::Cinder::Volume", size=1)}
    group = autoscaling(resource("m.yaml", data=ref("data")), 1)
    stack = world.create(hot(data | group), files={"m.yaml": json.dumps(inner)})
    with protected(stack, "data"), world.recording() as writes:
        for policy in ("shrink", "grow"):
            stack.signal(policy)
            world.settle()
    assert writes == []
    assert stack.attribute("group", "current_size") == 1
