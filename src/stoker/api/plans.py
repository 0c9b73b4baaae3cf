"""Routes that Heat lacks: plans with their reasons, reviews of templates, and progress."""

from dataclasses import replace

from pydantic import BaseModel, ConfigDict
from starlette.responses import Response

from stoker.api import bodies
from stoker.api.calls import UserCall
from stoker.api.plan_shapes import outline_json, plan_json
from stoker.api.query import as_boolean
from stoker.api.routing import PROJECT, Routes
from stoker.api.wire import answer, bad_request, show_problem
from stoker.model.records import Action, Json, Stack, Status
from stoker.service import plans, review
from stoker.service.applying import MOVED, apply_plan
from stoker.service.digests import Digest
from stoker.service.errors import not_found
from stoker.service.events import history

routes = Routes()

EVENTS_PER_PAGE = 1000


class Approval(BaseModel):
    """Which plan was agreed to, and how far."""

    model_config = ConfigDict(strict=True)

    digest: str | None = None
    force: bool = False  # go beyond the quota
    despite_scaling: bool = False  # bear with what alarms, or a running operation, did meanwhile


class PlanBody(Approval):
    """Beside the fields of an update."""

    existing: bool = False  # lay the request over the present revision, as PATCH does


@routes.on("POST", PROJECT + "/plans", "stacks:preview")
def plan(call: UserCall) -> Json:
    """The body is that of an update, with `stack_name`. If there is no such stack, it is made.

    Given an earlier plan's `digest`, the answer also says whether that plan is outdated.
    """
    service, body = call.service, call.body(PlanBody)
    earlier = None if body.digest is None else Digest.parse(body.digest)
    stack, found = _plan(call, "stacks:preview", "stacks:preview_update")
    shown = plan_json(call, found, stack)
    if stack:
        if review.is_under_way(service, stack, found.draft):
            shown |= {"under_way": True, "supersedes": False, "action": stack.action.lower()}
        shown["settled"] = not shown["counts"] and review.is_reached(service, stack, found.draft)
    now = Digest.parse(shown["digest"])
    moved = earlier and earlier.outdated_by(now, despite_scaling=body.despite_scaling)
    why = moved and {"moved": moved, "message": MOVED[moved].format(shown["stack_name"])}
    return {"plan": shown | {"outdated": why}}


@routes.on("POST", PROJECT + "/plans/apply", "stacks:preview")
def apply(call: UserCall) -> Response:
    """The body is that of the plan, with its `digest`."""
    body = call.body(PlanBody)
    if body.digest is None:
        raise bad_request("No digest specified. POST /plans gives one.")
    Digest.parse(body.digest)  # before the work of planning
    stack, found = _plan(call, "stacks:create", "stacks:update")
    how = {"force": body.force, "despite_scaling": body.despite_scaling}
    begun = apply_plan(call.service, call.caller, stack, found, body.digest, **how)
    shown = {"id": begun.id, "stack_name": begun.name}
    return answer({"stack": shown}, 202, {"Location": call.url_of(begun)})


@routes.on("GET", PROJECT + "/plans/{stack_id}/delete", "resource:index")
def plan_delete(call: UserCall) -> Json:
    stack = call.service.stack(call.caller, call.path["stack_id"])
    shown = outline_json(stack.name, stack, "delete", plans.outline_delete(call.service, stack))
    under_way = stack.action is Action.DELETE and stack.status is not Status.FAILED
    return {"plan": shown | {"under_way": under_way}}


@routes.on("POST", PROJECT + "/reviews", "stacks:validate_template")
def review_template(call: UserCall) -> Json:
    use_cloud = as_boolean("use_cloud", call.json.get("use_cloud", True))
    request = bodies.template_request(call)
    found = review.review(call.service, call.caller, request, use_cloud=use_cloud)
    return {"review": vars(found) | {"warnings": list(map(show_problem, found.warnings))}}


@routes.on("GET", PROJECT + "/progress/{stack_id}", "events:index")
def progress(call: UserCall) -> Json:
    """The status is read first, so the events never end before the one that announced it."""
    stack, query = call.service.stack(call.caller, call.path["stack_id"]), call.query
    found = history(
        call.service,
        stack,
        query.text("marker"),
        latest=query.flag("latest"),
        limit=EVENTS_PER_PAGE,
    )
    events = [
        {
            "id": event.id,
            "time": event.time,
            "path": path,
            "own": event.resource is None,
            "type": event.type,
            "physical_id": event.physical_id,
            "action": event.action,
            "status": event.status,
            "reason": event.reason,
        }
        for event, path in found
    ]
    status = {"stack_status": stack.state, "stack_status_reason": stack.reason}
    heading = {"id": stack.id, "stack_name": stack.name, **status}
    return {"stack": heading, "events": events, "more": len(events) >= EVENTS_PER_PAGE}


def _plan(call: UserCall, create_rule: str, update_rule: str) -> tuple[Stack | None, plans.Plan]:
    service, caller, body = call.service, call.caller, call.body(bodies.StackBody)
    if (name := body.stack_name) is None:
        raise bad_request("No stack name specified")
    stack, existing = review.stack_named(service, caller, name), call.body(PlanBody).existing
    call.require(update_rule + "_patch" * existing if stack else create_rule)
    request = bodies.update_request(call)
    if stack is None:
        if existing:
            raise not_found("Stack", name)
        if request.moves:
            raise bad_request(f"There is no stack {name} yet, so nothing can be moved in it.")
        return None, plans.plan_create(service, caller, name, replace(request, converge=False))
    if existing:
        request = replace(request, patch=True, tags=None if body.tags is None else request.tags)
    return stack, plans.plan_update(service, caller, stack, request)
