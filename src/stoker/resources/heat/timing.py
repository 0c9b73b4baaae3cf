"""Types that take time on purpose."""

import contextlib
import math
import random
import time
from collections.abc import Collection

from stoker.cloud.api import segment
from stoker.cloud.errors import CloudError
from stoker.cloud.services import SERVICES
from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Boolean, List, Map, Number, String
from stoker.model.steps import Ask, Failure, Pause, Remember, Steps
from stoker.model.types import Created, ResourceType

FOREVER = 10**9  # seconds


def pause(context: Context, occasion: str, seconds: float) -> Steps:
    """Wait that long in all, however often the wait is interrupted."""
    if seconds:
        started = context.data.get("pause", {})
        if started.get("occasion") != occasion:
            started = {"occasion": occasion, "at": context.now, "seconds": seconds}
            yield Remember({"pause": started})
        yield Pause(f"{started['seconds']:g} seconds to pass", started["at"] + started["seconds"])


class Delay(ResourceType):
    """Waits, to hold back what depends on it or to spread a load over time."""

    name = "OS::Heat::Delay"
    properties = {
        "min_wait": Number("In seconds.", default=0, update=True, constraints=[Range(0)]),
        "max_jitter": Number(
            "The most that chance adds to it.", default=0, update=True, constraints=[Range(0)]
        ),
        "jitter_multiplier": Number(
            "The seconds in one unit of jitter.", default=1.0, update=True, constraints=[Range(0)]
        ),
        "actions": List(
            "The actions that wait.",
            default=["CREATE"],
            update=True,
            choices=("CREATE", "DELETE", "SUSPEND", "RESUME"),
        ),
    }

    def settle(self, context: Context) -> Steps:
        return self._wait(context, "CREATE")

    def delete(self, context: Context) -> Steps:
        return self._wait(context, "DELETE")

    def suspend(self, context: Context) -> Steps:
        return self._wait(context, "SUSPEND")

    def resume(self, context: Context) -> Steps:
        return self._wait(context, "RESUME")

    def _wait(self, context: Context, action: str) -> Steps:
        properties = context.properties
        if action in properties["actions"]:
            jitter = random.random() * properties["max_jitter"] * properties["jitter_multiplier"]
            yield from pause(context, action, properties["min_wait"] + jitter)


def _output(context: Context) -> str | None:
    time.sleep(context.properties.get("attr_wait_secs", 0))  # a slow attribute is its purpose
    return context.data.get("value")


class TestResource(ResourceType):
    """Stands in for a real resource in tests: it can be slow, fail, or ask to be replaced."""

    name = "OS::Heat::TestResource"
    properties = {
        "value": String("The text to hold.", default="test_string", update=True),
        "update_replace": Boolean("Whether a new value replaces it.", default=False, update=True),
        "update_replace_value": String("Any change of this replaces it."),
        "fail": Boolean("Whether its create or update fails.", default=False, update=True),
        "wait_secs": Number("How long each action takes; -1 is forever.", default=0, update=True),
        "action_wait_secs": Map(
            "The same, for one action.",
            update=True,
            of={action: Number(update=True) for action in ("create", "update", "delete")},
        ),
        "attr_wait_secs": Number("How long a read of its output takes.", default=0, update=True),
        "constraint_prop_secs": Number(
            "Is checked by the test constraint.", default=0, update=True, custom="test_constr"
        ),
        "client_name": String("A service to read from, such as nova.", default="", update=True),
        "entity_name": String("The collection to read, such as servers.", default="", update=True),
    }
    attributes = {"output": Attribute("any", "The text that it holds.", _output, follows=["value"])}

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        by_value = ["value"] if "value" in changed and new["update_replace"] else []
        return [*super().replaced_by(changed, old, new), *by_value]

    def create(self, context: Context) -> Created:
        return Created(context.object.name)

    def settle(self, context: Context) -> Steps:
        return self._take_value(context, "create", "create")

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        if "value" in changed:
            yield from self._take_value(context, "update", context.operation.cause)
        else:
            self._fail_if_asked(context)

    def delete(self, context: Context) -> Steps:
        return self._work(context, "delete", "delete")

    def _take_value(self, context: Context, action: str, occasion: str) -> Steps:
        if not context.properties["fail"]:
            yield Remember({"value": context.properties["value"]})
        yield from self._work(context, action, occasion)
        self._fail_if_asked(context)

    def _work(self, context: Context, action: str, occasion: str) -> Steps:
        properties = context.properties
        if properties.get("client_name") and properties.get("entity_name"):
            yield Ask(lambda: _read_something(context))
        seconds = properties.get("action_wait_secs", {}).get(action, properties.get("wait_secs", 0))
        yield from pause(context, occasion, seconds if 0 <= seconds < math.inf else FOREVER)

    def _fail_if_asked(self, context: Context) -> None:
        if context.properties["fail"]:
            raise Failure(f"Test Resource failed {context.object.resource}", "ValueError")


def _read_something(context: Context) -> None:
    """Puts load on a service, as a real type's polling would. The answer does not matter."""
    properties = context.properties
    for service, facts in SERVICES.items():
        if facts.title.lower() == properties["client_name"]:
            with contextlib.suppress(CloudError):
                path = f"/{segment(properties['entity_name'])}/{segment(properties['value'])}"
                context.cloud.api(service).read(path)
