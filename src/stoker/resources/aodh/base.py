"""What all alarms share. They differ only in their rule."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from stoker.hot.constraints import Range
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Boolean, Integer, List, Map, Schema, String
from stoker.model.steps import Failure, Steps
from stoker.model.types import Created
from stoker.resources.rest import FEW, RestType

STATES = {"alarm": "fires", "ok": "is quiet again", "insufficient_data": "lacks data"}
ACTIONS = [f"{state}_actions" for state in STATES]
SETTINGS = ("description", "enabled", "repeat_actions", "severity", "time_constraints")

_WINDOW = {
    "name": String("Its name.", required=True),
    "description": String("What it is for."),
    "start": String("When it opens, in cron's form.", required=True, custom="cron_expression"),
    "duration": Integer("Seconds that it stays open.", required=True, constraints=[Range(min=0)]),
    "timezone": String("The zone of the start, such as Europe/Paris.", custom="timezone"),
}
COMMON: Schema = {
    "description": String("What it is for.", update=True),
    # The published defaults of these two are texts.
    "enabled": Boolean("Whether it is evaluated.", default="true", update=True),
    "repeat_actions": Boolean(
        "Whether to act at each evaluation, or only when the state changes.",
        default="true",
        update=True,
    ),
    "severity": String(
        "How grave it is.", default="low", choices=("low", "moderate", "critical"), update=True
    ),
    "time_constraints": List(
        "The only times at which it is evaluated.", default=[], of=Map(of=_WINDOW)
    ),
    **{
        f"{state}_actions": List(
            f"URLs to call when it {happens}.", update=True, unordered=True, secret=True
        )
        for state, happens in STATES.items()
    },
    **{
        f"{state}_queues": List(
            f"Zaqar queues to post to when it {happens}.",
            default=[],
            of=String(custom="zaqar.queue"),
            update=True,
            unordered=True,
        )
        for state, happens in STATES.items()
    },
}


class AlarmType(RestType):
    """Aodh gets no key for an omitted property: it refuses some nulls, and stores others."""

    service = "alarming"
    path, key, id_field = "/alarms", "", "alarm_id"
    alarm_type: str
    rule_defaults: Json = {}  # what Aodh takes for those that are omitted

    def rule(self, properties: Json) -> Json:
        return {name: value for name, value in properties.items() if name not in COMMON}

    def rule_drift(self, properties: Json, seen_rule: Json) -> Json:
        wanted = self.rule_defaults | self.rule(properties)
        return {
            name: seen_rule.get(name)
            for name, value in wanted.items()
            if name in self.properties and not covers(seen_rule.get(name), value)
        }

    def normalize(self, properties: Json) -> Json:
        given = dict(properties)
        for name in ACTIONS:
            if isinstance(given.get(name), list):
                given[name] = [url for url in given[name] if url not in ("", None)]
        blanks = {"description": "", **{name: [] for name in ACTIONS}, **self.rule_defaults}
        return {name: it for name, it in given.items() if name not in blanks or it != blanks[name]}

    def secrets(self, recorded: Object) -> Iterator[str]:
        for version in (recorded.properties, *recorded.attempts, recorded.seen):
            for urls in map(version.get, ACTIONS):
                if isinstance(urls, list):
                    yield from (url for url in urls if isinstance(url, str) and "://" in url)

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        wanted, seen = recorded.properties, recorded.seen
        settings = (name for name in SETTINGS if name in wanted and self.properties[name].update)
        found = {name: seen[name] for name in settings if seen[name] != wanted[name]}
        for state, name in zip(STATES, ACTIONS, strict=True):
            urls = set(map(str, _targets(wanted, state)))
            if all("://" in url for url in urls) and urls != set(seen[name]):
                found[name] = seen[name]
        return found | self.rule_drift(wanted, seen.get(f"{self.alarm_type}_rule") or {})

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        listed = cloud.api(self.service).get(self.path) if len(recorded) > FEW else ()
        return {alarm[self.id_field]: alarm for alarm in listed}

    def find(self, context: Context) -> Sequence[str]:
        query = {"q.field": "name", "q.op": "eq", "q.value": context.object.name}
        return [alarm[self.id_field] for alarm in self.api(context).get(self.path, params=query)]

    def create(self, context: Context) -> Created:
        seen = self.api(context).post(self.path, self._alarm(context))
        return Created(seen[self.id_field], seen)

    def settle(self, context: Context) -> Steps:
        yield from ()

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        self._rewrite(context, enabled=context.properties["enabled"])
        yield from ()

    def suspend(self, context: Context) -> Steps:
        return self._switch(context, enabled=False)

    def resume(self, context: Context) -> Steps:
        return self._switch(context, enabled=context.properties["enabled"])

    def _switch(self, context: Context, *, enabled: bool) -> Steps:
        if context.seen["enabled"] != enabled:
            self._rewrite(context, enabled=enabled)
        yield from ()

    def _rewrite(self, context: Context, *, enabled: bool) -> None:
        """Aodh takes only whole alarms. One without its state would start over, and fire again."""
        kept = {"state": context.seen["state"], "enabled": enabled}
        self.send_update(context, self._alarm(context) | kept)

    def _alarm(self, context: Context) -> Json:
        wanted = context.properties
        alarm = {name: wanted[name] for name in SETTINGS if name in wanted}
        for state, name in zip(STATES, ACTIONS, strict=True):
            alarm[name] = [_webhook(context, target) for target in _targets(wanted, state)]
        rule = {"type": self.alarm_type, f"{self.alarm_type}_rule": self.rule(wanted)}
        return {"name": context.object.name, **alarm, **rule}


def covers(seen: Any, wanted: Any) -> bool:
    """Whether `seen` is `wanted`, but for the defaults that Aodh adds to maps."""
    if isinstance(seen, dict) and isinstance(wanted, dict):
        return all(covers(seen.get(key), value) for key, value in wanted.items())
    if isinstance(seen, list) and isinstance(wanted, list):
        return len(seen) == len(wanted) and all(map(covers, seen, wanted))
    return bool(seen == wanted) or str(seen).removesuffix(".0") == str(wanted)


def _targets(properties: Json, state: str) -> list[Any]:
    queues = (urlencode({"queue_name": name}) for name in properties.get(f"{state}_queues", ()))
    return [*properties.get(f"{state}_actions", ()), *(f"trust+zaqar://?{it}" for it in queues)]


def _webhook(context: Context, target: Any) -> Any:
    """An action may also be the name of a scaling policy in the same template."""
    if target not in context.home.resource_names():
        return target
    if context.home.context_of(target) is not None:
        for name, url in context.home.attributes(target).items():
            if name in ("AlarmUrl", "alarm_url"):
                return url
    raise Failure(f'The action "{target}" must be a scaling policy that the alarm depends on')
