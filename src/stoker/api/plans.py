"""Routes that Heat lacks: plans with their reasons, reviews of templates, and progress."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.api import bodies
from stoker.api.calls import UserCall
from stoker.api.query import as_boolean
from stoker.api.routing import PROJECT, Routes
from stoker.api.wire import bad_request, show_problem
from stoker.engine.preview import Planned
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.hot.values import MASK
from stoker.model.records import Action, Json, Stack, Status
from stoker.plan.changes import Verdict
from stoker.resources.groups.base import Group
from stoker.service import plans, review

routes = Routes()

EVENTS_PER_PAGE = 1000


@routes.on("POST", PROJECT + "/plans", "stacks:preview")
def plan(call: UserCall) -> Json:
    """The body is that of an update, with `stack_name`. If there is no such stack, it is made."""
    service, caller, name = call.service, call.caller, call.body(bodies.StackBody).stack_name
    if name is None:
        raise bad_request("No stack name specified")
    request = bodies.update_request(call)
    if (stack := review.stack_named(service, caller, name)) is None:
        found = plans.plan_create(service, caller, name, replace(request, converge=False))
    else:
        call.require("stacks:preview_update")
        found = plans.plan_update(service, caller, stack, request)
    shown = plan_json(call, found, stack)
    if stack:
        if review.is_under_way(service, stack, found.draft):
            shown |= {"under_way": True, "supersedes": False, "action": stack.action.lower()}
        shown["settled"] = not shown["counts"] and review.is_reached(service, stack, found.draft)
    return {"plan": shown}


@routes.on("GET", PROJECT + "/plans/{stack_id}/delete", "resource:index")
def plan_delete(call: UserCall) -> Json:
    stack = call.service.stack(call.caller, call.path["stack_id"])
    shown = _plan(call, stack.name, stack, "delete", plans.plan_delete(call.service, stack))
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
    found = review.history(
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


def plan_json(
    call: UserCall, found: plans.Plan, stack: Stack | None, action: str | None = None
) -> Json:
    """`stack` is the stored one, if there is one."""
    action = action or ("update" if stack else "create")
    shown = _plan(call, found.draft.stack.name, stack, action, found.resources)
    shown["warnings"] = list(map(show_problem, found.draft.problems))
    shown["callers"] = list(map(str, found.draft.callers))
    return shown


def _plan(
    call: UserCall, name: str, stack: Stack | None, action: str, rows: Sequence[Planned]
) -> Json:
    counts = Counter(_verdicts(rows))
    return {
        "stack_name": name,
        "stack_id": stack and stack.id,
        "stack_status": stack and stack.state,
        "action": action,
        "under_way": False,
        "settled": False,
        "supersedes": stack is not None and stack.status is Status.IN_PROGRESS,
        "unchanged": counts.pop(Verdict.KEEP, 0),
        "counts": counts,
        "resources": [_row(call, row) for row in rows],
        "warnings": [],
        "callers": [],
    }


def _verdicts(rows: Sequence[Planned]) -> Iterator[Verdict]:
    """A nested stack counts as what is in it, unless it alone changes."""
    for row in rows:
        inside = row.children or ()
        if not inside or (row.changes and not any(child.changes for child in inside)):
            yield row.verdict
        yield from _verdicts(inside)


def _row(call: UserCall, row: Planned) -> Json:
    before, after, drift = _readable([row.before, row.properties, row.drift], row.names)
    changes = []
    for name in row.changed if row.verdict is not Verdict.CREATE else ():
        found = list(_differences(name, before.get(name), after.get(name)))
        # Two secrets look alike once they are masked.
        changes += found or list(_hidden(name, after.get(name)))
    return {
        "name": row.resource.name,
        "type": row.resource.type,
        "verdict": row.verdict,
        "reason": row.reason,
        "certain": row.certain,
        "writes": row.writes,
        "physical_id": row.physical_id,
        "file": row.place.file,
        "line": row.place.line,
        "properties": _spelt(after),
        "changes": changes,
        "drift": [it for key in drift for it in _differences(key, before.get(key), drift[key])],
        "group": isinstance(call.service.runtime.types.get(row.resource.type), Group),
        "children": None if row.children is None else [_row(call, it) for it in row.children],
    }


def _differences(path: str, before: Any, after: Any) -> Iterator[Json]:
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _differences(f"{path}.{key}", before.get(key), after.get(key))
    elif before != after:
        yield {"path": path, "before": before, "after": _spelt(after), "known": is_known(after)}


def _hidden(path: str, value: Any) -> Iterator[Json]:
    if MASK in repr(value):
        yield {"path": path, "before": MASK, "after": MASK, "known": True}


def _readable(value: Any, names: Mapping[str, str]) -> Any:
    """With the names that the template used, in place of the ids that they led to."""
    return _mapped(value, lambda leaf: names.get(leaf, leaf) if isinstance(leaf, str) else leaf)


def _spelt(value: Any) -> Any:
    return _mapped(value, lambda leaf: UNKNOWN.value if leaf is UNKNOWN else leaf)


def _mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: _mapped(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(item, convert) for item in value]
    return convert(value)
