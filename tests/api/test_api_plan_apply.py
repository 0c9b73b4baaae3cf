"""Applying exactly a plan, and the quota that it needs."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.planning import Planner, growth
from support.templates import autoscaling, dummy, hot, port, resource, server
from support.world import eventually

from stoker.sandbox.faults import Fault

INSTANCES = "compute/instances"


@pytest.fixture
def stack(api):
    return Planner(api)


@pytest.fixture
def room(host):
    """Leaves quota for so many more servers."""
    sandbox = host.sandbox
    yield lambda more: sandbox.set_quota(instances=len(sandbox.objects("servers")) + more)
    sandbox.set_quota(instances=1000)


def group(count, member, **rolling):
    found = resource("OS::Heat::ResourceGroup", count=count, resource_def=member)
    return hot(
        {"group": found | ({"update_policy": {"rolling_update": rolling}} if rolling else {})}
    )


def test_the_digest_is_stable_and_tells_secrets_apart_without_showing_them(stack):
    own = resource("OS::Heat::Value", value=[{"get_param": "OS::stack_id"}, {"get_param": "key"}])
    parameters = {"key": {"type": "string", "hidden": True}}
    member = resource("member.yaml", key={"get_param": "key"})
    template = hot(autoscaling(member, 2) | {"own": own}, parameters=parameters)
    files = {"member.yaml": hot({"own": own}, parameters=parameters)}
    first, again, other = (
        stack.plan(template, files=files, parameters={"key": key})
        for key in ("swordfish", "swordfish", "hunter22")
    )
    assert first["digest"] == again["digest"] != other["digest"]
    assert "swordfish" not in json.dumps(first)
    assert "not the request" in stack.refusal(digest=first["digest"])[2]
    assert stack.refusal(digest="nonsense")[0] == stack.refusal(digest=None)[0] == 400
    stack.apply()
    assert "has changed since" in stack.refusal()[2]


def test_a_plan_is_refused_once_the_cloud_or_the_stack_has_moved(host, api, stack):
    stack.up(hot({"port": port(name="one")}))
    stack.plan(wanted := hot({"port": port(name="two")}))
    host.cloud("sandbox").api("network").delete(f"/ports/{stack.id_of('port')}")
    host.sandbox.clear_calls()
    status, kind, message = stack.refusal()
    assert (status, kind) == (409, "PlanOutdated") and message.startswith("The cloud has changed")
    assert stack.refusal(despite_scaling=True)[1] == "PlanOutdated"
    assert host.sandbox.writes() == []

    stack.plan(wanted)
    api.update(stack.url, hot({"port": port(name="three")}))
    assert stack.refusal()[2].startswith(f"The stack {stack.name} has changed")

    stack.plan(wanted)
    api.call("POST", f"{stack.url}/actions", {"check": None})
    api.wait(stack.url, "CHECK_COMPLETE")
    stack.apply()


def test_the_stack_cannot_move_between_the_check_and_the_commit(host, api, stack):
    stack.up(hot({"a": dummy()}))
    stack.plan(hot({"a": dummy(), "port": port()}))
    held = host.sandbox.inject(Fault("GET", "/quotas/", "hold"))  # the last read before the commit
    with ThreadPoolExecutor() as pool:
        refusal = pool.submit(stack.refusal)
        eventually(lambda: held.hits, "the plan has been checked")
        host.client().update(stack.url, hot({"b": dummy()}))
        host.sandbox.clear_faults()
        assert refusal.result()[:2] == (409, "PlanOutdated")


def test_a_stack_that_alarms_keep_scaling_can_still_be_updated(api, stack):
    stack.up(hot(autoscaling(dummy(value="old"), 1)))
    stack.plan(hot(autoscaling(dummy(value="new"), 1)))
    api.call("POST", f"{stack.url}/resources/grow/signal")
    eventually(lambda: len(api.get(f"{stack.url}/resources", nested_depth=1)["resources"]) == 5)
    assert stack.refusal()[1] == "PlanOutdated"
    stack.apply(despite_scaling=True)


def test_existing_lays_the_request_over_the_present_revision(api, stack):
    parameters = {name: {"type": "string"} for name in "ab"}
    template = hot({}, {"both": [{"get_param": "a"}, {"get_param": "b"}]}, parameters=parameters)
    body = {"stack_name": stack.name, "existing": True}
    assert api.error("POST", "/plans", body)[0] == 404
    stack.up(template, parameters={"a": "1", "b": "2"}, tags=["kept"])
    updated = stack.up(None, existing=True, parameters={"b": "3"})
    assert (updated["outputs"][0]["output_value"], updated["tags"]) == (["1", "3"], ["kept"])


def test_a_reader_cannot_apply(host, stack):
    stack.plan(hot({}))
    assert host.application("reader").error("POST", "/plans/apply", stack.body)[0] == 403


def test_an_update_beyond_the_quota_is_stopped_before_any_write(host, stack, room):
    room(3)
    stack.up(hot(autoscaling(server(), 2)))
    host.sandbox.clear_calls()
    (short,) = (it for it in stack.plan(hot(autoscaling(server(), 4)))["quota"] if it["exceeded"])
    limit = short["limit"]
    assert short["message"] == f"needs {limit + 1} instances, the quota allows {limit}"
    assert stack.refusal()[:2] == (409, "QuotaExceeded")
    assert host.sandbox.writes() == []
    stack.apply("UPDATE_FAILED", force=True)

    def is_idle():
        with host.service.store.read() as reader:
            return not reader.roots_with_work()

    eventually(is_idle, "the work behind the failure ends")
    stack.up(hot(autoscaling(server(), 3)))  # what the failure left is not counted twice


@pytest.mark.slow
def test_a_scaling_group_of_nested_members_rolls_within_its_peak(stack, room):
    rolling = {"max_batch_size": 1, "min_in_service": 3}
    template = hot(autoscaling({"type": "member.yaml"}, 3, rolling_updates=rolling))
    stack.up(template, files={"member.yaml": hot({"vm": server()})})
    room(2)
    plan = stack.plan(template, files={"member.yaml": hot({"vm": server(user_data="new")})})
    assert growth(plan, INSTANCES) == 2
    stack.apply()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rolling", "peak"),
    [({}, 3), ({"max_batch_size": 2}, 2), ({"max_batch_size": 1, "min_in_service": 3}, 2)],
)
def test_the_peak_of_replacements_is_enough_for_the_update(stack, room, rolling, peak):
    stack.up(group(3, server(), **rolling))
    room(peak)
    plan = stack.plan(group(3, server(user_data="new"), **rolling))
    assert growth(plan, INSTANCES) == growth(plan, "network/port") == peak
    stack.apply()


@pytest.mark.slow
def test_growth_in_place_counts_and_deletions_come_too_late(stack):
    def volume(size):
        return resource("OS::Cinder::Volume", size=size)

    stack.up(hot({"vm": server(), "disk": volume(1), "old": volume(5)}))
    plan = stack.plan(hot({"vm": server(flavor="m1.small"), "disk": volume(3), "new": volume(4)}))
    assert (growth(plan, "block-storage/gigabytes"), growth(plan, INSTANCES)) == (6, 0)
    assert growth(plan, "compute/ram") > 0


def test_a_quota_that_cannot_be_read_is_a_warning(host, stack):
    host.sandbox.inject(Fault("GET", "/quotas/", status=403, times=None))
    (warning,) = stack.plan(hot({"port": port()}))["warnings"]
    assert warning["warning"] and "quota of Neutron was not checked" in warning["message"]
    stack.apply()
    host.sandbox.clear_faults()
