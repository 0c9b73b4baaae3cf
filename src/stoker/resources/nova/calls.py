"""Asking Nova to change a server, and waiting until it has."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Busy, Conflict
from stoker.model.context import Api, Context
from stoker.model.records import Json
from stoker.model.steps import Failure, Steps, Wait

TASK = "OS-EXT-STS:task_state"
PASSING_CONFLICTS = ("task_state", "vm_state building", "is not ready")
WORKING = ("BUILD", "REBUILD", "RESIZE", "REVERT_RESIZE", "REBOOT", "HARD_REBOOT", "PASSWORD")


def nova(context: Context) -> Api:
    return context.cloud.api("compute")


def server_url(server_id: str, *below: str) -> str:
    return "/".join(("/servers", *map(segment, (server_id, *below))))


@contextmanager
def patiently() -> Iterator[None]:
    """Tells a conflict with the server's present task, which passes, from one that stays."""
    try:
        yield
    except Conflict as error:
        if any(words in str(error) for words in PASSING_CONFLICTS):
            raise Busy(str(error), error.status) from error
        raise


def act(context: Context, action: str, arguments: Json | None = None) -> Any:
    with patiently():
        return nova(context).post(server_url(context.id, "action"), {action: arguments})


def is_working(seen: Json) -> bool:
    return bool(seen.get(TASK)) or seen.get("status", "BUILD") in WORKING


def server_fault(seen: Json) -> str | None:
    if seen.get("status") == "ERROR":
        fault = {"message": "Unknown", "code": "Unknown"} | seen.get("fault", {})
        return f'Went to status ERROR due to "Message: {fault["message"]}, Code: {fault["code"]}"'
    if seen.get("status") in ("DELETED", "SOFT_DELETED") or seen.get(TASK) == "deleting":
        return "The server has been deleted"
    return None


def is_idle(seen: Json) -> bool:
    """Raises Failure if it never will be."""
    if fault := server_fault(seen):
        raise Failure(fault, "ResourceInError")
    return not is_working(seen)


def until_idle(context: Context) -> Steps:
    if not is_idle(context.seen):
        yield Wait("Nova to finish with the server", is_idle)
