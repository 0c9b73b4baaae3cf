"""What the console shows: graphs, timelines and groups. Times are seconds since the epoch."""

import time
from collections.abc import Sequence
from math import inf

from stoker.api import bodies
from stoker.api.calls import UserCall
from stoker.api.routing import PROJECT, STACK, Routes
from stoker.api.shapes import stack_summary
from stoker.api.wire import bad_request
from stoker.engine.secrecy import Secrets
from stoker.hot.template import Template, parse_template
from stoker.model.records import Event, Json, Status
from stoker.resources.groups.sizing import Sizing
from stoker.service import events, outline
from stoker.service.group_story import group_story
from stoker.service.timeline import Span, timeline
from stoker.store.queries import Page

routes = Routes()

MOST_EVENTS = 1000
MOST_SPANS = 60


@routes.on("GET", STACK + "/graph", "resource:index")
def graph(call: UserCall) -> Json:
    view = call.service.view(stack := call.stack(or_deleted=True))
    call.require("stacks:show")
    ancestors = [
        {"name": it.stack.name, "id": it.stack.id, "resource": it.resource, "group": it.is_group}
        for it in outline.ancestors(view, stack)
    ]
    return {
        "stack": stack_summary(call, stack),
        "ancestors": ancestors,
        "resources": list(map(_node, outline.nodes(view))),
    }


@routes.on("GET", STACK + "/timeline", "events:index")
def show_timeline(call: UserCall) -> Json:
    found = timeline(call.service, call.stack(or_deleted=True), call.query.text("operation"))
    return {
        "now": time.time(),
        "operations": list(map(_event, found.starts)),
        "start": _event(found.start),
        "outcome": found.outcome and _event(found.outcome),
        "spans": list(map(_span, _most_telling(found.spans))),
        "count": len(found.spans),
    }


@routes.on("GET", STACK + "/activity", "events:index")
def activity(call: UserCall) -> Json:
    """The events of the whole tree, newest first."""
    stack, query = call.stack(or_deleted=True), call.query
    limit = min(query.count("limit") or 100, MOST_EVENTS)
    page = Page(limit=limit + 1, marker=query.text("marker"), descending=True)
    found = events.of_tree(call.service, stack, page, failures_only=query.flag("failed"))
    located = events.located(call.service, stack, found[:limit])
    shown = [_event(event) | {"path": path} for event, path in located]
    return {"events": shown, "more": len(found) > limit}


@routes.on("GET", STACK + "/groups/{name:path}", "resource:index")
def group(call: UserCall) -> Json:
    call.require("events:index")
    story = group_story(call.service, call.stack(), call.path["name"])
    resource, sizing = story.resource, Sizing.of(story.item.data)
    return {
        "now": time.time(),
        "name": resource.name,
        "type": resource.type,
        "state": resource.state,
        "reason": resource.reason,
        "resizing": story.item.restless,
        "target": sizing.target,
        "bounds": None if sizing.target is None else sizing.bounds,
        "cool_at": sizing.cool_at or None,
        "stack": story.nested and _reference(story.nested.name, story.nested.id),
        "failure": story.failure,
        "sizes": story.sizes,
        "policies": story.policies,
        "alarms": [_event(event) | {"resource": event.resource} for event in story.alarms],
        "members": list(map(_node, story.members)),
    }


@routes.on("GET", STACK + "/parameters", "stacks:show")
def parameters(call: UserCall) -> Json:
    view = call.service.view(call.stack(or_deleted=True))
    values, given = view.blueprint.shown_parameters(), view.blueprint.environment.parameters
    if view.stack.parent_id:  # a plain parameter may hold a secret of an ancestor
        view.tree.load_all()
        values = Secrets(view).mask(values)
    shown = [
        each | {"value": values.get(each["name"]), "given": each["name"] in given}
        for each in _declared(view.blueprint.template)
    ]
    return {"template_name": view.revision.template_name, "parameters": shown}


@routes.on("POST", PROJECT + "/parameters", "stacks:validate_template")
def parameters_of_template(call: UserCall) -> Json:
    """What a form must ask for. It needs none of the files that the template names."""
    body = call.body(bodies.StackBody)
    if body.template is None:
        raise bad_request("No template specified")
    return {"parameters": _declared(parse_template(body.template, body.template_name or ""))}


def _declared(template: Template) -> list[Json]:
    return [
        {
            "name": name,
            "type": each.type,
            "description": str(each.description),
            "hidden": each.hidden,
            "required": not each.has_default,
            "default": None if each.hidden else each.default,
            "choices": None if each.hidden else each.describe().get("AllowedValues"),
        }
        for name, each in template.parameters.items()
    ]


def _node(node: outline.Node) -> Json:
    resource, item = node.resource, node.item
    return {
        "name": resource.name,
        "type": resource.type,
        "state": resource.state,
        "reason": resource.reason,
        "requires": resource.requires,
        "physical_id": item and item.physical_id,
        "created_at": item and item.created_at,
        "nested": node.nested and _reference(*node.nested),
        "members": node.members,
    }


def _reference(name: str, stack_id: str) -> Json:
    return {"name": name, "id": stack_id}


def _event(event: Event) -> Json:
    state = f"{event.action}_{event.status}"
    return {"id": event.id, "time": event.time, "state": state, "reason": event.reason}


def _most_telling(spans: Sequence[Span]) -> list[Span]:
    """The critical ones, then those that failed, then the longest. They keep their order."""
    others = [span for span in spans if not span.critical]
    others.sort(key=lambda span: (span.status is not Status.FAILED, span.start - span.end))
    kept = set(others[:MOST_SPANS])
    return [span for span in spans if span.critical or span in kept]


def _span(span: Span) -> Json:
    return {
        "resource": span.resource,
        "type": span.type,
        "state": f"{span.action}_{span.status}",
        "start": span.start,
        "end": None if span.end == inf else span.end,
        "critical": span.critical,
        "inside": list(map(_span, span.inside)),
    }
