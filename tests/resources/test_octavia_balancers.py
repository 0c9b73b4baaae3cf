"""Load balancers: turns, holdings, and the ways out of ERROR."""

import json
from collections import Counter

import pytest
from support.balancers import BALANCER, POOLED, listener, member, octavia, pool
from support.templates import autoscaling, hot, ref, resource
from support.world import eventually

from stoker.hot.problems import TemplateError
from stoker.sandbox.server import Fault

SERVING = POOLED | {"member": member()}


@pytest.fixture(autouse=True)
def _needs_octavia(world):
    if not world.cloud.offers("load-balancer"):
        pytest.skip("this cloud has no Octavia")


@pytest.fixture
def sandbox(world):
    return world.sandbox or pytest.skip("needs the sandbox's controls")


def members(world, stack):
    path = f"/lbaas/pools/{stack.id_of('pool')}/members"
    return {it["id"]: it for it in world.cloud.api("load-balancer").list(path, "members")}


def default_pool(stack):
    return stack.attribute("listener", "default_pool_id")


def test_many_members_take_turns_with_one_write_each(world, sandbox):
    crowd = {f"m{n}": member(f"10.9.0.{n}") for n in range(100, 120)}
    stack = world.create(hot(POOLED))
    for template, method in ((POOLED | crowd, "POST"), (POOLED, "DELETE")):
        sandbox.clear_calls()
        stack.update(hot(template))
        assert Counter((it.method, it.status < 300) for it in sandbox.writes()) == {
            (method, True): len(crowd)
        }
        assert len(sandbox.calls) < len(crowd) * 15


def test_a_description_that_octavia_would_refuse_is_refused_at_once(world):
    with pytest.raises(TemplateError, match="that Octavia allows"):
        world.create(hot(BALANCER | {"listener": listener(description="d" * 256)}))


def test_a_busy_load_balancer_does_not_hold_up_another(world, sandbox):
    other = {"other": octavia("LoadBalancer", vip_subnet=ref("subnet"))}
    stack = world.create(hot(POOLED | other))
    held = sandbox.inject(Fault("POST", "/members$", "hold"))
    more = {"member": member(), "second": listener(loadbalancer=ref("other"))}
    stack.update(hot(POOLED | other | more), wait=False)
    eventually(lambda: held.reached.is_set() and len(sandbox.objects("listeners")) == 2)
    held.release()
    stack.wait("UPDATE_COMPLETE")


def test_two_stacks_share_a_pool_but_not_an_address(world):
    shared = world.create(hot(POOLED))
    pool_id = shared.id_of("pool")
    stacks = [
        world.create(
            hot({f"m{n}": member(f"10.9.{k}.{n}", pool=pool_id) for n in (1, 2)}), wait=False
        )
        for k in (1, 2)
    ]
    for stack in stacks:
        stack.wait("CREATE_COMPLETE")
    assert len(shared.attribute("pool", "members")) == 4

    with world.recording() as writes:
        twin = world.create(hot({"m": member("10.9.1.1", pool=pool_id)}), expect="CREATE_FAILED")
    assert "already using ip 10.9.1.1" in twin.reason
    assert len(writes) == 1


def test_a_member_gives_up_its_address_and_gets_it_back(world, sandbox):
    stack = world.create(hot(SERVING))
    sandbox.inject(Fault("POST", "/members$", "error", status=400))
    stack.update(hot(POOLED | {"member": member(monitor_port=9)}), expect="UPDATE_FAILED")
    assert [it["monitor_port"] for it in members(world, stack).values()] == [None]

    stack.update(hot(POOLED | {"renamed": member(monitor_port=9)}))
    assert list(members(world, stack)) == [stack.id_of("renamed")]


def test_a_pool_keeps_its_members_until_its_successor_exists(world):
    stack = world.create(hot(SERVING))
    old_pool, old_members = stack.id_of("pool"), members(world, stack)

    unfit = {"pool": pool(listener=ref("listener"), protocol="UDP")}
    stack.update(hot(SERVING | unfit), expect="UPDATE_FAILED")
    assert default_pool(stack) == old_pool

    stack.update(hot(SERVING))
    assert members(world, stack) == old_members


def test_a_new_listener_takes_over_the_port_and_gets_a_pool(world):
    stack = world.create(hot(SERVING))
    stack.update(hot(SERVING | {"listener": listener(protocol="TCP")}))
    assert default_pool(stack) == stack.id_of("pool")
    assert stack.attribute("balancer", "pools") == [{"id": stack.id_of("pool")}]
    assert len(members(world, stack)) == 1


def test_a_new_load_balancer_takes_over_the_address(world):
    def template(**properties):
        pinned = {"vip_subnet": ref("subnet"), "vip_address": "10.9.0.99"}
        return hot(SERVING | {"balancer": octavia("LoadBalancer", **pinned, **properties)})

    stack = world.create(template())
    old = stack.id_of("balancer")
    stack.update(template(provider="amphora"))
    assert stack.id_of("balancer") != old
    assert stack.attribute("balancer", "vip_address") == "10.9.0.99"
    assert len(members(world, stack)) == 1


def test_a_load_balancer_in_error_is_replaced_and_deleted_with_all_on_it(world, sandbox):
    stack = world.create(hot(SERVING))
    sandbox.break_load_balancer(stack.id_of("balancer"))
    stack.update(hot(SERVING))
    assert [it["id"] for it in sandbox.objects("members")] == [stack.id_of("member")]

    sandbox.break_load_balancer(stack.id_of("balancer"))
    stack.delete()
    assert sandbox.objects("loadbalancers") == sandbox.objects("members") == []


def test_a_member_is_not_forgotten_on_someone_elses_broken_load_balancer(world, sandbox):
    shared = world.create(hot(POOLED))
    stack = world.create(hot({"member": member(pool=shared.id_of("pool"))}))
    sandbox.break_load_balancer(shared.id_of("balancer"))
    stack.delete(expect="DELETE_FAILED")
    assert "is in ERROR" in stack.reason


def test_a_groups_members_join_and_leave_the_pool(world):
    joining = {
        "port": resource("OS::Neutron::Port", network={"get_param": "network"}),
        "entry": member(
            {"get_attr": ["port", "fixed_ips", 0, "ip_address"]}, pool={"get_param": "pool"}
        ),
    }
    files = {
        "member.yaml": hot(
            joining, parameters={it: {"type": "string"} for it in ("network", "pool")}
        )
    }
    each = resource("member.yaml", network=ref("net"), pool=ref("pool"))
    stack = world.create(
        hot(POOLED | autoscaling(each, 2)), files={k: json.dumps(v) for k, v in files.items()}
    )
    before = members(world, stack)

    def settled(size):
        done = stack.child("group").state.endswith("COMPLETE")
        return done and len(found := members(world, stack)) == size and found

    stack.signal("grow")
    assert before.items() < eventually(lambda: settled(3), timeout=120).items()
    stack.signal("shrink")
    assert len(eventually(lambda: settled(2), timeout=120).keys() & before.keys()) == 1


def test_changes_by_hand_are_reverted_on_request(world):
    sticky = {"pool": pool(loadbalancer=ref("balancer"), session_persistence={"type": "SOURCE_IP"})}
    stack = world.create(hot(BALANCER | sticky))
    api, url = world.cloud.api("load-balancer"), f"/lbaas/pools/{stack.id_of('pool')}"
    eventually(lambda: stack.attribute("balancer", "show", "provisioning_status") == "ACTIVE")
    api.put(url, {"pool": {"session_persistence": None, "lb_algorithm": "SOURCE_IP"}})

    stack.update(hot(BALANCER | sticky), converge=True)
    seen = api.get(url)["pool"]
    assert (seen["session_persistence"]["type"], seen["lb_algorithm"]) == (
        "SOURCE_IP",
        "ROUND_ROBIN",
    )


def test_a_pool_that_was_taken_off_its_listener_goes_back(world):
    stack = world.create(hot(POOLED))
    eventually(lambda: stack.attribute("balancer", "show", "provisioning_status") == "ACTIVE")
    url = f"/lbaas/listeners/{stack.id_of('listener')}"
    world.cloud.api("load-balancer").put(url, {"listener": {"default_pool_id": None}})
    eventually(lambda: default_pool(stack) is None)
    stack.update(hot(POOLED))
    assert default_pool(stack) == stack.id_of("pool")


def policy(**properties):
    return octavia("L7Policy", listener=ref("listener"), **properties)


def test_contradictions_are_refused_before_anything_is_made(world):
    mistakes = {
        'needs "default_tls_container_ref"': listener(protocol="TERMINATED_HTTPS"),
        'Give "listener" or "loadbalancer"': pool(),
        'needs "cookie_name"': pool(
            listener=ref("listener"), session_persistence={"type": "APP_COOKIE"}
        ),
        'takes no "redirect_url"': policy(action="REJECT", redirect_url="https://example.org/"),
        'needs "redirect_pool"': policy(action="REDIRECT_TO_POOL"),
        'There is no pool "nowhere"': member(pool="nowhere"),
    }
    wrong = {f"wrong{n}": each for n, each in enumerate(mistakes.values())}
    with pytest.raises(TemplateError) as refusal:
        world.create(hot(POOLED | wrong))
    assert [text for text in mistakes if text not in str(refusal.value)] == []
