"""A stack's revisions, going back to one, and why it is as it is."""

import time
from typing import Annotated

from pydantic import Field
from starlette.responses import Response

from stoker.api.calls import UserCall
from stoker.api.plan_shapes import plan_json
from stoker.api.plans import Approval
from stoker.api.routing import STACK, Routes
from stoker.api.wire import answer, moment
from stoker.model.records import Json
from stoker.service import healing, history, review, rollback, why
from stoker.service.places import spelt
from stoker.service.revision_changes import Changes, Comparer

routes = Routes()


class RollbackBody(Approval):
    revision: Annotated[int, Field(strict=True)] | None = None


@routes.on("GET", STACK + "/why", "resource:index")
def explain(call: UserCall) -> Json:
    found, now = why.explain(call.service, call.stack()), time.time()
    stack = found.stack
    wish = healing.status(call.service, stack).healing
    failures = [
        _subject(each) | {"message": each.message, "time": moment(each.time)}
        for each in found.failures
    ]
    waiting = [
        _subject(each)
        | {"waits_for": each.waits_for, "hook": each.hook, "detail": each.detail}
        | {"since": moment(each.since), "seconds": max(round(now - each.since), 0)}
        for each in found.waiting
    ]
    shown = {
        "stack_name": stack.name,
        "stack_status": stack.state,
        "stack_status_reason": stack.reason,
        "failures": failures,
        "waiting": waiting,
        "healing_stopped": wish.note if wish and wish.stopped else None,
    }
    return {"why": shown}


@routes.on("GET", STACK + "/history", "stacks:template")
def show_history(call: UserCall) -> Json:
    """Newest first. `limit` keeps that many, as each is compared with the one before it."""
    call.require("stacks:environment")
    service, stack, limit = call.service, call.stack(), call.query.count("limit")
    entries = history.entries(service, stack)
    first = 0 if limit is None else max(len(entries) - limit, 0)
    revisions = [service.store.revision(entry.id) for entry in entries]
    comparer = Comparer(service.view(stack), revisions)
    shown = [
        _entry(entries[at], comparer.between(revisions[at - 1] if at else None, revisions[at]))
        for at in reversed(range(first, len(entries)))
    ]
    return {"revisions": shown}


@routes.on("GET", STACK + "/rollback", "stacks:preview_update")
def plan_rollback(call: UserCall) -> Json:
    service, stack, number = call.service, call.stack(), call.query.count("revision")
    plan, target = rollback.plan_rollback(service, call.caller, stack, number)
    shown = plan_json(call, plan, stack, "rollback")
    if rollback.is_rolling_back(service, stack, target):
        shown |= {"under_way": True, "supersedes": False}
    shown["settled"] = not shown["counts"] and review.is_reached(service, stack, plan.draft)
    return {"plan": shown, "revision": target.number}


@routes.on("POST", STACK + "/rollback", "stacks:update")
def roll_back(call: UserCall) -> Response:
    body, stack = call.body(RollbackBody), call.stack()
    approval = body.model_dump(exclude={"revision"})
    target = rollback.roll_back(call.service, call.caller, stack, body.revision, **approval)
    return answer({"revision": target.number}, 202)


def _subject(subject: why.Subject) -> Json:
    return {
        "path": spelt(subject.path),
        "type": subject.type,
        "status": subject.state,
        "physical_id": subject.physical_id,
        "file": subject.place.file,
        "line": subject.place.line,
    }


def _entry(entry: history.Entry, changes: Changes) -> Json:
    times = {"created_at": moment(entry.created_at), "ended_at": moment(entry.ended_at)}
    shown = {
        "resources": [{"name": name, "change": how} for name, how in changes.resources.items()],
        "parameters": [
            {"name": name, "before": before, "after": after}
            for name, (before, after) in changes.parameters.items()
        ],
        "files": [{"name": name, "change": how} for name, how in changes.files.items()],
        "other": changes.other,
    }
    return vars(entry) | times | {"changes": shown}
