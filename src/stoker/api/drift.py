"""Drift, repair and self-healing."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from stoker.api.calls import UserCall
from stoker.api.plan_shapes import plan_json
from stoker.api.plans import Approval
from stoker.api.routing import PROJECT, STACK, Routes
from stoker.api.wire import answer, moment
from stoker.model.records import Json, Stack
from stoker.model.watch import Sighting, Watch
from stoker.service import drift, healing, repair
from stoker.service.places import spelt

routes = Routes()

LONGEST_INTERVAL = 7 * 24 * 3600


class HealingBody(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    every: Annotated[int, Field(ge=1, le=LONGEST_INTERVAL)]
    at_once: Annotated[int, Field(ge=1, le=1000)] = 1


@routes.on("GET", STACK + "/drift", "stacks:preview")
def show_drift(call: UserCall) -> Json:
    found = drift.detect(call.service, stack := call.stack())
    shown = _sum(stack, found.sighting) | {
        "checked": found.checked,
        "findings": list(map(_finding, found.findings)),
        "unknown": list(map(_finding, found.unknown)),
    }
    return {"drift": shown}


@routes.on("GET", PROJECT + "/drift", "stacks:index")
def last_known_drift(call: UserCall) -> Json:
    known = drift.last_known(call.service, call.path["project_id"])
    return {"stacks": [_sum(stack, it.drift) | {"healing": _state(it)} for stack, it in known]}


@routes.on("GET", STACK + "/repair", "stacks:preview_update")
def plan_repair(call: UserCall) -> Json:
    stack = call.stack()
    shown = plan_json(call, repair.plan_repair(call.service, call.caller, stack), stack, "repair")
    if repair.is_repairing(stack):
        return {"plan": shown | {"under_way": True, "supersedes": False}}
    return {"plan": shown | {"settled": not shown["counts"] and repair.is_sound(stack)}}


@routes.on("POST", STACK + "/repair", "stacks:update")
def start_repair(call: UserCall) -> Response:
    approval = call.body(Approval).model_dump()
    stack = repair.repair(call.service, call.caller, call.stack(), **approval)
    return answer({"stack": {"id": stack.id, "stack_status": stack.state}}, 202)


@routes.on("GET", STACK + "/healing", "stacks:show")
def show_healing(call: UserCall) -> Json:
    return _healing(call, stack := call.stack(), healing.status(call.service, stack))


@routes.on("PUT", STACK + "/healing", "stacks:update")
def turn_healing_on(call: UserCall) -> Json:
    stack, body = call.stack(), call.body(HealingBody)
    watch = healing.turn_on(call.service, call.caller, stack, body.every, body.at_once)
    return _healing(call, stack, watch)


@routes.on("DELETE", STACK + "/healing", "stacks:update")
def turn_healing_off(call: UserCall) -> Json:
    return _healing(call, stack := call.stack(), healing.turn_off(call.service, stack))


def _sum(stack: Stack, seen: Sighting | None) -> Json:
    return {
        "stack_name": stack.name,
        "stack_id": stack.id,
        "checked_at": moment(seen.at if seen else None),
        "drifted": bool(seen.counts) if seen else None,
        "counts": seen.counts if seen else {},
        "unknown": seen.unknown if seen else 0,
    }


def _finding(finding: drift.Finding) -> Json:
    item, place = finding.item, finding.place
    return {
        "path": spelt(finding.spot.path),
        "kind": finding.kind,
        "type": item.type if item and item.owner_id else finding.spot.resource.type,
        "physical_id": item.physical_id if item else None,
        "message": finding.message,
        "file": place.file,
        "line": place.line,
        "changes": list(map(vars, finding.changes)),
    }


def _state(watch: Watch) -> str:
    return "off" if watch.healing is None else "stopped" if watch.healing.stopped else "on"


def _healing(call: UserCall, stack: Stack, watch: Watch) -> Json:
    wish = watch.healing
    shown = {
        "state": _state(watch),
        "every": wish and wish.every,
        "at_once": wish and wish.at_once,
        "groups": healing.groups(call.service, stack),
        "last_round_at": moment(wish.looked_at if wish else None),
        "mending": wish.mending if wish else (),
        "failures": wish.failures if wish else 0,
        "note": wish.note if wish else "",
    }
    return {"healing": shown}
