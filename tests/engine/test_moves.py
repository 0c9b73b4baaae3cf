"""Renaming resources, and moving them into and out of nested stacks."""

import json
from dataclasses import replace

import pytest
from support.templates import attr, autoscaling, dummy, hot, port, ref, resource, server

from stoker.service import changes, protection
from stoker.service.drafts import StackRequest
from stoker.service.errors import Refusal

FAILING = dummy(fail=True)
NETWORK = resource("OS::Neutron::Net")


def nested(resources, outputs=None, **parameters):
    declared = {name: {"type": "string"} for name in parameters}
    return json.dumps(hot(resources, outputs, parameters=declared))


def verdicts(rows, way=""):
    found = {}
    for row in rows:
        found[way + row.resource.name] = row.verdict
        found |= verdicts(row.children or (), f"{way}{row.resource.name}/")
    return found


def moved(stack, template, moves, **request):
    """Updates the stack, which must need no write. Returns the plan's verdicts."""
    plan = verdicts(stack.plan(template, moves=moves, **request).values())
    with stack.world.recording() as writes:
        stack.update(template, moves=moves, **request)
        stack.update(template, moves=moves, **request)
    assert writes == []
    assert set(verdicts(stack.plan(template, **request).values()).values()) == {"keep"}
    return plan


@pytest.mark.slow
def test_a_renamed_server_keeps_its_id_its_name_and_its_own_port(world):
    own_port = server(
        networks=[{"network": "private", "port_extra_properties": {"admin_state_up": True}}]
    )
    stack = world.create(hot({"old": own_port}))
    before = stack.id_of("old"), stack.attribute("old", "name")
    assert moved(stack, hot({"new": own_port}), {"old": "new"}) == {"new": "keep"}
    assert (stack.id_of("new"), stack.attribute("new", "name")) == before
    assert [it.reason for it in stack.events()].count("Moved from old") == 1
    (part,) = (it.physical_id for it in stack.view.objects if it.owner_id)
    stack.delete()
    assert part not in [it["id"] for it in world.sandbox.objects("ports")]


def test_a_move_into_a_new_nested_stack_and_out_again(world):
    flat = hot({"nic": port(), "vm": server("nic")})
    files = {"tier.yaml": nested({"inner": port()}, {"OS::stack_id": ref("inner")})}
    stack = world.create(flat)
    nic = stack.id_of("nic")

    tiered = hot({"tier": resource("tier.yaml"), "vm": server("tier")})
    plan = moved(stack, tiered, {"nic": "tier/inner"}, files=files)
    assert plan == {"tier": "create", "tier/inner": "keep", "vm": "keep"}
    assert stack.child("tier").id_of("inner") == nic

    plan = moved(stack, flat, {"tier/inner": "nic"})
    assert plan == {"tier": "delete", "nic": "keep", "vm": "keep"}
    assert stack.id_of("nic") == nic


@pytest.mark.slow
def test_a_resource_can_be_wrapped_in_a_template_of_its_own_name(world):
    stack, files = world.create(hot({"nic": port()})), {"nic.yaml": nested({"port": port()})}
    nic = stack.id_of("nic")
    moved(stack, hot({"nic": resource("nic.yaml")}), {"nic": "nic/port"}, files=files)
    assert stack.child("nic").id_of("port") == nic
    moved(stack, hot({"nic": port()}), {"nic/port": "nic"})
    assert stack.id_of("nic") == nic


@pytest.mark.slow
def test_a_group_moves_with_its_members_and_its_urls(world):
    group = autoscaling(port(), 2)
    stack = world.create(hot(group))
    urls = [stack.attribute("grow", each) for each in ("alarm_url", "signal_url")]
    moves = {name: f"tier/{name}" for name in group}
    moved(stack, hot({"tier": resource("t.yaml")}), moves, files={"t.yaml": nested(group)})

    tier = stack.child("tier")
    assert [tier.attribute("grow", each) for each in ("alarm_url", "signal_url")] == urls
    assert (tier.child("group").record.parent_id, tier.child("group").record.depth) == (tier.id, 2)
    assert stack.signal("grow") == "Applied (2 to 3)"  # at its old address
    world.settle()
    assert tier.attribute("group", "current_size") == 3


@pytest.mark.slow
def test_a_resource_becomes_the_first_member_of_a_new_group(world):
    stack = world.create(hot({"nic": port()}))
    nic, group = stack.id_of("nic"), resource("OS::Heat::ResourceGroup", resource_def=port())
    plan = moved(stack, hot({"all": group}), {"nic": "all/0"})
    assert (plan, stack.attribute("all", "refs")) == ({"all": "create", "all/0": "keep"}, [nic])
    moved(
        stack,
        hot({"all": group | {"properties": group["properties"] | {"count": 0}}, "nic": port()}),
        {"all/0": "nic"},
    )


@pytest.mark.slow
def test_a_star_renames_a_resource_in_every_member(world):
    template = hot(autoscaling({"type": "m.yaml"}, 2))
    stack = world.create(template, files={"m.yaml": nested({"a": port()})})
    moved(stack, template, {"group/*/a": "group/*/b"}, files={"m.yaml": nested({"b": port()})})


@pytest.mark.slow
def test_a_nested_stack_and_what_is_in_it_are_renamed_at_once(world):
    stack = world.create(hot({"a": resource("t.yaml")}), files={"t.yaml": nested({"x": port()})})
    files = {"t.yaml": nested({"y": port()})}
    moved(stack, hot({"b": resource("t.yaml")}), {"a/x": "b/y", "a": "b"}, files=files)


@pytest.mark.slow
def test_deletion_keeps_its_order_after_a_move_whose_update_failed(world):
    subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24")
    nic = port(network=ref("net"))
    stack = world.create(hot({"net": NETWORK, "subnet": subnet, "nic": nic}))
    files = {"t.yaml": nested({"net": NETWORK, "subnet": subnet}, {"id": ref("net")})}
    tier = resource("t.yaml") | {"depends_on": "bad"}
    template = hot({"bad": FAILING, "tier": tier, "nic": port(network=attr("tier", "id"))})
    moves = {"net": "tier/net", "subnet": "tier/subnet"}
    stack.update(template, moves=moves, files=files, expect="UPDATE_FAILED")
    with world.recording() as writes:
        stack.delete()
    assert [url.split("/")[-2] for _, url in writes] == ["ports", "subnets", "networks"]


@pytest.mark.parametrize("new", ["other", "tier/nic", "nic/nic"])
@pytest.mark.slow
def test_a_failed_update_rolls_its_moves_back(world, new):
    stack = world.create(hot({"nic": port()}))
    nic, (first, *inside) = stack.id_of("nic"), new.split("/")
    template = hot({first: resource("t.yaml") if inside else port(), "bad": FAILING})
    request = {"files": {"t.yaml": nested({"nic": port()})}, "disable_rollback": False}
    with world.recording() as writes:
        stack.update(template, moves={"nic": new}, wait=False, **request)
        world.settle()
    assert (stack.state, writes) == ("ROLLBACK_COMPLETE", [])
    assert [(it.resource.name, it.physical_id) for it in stack.resources()] == [("nic", nic)]


@pytest.mark.parametrize("steps", [0, 1, 2])
@pytest.mark.slow
def test_a_crash_leaves_a_move_made_once(world, steps):
    stack = world.create(hot({"nic": port()}))
    nic, files = stack.id_of("nic"), {"t.yaml": nested({"port": port(), "more": port()})}
    with world.crashing(steps):
        template = hot({"nic": resource("t.yaml")})
        stack.update(template, moves={"nic": "nic/port"}, files=files, wait=False)
    assert stack.wait("UPDATE_COMPLETE").child("nic").id_of("port") == nic
    assert [it.reason for it in stack.events(2)].count("Moved from nic") == 1


def test_an_update_inherits_the_moves_of_one_that_never_began(world):
    stack = world.create(hot({"old": port()}))
    nic, template = stack.id_of("old"), hot({"new": port()})
    asleep = replace(world.service, wake=lambda root_id: None)
    request = StackRequest(template=template, moves={"old": "new"})
    changes.update(asleep, world.caller, stack.record, request)
    assert stack.update(template).id_of("new") == nic


def test_bad_moves_are_refused_with_nothing_changed(world):
    present = {"a": dummy(), "b": dummy(), "nic": port()} | autoscaling(dummy(), 1)
    stack = world.create(hot(present))
    (member,) = (it.resource.name for it in stack.child("group").resources())
    wanted = hot({name: it for name, it in present.items() if name != "a"} | {"c": dummy()})
    revision = stack.record.revision_id
    for moves, why in [
        ({"nix": "c"}, 'has no nix. Did you mean "nic"'),
        ({"a": "d"}, "the template has no d"),
        ({"a": "b"}, "b already exists"),
        ({"b": "c"}, "the template still has b"),
        ({"nic": "c"}, "nic is an OS::Neutron::Port, and c is an OS::Heat::TestResource"),
        ({"a": "c", "b": "c"}, "another move"),
        ({"a": "c/"}, "none may be empty"),
        ({"a": "*"}, "the same number"),
        ({f"group/{member}": "c"}, "chooses its own members"),
    ]:
        with pytest.raises(Refusal, match=why):
            stack.update(wanted, moves=moves)
    assert stack.record.revision_id == revision


def test_a_protection_follows_a_move_and_no_move_lifts_one(world):
    files = {"t.yaml": nested({"nic": port()})}
    stack = world.create(hot({"old": port()}))
    protection.protect(world.service, world.caller, stack.record, "old")
    moved(stack, hot({"tier": resource("t.yaml")}), {"old": "tier/nic"}, files=files)
    stack.update(hot({"tier": resource("t.yaml"), "old": dummy()}), files=files)
    assert [it.path for it in protection.listed(world.service, stack.record)] == ["tier/nic"]

    protection.unprotect(world.service, stack.record, "tier/nic")
    protection.protect(world.service, world.caller, stack.record, "tier")
    emptied = hot({"tier": resource("t.yaml"), "free": port()})
    with pytest.raises(Refusal, match="moved out, but tier is protected"):
        stack.update(emptied, moves={"tier/nic": "free"}, files={"t.yaml": nested({})})
    protection.unprotect(world.service, stack.record, "tier")


def test_a_move_that_was_made_once_does_not_count_for_a_newcomer(world):
    stack = world.create(hot({"a": dummy(value="1")}))
    stack.update(hot({"b": dummy(value="1")}), moves={"a": "b"})
    stack.update(hot({"b": dummy(value="1"), "a": dummy(value="2")}))
    ids = stack.id_of("a"), stack.id_of("b")
    with pytest.raises(Refusal, match="b already exists"):
        stack.update(hot({"b": dummy(value="2")}), moves={"a": "b"})
    moved(stack, hot({"b": dummy(value="1"), "a": dummy(value="2")}), {"a": "b"})
    assert (stack.id_of("a"), stack.id_of("b")) == ids


def test_a_group_drops_what_a_failed_update_moved_into_it(world):
    def group(count):
        made = resource("OS::Heat::ResourceGroup", count=count, resource_def=port())
        return {"group": made | {"depends_on": "gate"}}

    stack = world.create(hot({"gate": dummy(), "a": port()} | group(0)))
    failing = hot({"gate": dummy(fail=True)} | group(2))
    stack.update(failing, moves={"a": "group/1"}, expect="UPDATE_FAILED")
    world.settle()
    stack.update(hot({"gate": dummy()} | group(1)))
    assert [it.resource.name for it in stack.child("group").resources()] == ["0"]
