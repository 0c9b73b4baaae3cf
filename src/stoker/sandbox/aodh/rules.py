"""The rule of each type of alarm: what it may hold, and what it says of the metrics."""

import json
import operator
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from stoker.sandbox import checks
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError
from stoker.sandbox.wsme import REQUIRED, Field, invalid, parse, within

BY_RESOURCES = "gnocchi_aggregation_by_resources_threshold"
_METHODS = ("mean", "sum", "min", "max", "count", "last", "first", "median", "std", "rate:mean")
_NEEDED = Field(lambda text: checks.text(text, 65535), REQUIRED)
_COMPARISON = {
    "comparison_operator": Field(checks.one_of("lt", "le", "eq", "ne", "ge", "gt"), "eq"),
    "threshold": Field(
        lambda it: None if isinstance(it, int | float) else "is no number", REQUIRED
    ),
}
_GNOCCHI = _COMPARISON | {
    "aggregation_method": Field(checks.one_of(*_METHODS), REQUIRED),
    "evaluation_periods": Field(within(1, 100), 1),
    "granularity": Field(within(1), 60),
}
_METRIC = _GNOCCHI | {"metric": _NEEDED, "resource_type": _NEEDED}
_THRESHOLDS = {
    "gnocchi_resources_threshold": _METRIC | {"resource_id": _NEEDED},
    "gnocchi_aggregation_by_metrics_threshold": _GNOCCHI
    | {"metrics": Field(checks.list_of(checks.text), REQUIRED)},
    BY_RESOURCES: _METRIC | {"query": _NEEDED},
    "prometheus": _COMPARISON | {"query": _NEEDED},
}
_RULES = _THRESHOLDS | {
    "event": {
        "event_type": Field(checks.text, "*"),
        "query": Field(checks.list_of(checks.anything), []),
    },
    "loadbalancer_member_health": dict.fromkeys(
        ("pool_id", "stack_id", "autoscaling_group_id"), _NEEDED
    ),
}
TYPES = (*_RULES, "composite")


def stored_rule(type: str, given: Any, project_id: str) -> Record:
    if type == "composite":
        return _composite(given)
    rule = _plain(type, given)
    if type == BY_RESOURCES:
        try:
            query = json.loads(rule["query"])
        except ValueError as error:
            raise invalid("rule/query", rule["query"], "It is not JSON.") from error
        rule["query"] = json.dumps({"and": [{"=": {"created_by_project_id": project_id}}, query]})
    return rule


def watched(rule: Record) -> set[str]:
    """The names of its metrics. A Prometheus query counts as one name."""
    if parts := rule.get("and") or rule.get("or"):
        return set().union(*map(watched, parts))
    if "threshold" not in rule:
        return set()
    return set(rule.get("metrics") or [rule.get("metric") or rule.get("query", "")])


def verdict(rule: Record, metrics: Mapping[str, float]) -> bool | None:
    """Whether it holds, or None for lack of data."""
    if parts := rule.get("and") or rule.get("or"):
        verdicts, decisive = {verdict(part, metrics) for part in parts}, "or" in rule
        return decisive if decisive in verdicts else None if None in verdicts else not decisive
    if not (values := [metrics[name] for name in watched(rule) if name in metrics]):
        return None
    return bool(getattr(operator, rule["comparison_operator"])(fmean(values), rule["threshold"]))


def _plain(type: str, given: Any) -> Record:
    if not isinstance(given, dict):
        raise ApiError(400, f"{type}_rule must be set for {type} type alarm")
    if given.get("comparison_operator", "eq") is None:
        raise invalid("comparison_operator", None, "Value should be one of: lt, le, eq, ne, ge, gt")
    # Aodh stores other nulls as they are.
    rule = parse(_RULES[type], given)
    rule.update({name: None for name in given if given[name] is None})
    return rule | ({"threshold": float(rule["threshold"])} if "threshold" in rule else {})


def _composite(given: Any) -> Record:
    match given:
        case {"and": list(parts)} | {"or": list(parts)} if len(given) == 1:
            return {next(iter(given)): [_composite(part) for part in parts]}
        case {"type": str(type), **rule} if type in _THRESHOLDS:
            return _plain(type, rule) | {"type": type}
    raise ApiError(400, f"Invalid input composite rule: {given}")
