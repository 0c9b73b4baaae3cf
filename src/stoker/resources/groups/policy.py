"""Scaling policies: what an alarm does to a group."""

import time
from collections.abc import Iterable
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.credentials import plain_signal_url, signed_url
from stoker.model.records import Json, Role, Signal, Status
from stoker.model.schema import Attribute, Integer, Number, String
from stoker.model.steps import Failure, Receipt, Remember
from stoker.model.types import ResourceType
from stoker.plan.groups import Adjustment, adjusted, clamp
from stoker.resources.groups.roster import protected_members
from stoker.resources.groups.sizing import Sizing, spared

ADJUSTMENTS = {
    "change_in_capacity": Adjustment.CHANGE,
    "exact_capacity": Adjustment.EXACT,
    "percent_change_in_capacity": Adjustment.PERCENT,
}


class ScalingPolicy(ResourceType):
    """A webhook that resizes an autoscaling group."""

    name = "OS::Heat::ScalingPolicy"
    takes_signals = True
    properties = {
        "auto_scaling_group_id": String("The group.", required=True),
        "adjustment_type": String(
            "How to read the adjustment.", required=True, update=True, choices=list(ADJUSTMENTS)
        ),
        "scaling_adjustment": Number("Members, or percent.", required=True, update=True),
        "min_adjustment_step": Integer(
            "The least that a percentage moves the size by.", update=True, constraints=[Range(0)]
        ),
        "cooldown": Number("Stands in for the group's own cooldown.", update=True),
    }
    attributes = {
        "alarm_url": Attribute("string", "A signed URL that needs no login.", signed_url),
        "signal_url": Attribute("string", "A URL that needs a Keystone token.", plain_signal_url),
    }

    def terms(self, properties: Json) -> Json:
        """The properties under this type's names, for a subclass that has others."""
        return properties

    def check(self, properties: Json) -> Iterable[str]:
        terms = self.terms(properties)
        by_percent = terms["adjustment_type"] in (UNKNOWN, "percent_change_in_capacity")
        if "min_adjustment_step" in terms and not by_percent:
            yield "min_adjustment_step can be used only with percent_change_in_capacity"

    def calls_back(self, properties: Json) -> bool:
        return True

    def check_signal(self, context: Context, body: Any) -> None:
        if body is not None and not isinstance(body, dict):
            raise Failure("An alarm's body must be a JSON object, or empty")

    def signal(self, context: Context, signal: Signal) -> Receipt:
        terms = self.terms(context.properties)
        group = context.home.find(terms["auto_scaling_group_id"])
        if group is None or "target" not in group.data or group.object.role is Role.RETIRED:
            return Receipt("Stale: the scaling group no longer exists")
        if refusal := _cooldown(group):
            return Receipt(refusal)
        sizing = Sizing.of(group.data)
        size, (least, most) = sizing.size, sizing.bounds
        how, amount = ADJUSTMENTS[terms["adjustment_type"]], terms["scaling_adjustment"]
        asked = adjusted(size, how, amount, terms.get("min_adjustment_step"))
        allowed, held = clamp(asked, least, most), len(protected_members(group))
        target, short = max(allowed, held), spared(allowed, held)
        limit = f"{asked} is outside {least} to {most}"
        if target == size and not _has_failed(group):
            if short:
                return Receipt(f"Held at {size}{short}")
            return Receipt(f"Clamped at {size}: {limit}" if asked != size else f"Already at {size}")
        cooling = max(terms.get("cooldown", sizing.cooldown), 0) if target != size else 0
        resize = Remember({"target": target, "cooling": cooling}, on=group.object.id, rouse=True)
        clamped = "" if allowed == asked else f", clamped: {limit}"
        return Receipt(f"Applied ({size} to {target}){short or clamped}", [resize])


def _has_failed(group: Context) -> bool:
    failed = group.child is not None and group.child.stack.status is Status.FAILED
    return failed and not group.object.restless


def _cooldown(group: Context) -> str | None:
    resizing = group.object.restless or group.resource.status is Status.IN_PROGRESS
    sizing = Sizing.of(group.data)
    if (seconds := sizing.cooling) and resizing:
        return f"In cooldown until {seconds:g} seconds after the present resize"
    if (end := sizing.cool_at) > group.now:
        return f"In cooldown until {time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(end))}"
    return None
