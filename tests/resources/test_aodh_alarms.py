"""Alarms: what Aodh is sent, what stays secret, and what survives an update."""

import pytest
from support.balancers import aodh
from support.templates import attr, autoscaling, dummy, hot

from stoker.hot.problems import TemplateError
from stoker.model.records import Action

GROUP = autoscaling(dummy(), 1)
SIGNED = attr("grow", "alarm_url")


@pytest.fixture(autouse=True)
def _needs_aodh(world):
    if not world.cloud.offers("alarming"):
        pytest.skip("this cloud has no Aodh")


def template(**properties):
    """The alarm waits for an event that never comes, so its actions are not called."""
    return hot(GROUP | {"alarm": aodh("EventAlarm", event_type="never", **properties)})


def shown(stack):
    return stack.attribute("alarm", "show")


def test_omitted_properties_get_aodhs_defaults_and_spelling_them_is_no_change(world):
    def watching(**more):
        rule = {"metrics": ["unmeasured"], "aggregation_method": "mean", "threshold": 1}
        return hot({"alarm": aodh("GnocchiAggregationByMetricsAlarm", **rule, **more)})

    stack = world.create(watching(granularity=None))
    assert None not in shown(stack)["gnocchi_aggregation_by_metrics_threshold_rule"].values()
    with world.recording() as writes:
        stack.update(watching(granularity=60, ok_actions=[], alarm_actions=[""], enabled="True"))
    assert writes == []


def test_signed_urls_stay_out_of_plans_and_errors(world):
    stack = world.create(template(alarm_actions=[SIGNED]))
    assert "Signature=" in shown(stack)["alarm_actions"][0]
    row = stack.plan(template(ok_actions=[SIGNED]))["alarm"]
    assert "Signature" not in str((row.before, row.properties))

    unsupported = {"list_join": ["", ["x", SIGNED]]}
    for fresh in (False, True):
        wrong = template(alarm_actions=[unsupported])
        if fresh:
            stack = world.create(wrong, expect="CREATE_FAILED")
        else:
            stack.update(wrong, expect="UPDATE_FAILED")
        assert "Unsupported action ******" in stack.reason
        assert not any("Signature" in event.reason for event in stack.events())


def test_an_action_may_name_a_policy(world):
    named = template(alarm_actions=["grow"])
    named["resources"]["alarm"]["depends_on"] = "grow"
    stack = world.create(named)
    assert shown(stack)["alarm_actions"] == [stack.attribute("grow", "alarm_url")]


def test_an_update_keeps_the_state_and_suspending_disables(world):
    stack = world.create(template())
    world.cloud.api("alarming").put(f"/alarms/{stack.id_of('alarm')}/state", "ok")
    stack.update(template(severity="critical"))
    stack.act(Action.SUSPEND)
    assert (shown(stack)["state"], shown(stack)["enabled"]) == ("ok", False)
    stack.act(Action.RESUME)
    assert (shown(stack)["severity"], shown(stack)["enabled"]) == ("critical", True)


def test_changes_by_hand_are_reverted_on_request(world):
    stack = world.create(template())
    changed = {"name": "mine", "type": "event", "event_rule": {"event_type": "other"}}
    world.cloud.api("alarming").put(f"/alarms/{stack.id_of('alarm')}", changed)
    stack.update(template())
    assert shown(stack)["event_rule"]["event_type"] == "other"
    stack.update(template(), converge=True)
    assert shown(stack)["event_rule"]["event_type"] == "never"


def test_an_action_for_administrators_is_refused_without_retries(world):
    with world.recording() as writes:
        stack = world.create(template(alarm_actions=["log://"]), expect="CREATE_FAILED")
    assert "not authorized to create action" in stack.reason
    assert len(writes) <= 2  # keystoneauth answers any 401 with a new login and one more try


def test_a_queue_needs_zaqar(world):
    with pytest.raises(TemplateError, match="this cloud has no Zaqar"):
        world.create(template(alarm_queues=["jobs"]))


def test_the_old_threshold_alarm_is_sent_as_old_clouds_take_it_and_refused_by_todays(world):
    metadata = {"metadata.user_metadata.stack": 7}
    old = aodh("Alarm", meter_name="cpu_util", threshold=50, matching_metadata=metadata)
    assert "threshold_rule" in world.create(hot({"alarm": old}), expect="CREATE_FAILED").reason
    if world.sandbox:
        query = [{"field": "metadata.user_metadata.stack", "op": "eq", "value": "7"}]
        rule = {"meter_name": "cpu_util", "threshold": 50, "query": query}
        assert world.sandbox.writes()[-1].body["threshold_rule"] == rule
