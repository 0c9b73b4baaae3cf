"""Scaling, rolling updates, and alarms that arrive at awkward moments."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.members import Agents, member_files
from support.templates import attr, autoscaling, dummy, hot, policy, port, ref, resource, server
from support.world import eventually

MEMBER = {"type": "member.yaml"}


def ids(stack, name="group"):
    return [entry.physical_id for entry in stack.child(name).resources()]


def servers(world):
    return {each["id"] for each in world.sandbox.objects("servers")}


def alarm(stack, name):
    outcome = stack.signal(name)
    stack.world.settle()
    return outcome


def numbered(count, member, update_policy=None, **properties):
    group = resource("OS::Heat::ResourceGroup", count=count, resource_def=member, **properties)
    return hot({"group": group | {"update_policy": update_policy or {}}})


def test_scaling_writes_nothing_to_the_old_member_and_lets_a_leaver_say_goodbye(world):
    agents, files = Agents(world), member_files(replacement_policy="REPLACE_ALWAYS")
    stack = world.create(hot(autoscaling(MEMBER, 1)), files=files, wait=False)
    stack.wait("CREATE_COMPLETE", agents.poll)
    (first,) = servers(world)

    with world.recording() as writes:
        assert stack.signal("grow") == "Applied (1 to 2)"
        world.settle(agents.poll)
    assert [method for method, _ in writes] == ["POST", "POST"]

    stack.signal("shrink")
    world.settle(agents.poll)
    assert len(servers(world) - {first}) == len(servers(world)) == 1
    assert agents.ran[-1] == (first, "DELETE")


def test_an_alarm_in_the_middle_of_scaling_is_acted_on_at_once(world):
    agents = Agents(world)
    stack = world.create(hot(autoscaling(MEMBER, 0)), files=member_files())
    for size in (1, 2):  # no guest answers meanwhile
        stack.signal("grow")
        eventually(lambda size=size: len(servers(world)) == size)
    world.settle(agents.poll)
    assert stack.attribute("group", "current_size") == 2
    assert len(agents.ran) == 2


def test_each_of_many_alarms_counts_and_is_accounted_for(world):
    stack = world.create(hot(autoscaling(port(), 1, max_size=7)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(stack.signal, ["grow"] * 8))
    world.settle()
    outcomes = [event.reason for event in stack.events() if event.action == "SIGNAL"]
    applied = [f"Applied ({size} to {size + 1})" for size in range(1, 7)]
    assert outcomes == applied + ["Clamped at 7: 8 is outside 0 to 7"] * 2
    assert len(set(ids(stack))) == 7


def test_a_repeated_request_counts_once(world):
    stack = world.create(hot(autoscaling(dummy(), 1)))
    outcomes = [stack.signal("grow", request_id="req-1") for _ in range(2)]
    assert [each.split()[0] for each in outcomes] == ["Applied", "Repeated:"]


def test_a_cooldown_starts_with_a_resize_and_not_with_a_clamped_alarm(world):
    policies = {"grow": policy(1, cooldown=600), "shrink": policy(-1, cooldown=600)}
    stack = world.create(hot(autoscaling(dummy(), 0) | policies))
    assert alarm(stack, "shrink").startswith("Clamped")
    assert alarm(stack, "grow").startswith("Applied")
    assert alarm(stack, "grow").startswith("In cooldown until 2")
    assert len(ids(stack)) == 1


@pytest.mark.parametrize(
    ("size", "terms", "expected"),
    [
        (10, {"adjustment_type": "percent_change_in_capacity", "scaling_adjustment": -25}, 8),
        (2, {"adjustment_type": "percent_change_in_capacity", "scaling_adjustment": 10}, 3),
        (
            2,
            {
                "adjustment_type": "percent_change_in_capacity",
                "scaling_adjustment": 10,
                "min_adjustment_step": 3,
            },
            5,
        ),
        (2, {"adjustment_type": "exact_capacity", "scaling_adjustment": 40}, 12),
    ],
)
def test_adjustment_types(world, size, terms, expected):
    grow = policy(0)
    grow["properties"] |= terms
    stack = world.create(hot(autoscaling(dummy(), size) | {"grow": grow}))
    alarm(stack, "grow")
    assert len(ids(stack)) == expected


def test_a_group_whose_growth_failed_still_answers(world):
    stack = world.create(hot(autoscaling(server(), 1) | {"grow": policy(1, cooldown=600)}))
    world.sandbox.set_quota(instances=1)
    alarm(stack, "grow")
    assert "Quota exceeded" in stack.events()[-1].reason
    world.sandbox.set_quota(instances=9)
    assert alarm(stack, "grow") == "Applied (2 to 3)"
    assert len(servers(world)) == 3


def test_a_failed_update_and_outside_deletions_can_be_left(world):
    world.sandbox.set_quota(instances=10)
    stack = world.create(hot(autoscaling(server(), 7)))
    stack.update(hot(autoscaling(server(), 11)), expect="UPDATE_FAILED")
    world.settle()
    for doomed in sorted(servers(world))[:5]:
        world.cloud.api("compute").delete(f"/servers/{doomed}")
    eventually(lambda: len(servers(world)) == 5)
    survivors = servers(world)

    stack.update(hot(autoscaling(server(), 8)))
    assert len(servers(world)) == 8
    assert survivors < servers(world)


def test_an_update_keeps_what_alarms_added_and_a_rollback_restores_it(world):
    stack = world.create(hot(autoscaling(port(), 1)))
    alarm(stack, "grow")
    before = ids(stack)
    assert ids(stack.update(hot(autoscaling(port(), 1)))) == before

    doom = {"doom": dummy(fail=True) | {"depends_on": "group"}}
    stack.update(
        hot(autoscaling(port(), 5) | doom), disable_rollback=False, expect="ROLLBACK_COMPLETE"
    )
    assert len(ids(stack)) == 2


def in_service_over_time(events, initially):
    serving, sizes = set(initially), []
    for event in events:
        if event.resource:
            usable = event.status == "COMPLETE" and event.action != "DELETE"
            (serving.add if usable else serving.discard)(event.resource)
            sizes.append(len(serving))
    return sizes


@pytest.mark.parametrize("kind", ["scaling", "numbered"])
def test_a_rolling_update_keeps_enough_in_service(world, kind):
    def template(value):
        rolling = {"min_in_service": 5, "max_batch_size": 3}
        if kind == "numbered":
            return numbered(5, dummy(value=value), {"rolling_update": rolling})
        return hot(autoscaling(dummy(value=value), 5, rolling_updates=rolling))

    stack = world.create(template("old"))
    members = stack.child("group")
    names, seen = [entry.resource.name for entry in members.resources()], len(members.events())
    planned = {
        row.resource.name
        for row in stack.plan(template("new"))["group"].children
        if row.verdict != "delete"
    }
    stack.update(template("new"))

    assert min(in_service_over_time(members.events()[seen:], names)) == 5
    assert {entry.resource.name for entry in members.resources()} == planned
    assert [members.attribute(name, "output") for name in planned] == ["new"] * 5


def test_a_rolling_update_stops_at_the_first_failed_batch_and_resumes(world):
    def template(text):
        return hot(autoscaling(server(user_data=text), 3))

    stack = world.create(template("old"))
    old = servers(world)
    world.sandbox.fail_builds()
    stack.update(template("new"), expect="UPDATE_FAILED")
    assert old <= servers(world)

    stack.update(template("new"))
    assert len(servers(world) - old) == len(servers(world)) == 3


def test_a_change_to_an_unrelated_file_rolls_nothing(world):
    template = hot(autoscaling(port(), 2, rolling_updates={"min_in_service": 2}))
    stack = world.create(template, files={"notes.txt": "one"})
    with world.recording() as writes:
        stack.update(template, files={"notes.txt": "two"})
    assert writes == []


def test_a_replaced_server_runs_its_delete_script_before_it_gives_up_its_port(world):
    agents, template = Agents(world), hot({"member": MEMBER})
    stack = world.create(template, files=member_files("one"), wait=False)
    (old,) = stack.wait("CREATE_COMPLETE", agents.poll) and servers(world)
    stack.update(template, files=member_files("two"), wait=False)
    stack.wait("UPDATE_COMPLETE", agents.poll)
    assert agents.ran[1:] == [(old, "DELETE"), (stack.attribute("member", "node"), "CREATE")]


def test_a_numbered_group_skips_the_names_that_were_removed(world):
    member = dummy(value="node-%index%")
    stack = world.create(numbered(3, member))
    doomed = [{"resource_list": [ids(stack)[1]]}]
    stack.update(numbered(3, member, removal_policies=doomed)).update(numbered(3, member))
    assert stack.attribute("group", "output") == ["node-0", "node-2", "node-3"]
    assert stack.attribute("group", "removed_rsrc_list") == ["1"]


def test_batch_create_makes_a_few_at_a_time(world):
    stack = world.create(numbered(5, dummy(), {"batch_create": {"max_batch_size": 2}}))
    started = [
        e for e in stack.child("group").events() if not e.resource and e.status == "IN_PROGRESS"
    ]
    assert len(started) >= 3
    assert len(ids(stack)) == 5


def test_scaling_refreshes_metadata_and_changes_no_property(world):
    size = attr("group", "current_size")
    watcher = resource("OS::Heat::Value", value=size) | {"metadata": {"size": size}}
    stack = world.create(hot(autoscaling(dummy(), 1) | {"watcher": watcher}, {"size": size}))
    alarm(stack, "grow")
    eventually(lambda: stack.metadata("watcher") == {"size": 2})
    assert (stack.output("size"), stack.attribute("watcher", "value")) == (2, 1)


def test_a_child_that_was_deleted_directly_returns_with_the_next_update(world):
    template = numbered(2, port())
    stack = world.create(template)
    stack.child("group").delete()
    assert len(set(ids(stack.update(template)))) == 2


def test_the_plan_to_replace_a_nested_stack_names_what_goes_with_it(world):
    stack = world.create(numbered(2, port()))
    row = stack.plan(hot({"group": dummy()}))["group"]
    assert [row.verdict, *(each.verdict for each in row.children)] == [
        "replace",
        "delete",
        "delete",
    ]


def test_a_group_waits_for_the_subnet_of_the_network_that_it_is_given(world):
    template = numbered(2, port(network=ref("net")))
    subnet = resource("OS::Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24")
    slow = {"slow": dummy(wait_secs=0.2), "subnet": subnet | {"depends_on": "slow"}}
    template["resources"] |= {"net": resource("OS::Neutron::Net"), **slow}
    stack = world.create(template)
    assert all(stack.attribute("group", "fixed_ips"))
    stack.delete()
