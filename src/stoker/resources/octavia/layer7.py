"""Policies that redirect or reject HTTP requests, and the rules that they match by."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import is_known
from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.schema import Boolean, Number, String
from stoker.resources.octavia.base import ADMIN_STATE, NAME, OctaviaType, live, url_of

TARGETS = {"REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}
ACTION_FIELDS = {"action", "redirect_pool_id", "redirect_url"}


class L7Policy(OctaviaType):
    """What a listener does with the requests that match all of the policy's rules."""

    name = "OS::Octavia::L7Policy"
    carries_traffic = True
    interrupted_by = ("action", "redirect_pool", "redirect_url")
    path, key, list_key = "/lbaas/l7policies", "l7policy", "l7policies"
    parents = ("listener",)
    properties = {
        "name": NAME,
        "description": String("What it is for.", update=True),
        "admin_state_up": ADMIN_STATE,
        "listener": String(
            "Its listener.", required=True, custom="octavia.listener", field="listener_id"
        ),
        "action": String("What to do.", required=True, choices=("REJECT", *TARGETS), update=True),
        "redirect_pool": String(
            "The pool, for REDIRECT_TO_POOL.",
            custom="octavia.pool",
            update=True,
            field="redirect_pool_id",
        ),
        "redirect_url": String("The URL, for REDIRECT_TO_URL.", update=True),
        "position": Number(
            "Its place among the listener's policies. By default the last.",
            constraints=[Range(min=1)],
            update=True,
        ),
    }
    attributes = {"rules": live("list", "Its rules.", "l7policy", "rules")}

    def check(self, properties: Json) -> Iterator[str]:
        if not is_known(action := properties["action"]):
            return
        for target in TARGETS.values():
            if target == TARGETS.get(action):
                if target not in properties:
                    yield f'The action {action} needs "{target}".'
            elif is_known(given := properties.get(target)) and given:
                yield f'The action {action} takes no "{target}".'

    def normalize(self, properties: Json) -> Json:
        given = {name: value for name, value in properties.items() if value != ""}
        if isinstance(given.get("position"), float):
            given["position"] = int(given["position"])
        return given

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        """Octavia renumbers policies as others come and go, which is nobody's change."""
        return {name: it for name, it in super().drift(recorded).items() if name != "position"}

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        """Octavia judges an action only together with its target, and clears the other itself."""
        fields = super().changes(context, changed)
        if not fields.keys() & ACTION_FIELDS:
            return fields
        wanted = self.body(context.object, context.properties)
        others = {key: value for key, value in fields.items() if key not in ACTION_FIELDS}
        return others | {key: wanted[key] for key in wanted.keys() & ACTION_FIELDS}


class L7Rule(OctaviaType):
    """One test that a request must pass for a policy to apply."""

    name = "OS::Octavia::L7Rule"
    key = "rule"
    parents = ("l7policy",)
    resets = {"key": None}
    properties = {
        "l7policy": String("Its policy.", required=True, custom="octavia.l7policy", field=""),
        "type": String(
            "The part of the request to test.",
            required=True,
            choices=("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"),
            update=True,
        ),
        "compare_type": String(
            "How to compare it.",
            required=True,
            choices=("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"),
            update=True,
        ),
        "key": String("The name of the header or cookie.", update=True),
        "value": String("What to compare it with.", required=True, update=True),
        "invert": Boolean("Whether to match the others instead.", default=False, update=True),
        "admin_state_up": ADMIN_STATE,
    }

    def check(self, properties: Json) -> Iterator[str]:
        if properties["type"] in ("HEADER", "COOKIE") and "key" not in properties:
            yield f'A rule of type {properties["type"]} needs "key".'

    def collection(self, properties: Json) -> str:
        return f"{url_of('l7policy', properties.get('l7policy', '-'))}/rules"
