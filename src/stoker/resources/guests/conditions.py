"""Wait conditions: resources that are complete once their handle has heard enough."""

import json
from collections.abc import Collection
from typing import Any

from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.records import Action, Role
from stoker.model.schema import Attribute, Integer, Number, String
from stoker.model.steps import Ask, Failure, Listen, Remember, Steps
from stoker.model.types import ResourceType
from stoker.resources.guests.handles import (
    FAILURE,
    SUCCESS,
    CfnHandle,
    Heard,
    NativeHandle,
    SwiftHandle,
    UpdateHandle,
    mailbox_of,
    with_signal,
)
from stoker.resources.guests.mailbox import LOOK_EVERY

TIMEOUT = "How many seconds to wait."
TIMEOUT_RANGE = [Range(1, 43200)]
COUNT = Integer(
    "How many senders must report success.", default=1, constraints=[Range(min=1)], update=True
)


def _setting(context: Context, name: str) -> Any:
    """The AWS type spells its properties with a capital."""
    return context.properties.get(name, context.properties.get(name.title()))


def _handle(context: Context) -> Context | None:
    return context.home.find(str(_setting(context, "handle")))


def _heard(handle: Context | None) -> Heard:
    return handle.data.get("heard", {}) if handle else {}


def _data(context: Context) -> str:
    return json.dumps({sender: news["data"] for sender, news in _heard(_handle(context)).items()})


DATA = Attribute(
    "string", "JSON that holds each sender's data.", read=_data, follows=("count", "Count")
)


class Tally:
    """What one condition makes of what its handle has heard."""

    def __init__(self, context: Context, handle: Context, count: int) -> None:
        self._resource, self._handle, self.count = context.object.resource, handle, count

    def reasons(self, status: str) -> list[str]:
        """A failure counts once. Otherwise no later attempt could ever succeed."""
        reported = self._handle.data.get("reported", {}).get(self._resource, [])
        heard = (news for news in _heard(self._handle).values() if news["serial"] not in reported)
        return [str(news["reason"]) for news in heard if news["status"] == status]

    def decided(self) -> bool:
        return bool(self.reasons(FAILURE)) or len(self.reasons(SUCCESS)) >= self.count

    def progress(self) -> str:
        reasons = self.reasons(SUCCESS)
        counted = f"{len(reasons)} of {self.count} received"
        return f"{counted} - {';'.join(reasons)}" if reasons else counted

    def mark_reported(self) -> Remember:
        heard = _heard(self._handle).values()
        failures = [news["serial"] for news in heard if news["status"] == FAILURE]
        reported = self._handle.data.get("reported", {}) | {self._resource: failures}
        return Remember({"reported": reported}, on=self._handle.object.id)


class WaitCondition(ResourceType):
    """Holds back its dependents until guests have signalled its handle."""

    name = "OS::Heat::WaitCondition"
    properties = {
        "handle": String("A wait condition handle of this stack.", required=True, secret=True),
        "timeout": Number(TIMEOUT, required=True, constraints=TIMEOUT_RANGE),
        "count": COUNT,
    }
    attributes = {"data": DATA}
    handles: tuple[str, ...] = (NativeHandle.name, CfnHandle.name, UpdateHandle.name)
    error = "WaitCondition"

    def settle(self, context: Context) -> Steps:
        return self._wait(context, "create")

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        return self._wait(context, context.operation.id)

    def delete(self, context: Context) -> Steps:
        """The handle forgets its signals, unless a retry or another condition may need them."""
        handle = _handle(context)
        if (
            not handle
            or context.object.role is Role.PENDING
            or context.stack.action is Action.DELETE
        ):
            return
        others = filter(None, map(context.home.context_of, context.home.members()))
        users = {
            each.object.id
            for each in others
            if _setting(each, "handle") == _setting(context, "handle")
        }
        if users <= {context.object.id}:
            yield Remember({"heard": {}, "reported": {}}, on=handle.object.id)

    def _wait(self, context: Context, occasion: str) -> Steps:
        handle = _handle(context)
        if handle is None or handle.object.type not in self.handles:
            what = handle.object.resource if handle else "The value given"
            raise Failure(f"{what} is not a valid wait condition handle.", "ValueError")
        if context.data.get("occasion") != occasion:
            deadline = context.now + _setting(context, "timeout")
            yield Remember({"occasion": occasion, "deadline": deadline})
        tally, deadline = (
            Tally(context, handle, _setting(context, "count")),
            context.data["deadline"],
        )
        while True:
            yield from _collect(handle, tally.count)
            if tally.decided() or context.now >= deadline:
                break
            until = context.now + LOOK_EVERY if handle.data.get("in_swift") else deadline
            what = f"signals to {handle.object.resource}"
            yield Listen(
                what, tally.decided, handle.object.id, min(until, deadline), tally.progress
            )
        if failures := tally.reasons(FAILURE):
            yield tally.mark_reported()
            raise Failure(";".join(failures), f"{self.error}Failure")
        if not tally.decided():
            raise Failure(tally.progress(), f"{self.error}Timeout")


def _collect(handle: Context, count: int) -> Steps:
    """Gather the signals that are not sent to Stoker."""
    if handle.data.get("in_swift"):
        bodies = yield Ask(mailbox_of(handle).read)
    elif handle.properties.get("signal_transport") == "NO_SIGNAL":
        bodies = [{}] * count
    else:
        return
    heard, seen = _heard(handle), handle.data.get("collected", 0) if _heard(handle) else 0
    for position, body in list(enumerate(bodies))[seen:]:
        heard = with_signal(heard, body, str(position))
    if len(bodies) > seen:
        yield Remember({"heard": heard, "collected": len(bodies)}, on=handle.object.id)


class CfnWaitCondition(WaitCondition):
    """Holds back its dependents until guests have signalled its handle's URL."""

    name = "AWS::CloudFormation::WaitCondition"
    properties = {
        "Handle": String("The URL of a handle of this stack.", required=True, secret=True),
        "Timeout": Integer(TIMEOUT, required=True, constraints=TIMEOUT_RANGE),
        "Count": COUNT,
    }
    attributes = {"Data": DATA}
    handles = (CfnHandle.name, UpdateHandle.name)


class SwiftSignal(WaitCondition):
    """Holds back its dependents until guests have signalled a Swift signal handle."""

    name = "OS::Heat::SwiftSignal"
    properties = {
        "handle": String("A Swift signal handle of this stack.", required=True, secret=True),
        "timeout": Number(TIMEOUT, required=True, constraints=TIMEOUT_RANGE),
        "count": Integer(COUNT.description, default=1, constraints=[Range(1, 1000)]),
    }
    handles = (SwiftHandle.name,)
    error = "SwiftSignal"
