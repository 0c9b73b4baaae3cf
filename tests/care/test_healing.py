"""A stack that asks for it replaces its dead members, and nothing else."""

import json
import time

import pytest
from support.templates import attr, autoscaling, hot, port, ref, resource, server
from support.world import eventually

from stoker.model.records import Action
from stoker.model.watch import Watch
from stoker.sandbox.faults import Fault
from stoker.service import healing, protection, repair, rounds


def heal(stack, at_once=1):
    healing.turn_on(stack.world.service, stack.world.caller, stack.record, 1, at_once)


def state(stack):
    return healing.status(stack.world.service, stack.record).healing


def told(stack, words):
    return [event.reason for event in stack.events() if words in event.reason]


def after_a_round(stack):
    now = time.time()
    return eventually(lambda: ((it := state(stack)).looked_at or 0) > now and it, "a round")


def group_of(member, count):
    return resource("OS::Heat::ResourceGroup", count=count, resource_def=member)


def test_a_server_deleted_by_hand_is_replaced_and_the_others_are_untouched(world):
    member = hot({"nic": port(), "node": server("nic")}, {"node": ref("node")})
    resources = autoscaling(resource("member.yaml"), 2)
    resources["list"] = resource("OS::Heat::Value", value=attr("group", "outputs_list", "node"))
    stack = world.create(
        hot(resources, {"list": attr("list", "value")}), files={"member.yaml": json.dumps(member)}
    )
    dead, alive = stack.output("list")
    compute = world.cloud.api("compute")
    compute.delete(f"/servers/{dead}")
    eventually(lambda: not compute.read(f"/servers/{dead}"))

    with world.recording() as writes:
        heal(stack)
        eventually(lambda: dead not in stack.output("list"), "its dependent follows", timeout=200)
        stack.wait("UPDATE_COMPLETE")
    new, same = stack.output("list")
    assert same == alive
    assert compute.read(f"/servers/{new}")["server"]["status"] == "ACTIVE"
    assert [(method, url.rpartition("/")[2]) for method, url in writes] == [("POST", "servers")]
    assert "node: it has vanished" in told(stack, "Self-healing replaces")[0]

    stack.delete()
    with world.service.store.read() as reader:
        assert reader.all(Watch, project_id=world.caller.project_id) == []


@pytest.mark.slow
def test_only_so_many_are_replaced_at_once_and_nothing_outside_a_group(world):
    stack = world.create(hot({"group": group_of(port(), 4), "lone": port()}))
    before = stack.attribute("group", "refs")
    for each in (*before[:3], stack.id_of("lone")):
        world.cloud.api("network").delete(f"/ports/{each}")
    with world.recording() as writes:
        heal(stack, at_once=2)
        eventually(lambda: len(told(stack, "has replaced")) == 2)
    assert [it.partition("replaced ")[2] for it in told(stack, "has replaced")] == [
        "group/0, group/1",
        "group/2",
    ]
    assert len(writes) == 3
    assert set(stack.attribute("group", "refs")) & set(before) == {before[3]}
    assert stack.state == "CREATE_COMPLETE"

    healed = stack.attribute("group", "refs")
    repair.repair(world.service, world.caller, stack.record)
    assert stack.wait("UPDATE_COMPLETE").attribute("group", "refs") == healed


def test_of_two_nodes_only_one_gets_a_round(world):
    stack = world.create(hot({}))
    watch = healing.turn_on(world.service, world.caller, stack.record, 3600)
    claims = [rounds.claim(world.service, watch) for _ in range(2)]
    assert claims[1] is None


@pytest.mark.slow
class TestWhenThingsGoWrong:
    @pytest.fixture(autouse=True)
    def on_the_sandbox(self, simulated):
        if not simulated:
            pytest.skip("it needs a cloud that fails")

    def test_it_stops_when_replacements_keep_failing_and_can_start_again(self, world, simulated):
        stack = world.create(hot({"group": group_of(server(), 2)}))
        dead, alive = stack.attribute("group", "refs")
        world.cloud.api("compute").delete(f"/servers/{dead}")
        simulated.fail_builds(100)
        heal(stack)
        eventually(lambda: state(stack).stopped)
        (event,) = told(stack, "has stopped")
        assert "3 replacements in a row" in event
        assert "No valid host" in event
        assert len(told(stack, "Self-healing replaces")) == 3

        simulated.clear_faults()
        heal(stack)
        eventually(lambda: told(stack, "has replaced group/0"))
        servers = simulated.objects("servers")
        assert [each["status"] for each in servers] == ["ACTIVE"] * 2
        assert alive in [each["id"] for each in servers]

    def test_a_cloud_that_cannot_be_read_stops_it_and_holds_up_no_other(self, world, simulated):
        blind = world.create(hot({"group": group_of(server(), 1)}))
        other = world.create(hot({"group": group_of(port(), 1)}))
        world.cloud.api("network").delete(f"/ports/{other.attribute('group', 'refs')[0]}")
        held = simulated.inject(Fault("GET", "/servers", kind="hold", times=None))
        heal(blind)
        eventually(lambda: held.hits)
        heal(other)
        eventually(lambda: told(other, "has replaced"))

        with world.recording() as writes:
            simulated.clear_faults()
            simulated.inject(Fault("GET", "/servers", times=None))
            eventually(lambda: state(blind).stopped)
        assert "could not be read" in told(blind, "has stopped")[0]
        assert not writes

    def test_it_leaves_alone_what_is_protected_or_holds_data(self, world):
        groups = {
            "disks": group_of(resource("OS::Cinder::Volume", size=1), 1),
            "nodes": group_of(server(), 1),
        }
        stack = world.create(hot(groups))
        disk, node = (stack.attribute(name, "refs")[0] for name in groups)
        protection.protect(world.service, world.caller, stack.record, "nodes/0")
        world.cloud.api("block-storage").delete(f"/volumes/{disk}")
        world.cloud.api("compute").delete(f"/servers/{node}")
        with world.recording() as writes:
            heal(stack)
            eventually(lambda: told(stack, "nodes/0 alone (protected)"))
            assert "without its data" in after_a_round(stack).note
        assert not writes
        assert len(told(stack, "Self-healing leaves")) == 1

    def test_it_rests_while_the_stack_is_suspended(self, world):
        stack = world.create(hot({"group": group_of(port(), 1)})).act(Action.SUSPEND)
        world.cloud.api("network").delete(f"/ports/{stack.attribute('group', 'refs')[0]}")
        with world.recording() as writes:
            heal(stack)
            eventually(lambda: "SUSPEND" in state(stack).note)
        assert not writes

    def test_it_does_not_replace_a_server_that_names_the_members(self, world):
        names = {"list_join": [",", attr("group", "refs")]}
        stack = world.create(hot({"group": group_of(port(), 1), "boss": server(user_data=names)}))
        boss = stack.id_of("boss")
        world.cloud.api("network").delete(f"/ports/{stack.attribute('group', 'refs')[0]}")
        heal(stack)
        eventually(lambda: told(stack, "does not disturb boss"))
        after_a_round(stack)
        assert (stack.id_of("boss"), stack.state) == (boss, "CREATE_COMPLETE")

    def test_a_restart_in_the_middle_doubles_nothing(self, world, simulated):
        stack = world.create(hot({"group": group_of(port(), 2)}))
        world.cloud.api("network").delete(f"/ports/{stack.attribute('group', 'refs')[0]}")
        count = len(simulated.objects("ports"))
        world.wire.steps_to_freeze = 1
        heal(stack)
        eventually(world.wire.frozen.is_set)
        world.crash()
        world.settle()
        assert len(simulated.objects("ports")) == count + 1
        assert set(stack.attribute("group", "refs")) <= {
            each["id"] for each in simulated.objects("ports")
        }

    def test_a_member_in_error_is_replaced_and_then_deleted(self, world, simulated):
        balancer = resource("OS::Octavia::LoadBalancer", vip_subnet="private-subnet")
        stack = world.create(hot({"group": group_of(balancer, 2)}))
        broken, sound = stack.attribute("group", "refs")
        simulated.break_load_balancer(broken)
        heal(stack)
        eventually(lambda: told(stack, "has replaced group/0"))
        left = {each["id"] for each in simulated.objects("loadbalancers")}
        assert left == set(stack.attribute("group", "refs"))
        assert (broken in left, sound in left) == (False, True)

    def test_an_alarm_during_a_replacement_counts_and_both_finish(self, world, simulated):
        stack = world.create(hot(autoscaling(server(), 2)))
        dead, alive = stack.attribute("group", "refs")
        world.cloud.api("compute").delete(f"/servers/{dead}")
        held = simulated.inject(Fault("POST", "/servers$", kind="hold"))
        heal(stack)
        eventually(lambda: held.hits)
        stack.signal("grow")
        held.release()
        eventually(lambda: told(stack, "has replaced"))
        servers = {each["id"] for each in simulated.objects("servers")}
        assert servers == set(stack.attribute("group", "refs"))
        assert (len(servers), alive in servers, state(stack).failures) == (3, True, 0)


def test_a_sound_server_is_not_replaced_for_the_sake_of_a_dead_port(world):
    member = hot({"a": port(), "db": server(user_data=ref("a"))})
    template = hot({"group": group_of(resource("member.yaml"), 1)})
    stack = world.create(template, files={"member.yaml": json.dumps(member)})
    inner = stack.child("group").child("0")
    world.cloud.api("network").delete(f"/ports/{inner.id_of('a')}")
    with world.recording() as writes:
        heal(stack)
        assert "group/0/db is sound" in eventually(lambda: told(stack, "Self-healing leaves"))[0]
    healing.turn_off(world.service, stack.record)
    assert writes == []
