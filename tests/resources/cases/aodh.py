from support.balancers import BALANCER, pool
from support.lifecycle import Case
from support.templates import ref

HOOK = "http://webhook.invalid/"  # only on an alarm that is disabled
RULE = {"aggregation_method": "mean", "threshold": 80}
OF_SERVERS = RULE | {"metric": "unmeasured", "resource_type": "instance"}
SUBRULE = OF_SERVERS | {"type": "gnocchi_resources_threshold", "resource_id": "any"}
NIGHTLY = {"time_constraints": [{"name": "night", "start": "0 23 * * *", "duration": 600}]}
QUIET = {"enabled": False}

CASES = [
    Case(
        "OS::Aodh::GnocchiResourcesAlarm",
        QUIET | OF_SERVERS | {"resource_id": "any", "alarm_actions": [HOOK], "description": "Über"},
        update={"alarm_actions": None, "ok_actions": [HOOK], "description": None, "granularity": 5},
        replace=NIGHTLY,
    ),
    Case(
        "OS::Aodh::GnocchiAggregationByMetricsAlarm",
        RULE | {"metrics": ["unmeasured"], "comparison_operator": "gt"},
        update={"metrics": ["unmeasured", "unknown"], "comparison_operator": None},
        replace=NIGHTLY,
    ),
    Case(
        "OS::Aodh::GnocchiAggregationByResourcesAlarm",
        OF_SERVERS | {"query": '{"=":{"server_group":"one"}}'},
        update={"query": '{"=":{"server_group":"two"}}', "threshold": 0.5, "severity": "critical"},
        replace=NIGHTLY,
    ),
    Case(
        "OS::Aodh::PrometheusAlarm",
        QUIET | {"query": "unmeasured", "threshold": 1},
        update={"query": "rate(unmeasured[5m])", "repeat_actions": False},
        replace=NIGHTLY,
    ),
    Case(
        "OS::Aodh::EventAlarm",
        {"query": [{"field": "traits.state", "op": "eq", "value": "error"}]},
        update={"event_type": "compute.instance.*", "query": None},
        replace=NIGHTLY,
    ),
    Case(
        "OS::Aodh::CompositeAlarm",
        {"composite_rule": {"operator": "or", "rules": [SUBRULE, SUBRULE | {"granularity": None}]}},
        update={"composite_rule": {"operator": "and", "rules": [SUBRULE, {"or": [SUBRULE]}]}},
        replace=NIGHTLY,
    ),
    Case(
        "OS::Aodh::LBMemberHealthAlarm",
        QUIET | {"pool": ref("pool"), "stack": "one", "autoscaling_group_id": "group"},
        update={"autoscaling_group_id": "other"},
        replace={"stack": "two"},
        others=BALANCER | {"pool": pool(loadbalancer=ref("balancer"))},
    ),
]
