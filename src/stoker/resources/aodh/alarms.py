"""The kinds of alarm."""

import json
from typing import Any

from stoker.hot.constraints import Length
from stoker.model.records import Json
from stoker.model.schema import Integer, List, Map, Number, Schema, String
from stoker.resources.aodh.base import COMMON, AlarmType, covers

OPERATORS = ("lt", "le", "eq", "ne", "ge", "gt")
COMPARISON: Schema = {
    "threshold": Number("The value to compare with.", required=True, update=True),
    "comparison_operator": String("It fires when this holds.", choices=OPERATORS, update=True),
}
PERIODS = Integer("For how many periods in a row the comparison must hold.", update=True)
GNOCCHI: Schema = {
    **COMMON,
    **COMPARISON,
    "aggregation_method": String("How to sum up a period, such as mean.", update=True),
    "granularity": Integer("The length of a period, in seconds.", update=True),
    "evaluation_periods": PERIODS,
}
METRIC: Schema = {
    "metric": String("The metric's name.", required=True, update=True),
    "resource_type": String("Gnocchi's type, such as instance.", required=True, update=True),
}
_CONDITION = {
    "field": String("The field to test."),
    "op": String("How to compare it.", choices=OPERATORS),
    "value": String("What to compare it with."),
    "type": String(
        "How to read the value.",
        default="string",
        choices=("integer", "float", "string", "boolean", "datetime"),
    ),
}
CONDITIONS = List("Conditions that must all hold.", of=Map(of=_CONDITION), update=True)

_TRANSFERS = (
    *("disk.read", "disk.write", "disk.device.read", "disk.device.write"),
    *("network.incoming", "network.outgoing"),
)
SERVER_METERS = {
    *("instance", "memory", "memory.usage", "memory.resident", "cpu", "cpu_util", "vcpus"),
    *("disk.root.size", "disk.ephemeral.size"),
    *(
        f"{transfer}.{unit}{rate}"
        for transfer in _TRANSFERS
        for unit in ("bytes", "requests" if transfer.startswith("disk") else "packets")
        for rate in ("", ".rate")
    ),
}


class GnocchiAlarm(AlarmType):
    rule_defaults = {"comparison_operator": "eq", "evaluation_periods": 1, "granularity": 60}


class GnocchiResourcesAlarm(GnocchiAlarm):
    """Watches one metric of one resource."""

    name = "OS::Aodh::GnocchiResourcesAlarm"
    alarm_type = "gnocchi_resources_threshold"
    properties = {
        **GNOCCHI,
        **METRIC,
        "resource_id": String("The resource's id in Gnocchi.", required=True, update=True),
    }


class GnocchiAggregationByMetricsAlarm(GnocchiAlarm):
    """Watches several metrics together."""

    name = "OS::Aodh::GnocchiAggregationByMetricsAlarm"
    alarm_type = "gnocchi_aggregation_by_metrics_threshold"
    properties = {**GNOCCHI, "metrics": List("The metrics' ids.", required=True, update=True)}


class GnocchiAggregationByResourcesAlarm(GnocchiAlarm):
    """Watches one metric across the resources that a query finds, such as a group's servers."""

    name = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    alarm_type = "gnocchi_aggregation_by_resources_threshold"
    properties = {
        **GNOCCHI,
        **METRIC,
        "query": String("Gnocchi's search for the resources, as JSON.", required=True, update=True),
    }

    def rule_drift(self, properties: Json, seen_rule: Json) -> Json:
        found = super().rule_drift(properties, seen_rule)
        if "query" in found and _is_scoped(_parsed(found["query"]), _parsed(properties["query"])):
            del found["query"]
        return found


class PrometheusAlarm(AlarmType):
    """Watches the result of a Prometheus query."""

    name = "OS::Aodh::PrometheusAlarm"
    alarm_type = "prometheus"
    rule_defaults = {"comparison_operator": "eq"}
    properties = {
        **COMMON,
        **COMPARISON,
        "query": String("The query, in PromQL.", required=True, update=True),
    }


class EventAlarm(AlarmType):
    """Fires when a service announces an event."""

    name = "OS::Aodh::EventAlarm"
    alarm_type = "event"
    rule_defaults = {"query": []}
    properties = {
        **COMMON,
        "event_type": String("The event's type. * is a wildcard.", default="*", update=True),
        "query": CONDITIONS,
    }


class CompositeAlarm(AlarmType):
    """Joins the rules of several threshold alarms."""

    name = "OS::Aodh::CompositeAlarm"
    alarm_type = "composite"
    properties = {
        **COMMON,
        "composite_rule": Map(
            "The rules, and how they are joined.",
            required=True,
            of={
                "operator": String(
                    "Whether all must hold, or any.",
                    required=True,
                    choices=("or", "and"),
                    update=True,
                ),
                "rules": List(
                    'Each is a rule with its "type", or a map of "and" or "or" to more rules.',
                    required=True,
                    constraints=[Length(min=2)],
                    update=True,
                ),
            },
            update=True,
        ),
    }

    def rule(self, properties: Json) -> Json:
        joined = properties["composite_rule"]
        return {joined["operator"]: _without_nulls(joined["rules"])}

    def rule_drift(self, properties: Json, seen_rule: Json) -> Json:
        if covers(seen_rule, self.rule(properties)):
            return {}
        operator, rules = next(iter(seen_rule.items()), (None, []))
        return {"composite_rule": {"operator": operator, "rules": rules}}


class LBMemberHealthAlarm(AlarmType):
    """Fires when members of a pool are unhealthy, so that their group can replace them."""

    name = "OS::Aodh::LBMemberHealthAlarm"
    alarm_type = "loadbalancer_member_health"
    properties = {
        **COMMON,
        "pool": String("The pool.", required=True, lookup="octavia.pool", update=True),
        "stack": String("The id of the root stack.", required=True),
        "autoscaling_group_id": String("The id of the members' group.", required=True, update=True),
    }

    def rule(self, properties: Json) -> Json:
        ids = {"pool_id": properties["pool"], "stack_id": properties["stack"]}
        return ids | {"autoscaling_group_id": properties["autoscaling_group_id"]}

    def rule_drift(self, properties: Json, seen_rule: Json) -> Json:
        pool = seen_rule.get("pool_id")
        found = super().rule_drift(properties, seen_rule)
        return found if pool == properties["pool"] else found | {"pool": pool}


class ThresholdAlarm(AlarmType):
    """Watches a meter in Ceilometer's own API, which only clouds from before Queens have."""

    name = "OS::Aodh::Alarm"
    alarm_type = "threshold"
    support, successor = "DEPRECATED", GnocchiAggregationByResourcesAlarm.name
    properties = {
        **COMMON,
        **COMPARISON,
        "meter_name": String("The meter.", required=True),
        "statistic": String(
            "How to sum up a period.", choices=("count", "avg", "sum", "min", "max"), update=True
        ),
        "period": Integer("The length of a period, in seconds.", update=True),
        "evaluation_periods": PERIODS,
        "matching_metadata": Map("Metadata that samples must have.", default={}, update=True),
        "query": CONDITIONS,
    }

    def rule(self, properties: Json) -> Json:
        rule = super().rule(properties)
        scope = "user_metadata" if rule["meter_name"] in SERVER_METERS else "metering"
        query = list(rule.pop("query", ()))
        for given, value in rule.pop("matching_metadata").items():
            key = str(given).removeprefix("metadata.")
            key = key.partition(".")[2] if key.startswith(("metering.", "user_metadata.")) else key
            query.append({"field": f"metadata.{scope}.{key}", "op": "eq", "value": str(value)})
        return rule | ({"query": query} if query else {})

    def rule_drift(self, properties: Json, seen_rule: Json) -> Json:
        """Aodh adds the project to the query."""
        found = super().rule_drift(properties, seen_rule)
        return {name: value for name, value in found.items() if name != "query"}


def _parsed(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text


def _is_scoped(stored: Any, query: Any) -> bool:
    """Whether `stored` is the query, within the filters by project that Aodh puts around it."""
    match stored:
        case {"and": [scope, inner]} if stored != query and "created_by_project_id" in str(scope):
            return _is_scoped(inner, query)
    return bool(stored == query)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
