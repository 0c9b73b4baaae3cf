"""A stack's resources: read them, signal them, mark them unhealthy."""

from collections.abc import Sequence

from stoker.api.calls import Call, UserCall
from stoker.api.listing import asked_states
from stoker.api.query import Query, as_boolean
from stoker.api.routing import RESOURCE, STACK, Routes
from stoker.api.shapes import show_resource
from stoker.api.wire import bad_request, link
from stoker.engine.view import StackView
from stoker.hot.values import MASK
from stoker.model.records import Json
from stoker.service import guests, reading, signals, sources
from stoker.service.reading import Entry

routes = Routes()

_FILTERS = {"type", "status", "name", "action", "id", "physical_resource_id"}


@routes.on("GET", STACK + "/resources", "resource:index")
def index(call: UserCall) -> Json:
    query = call.query
    if unknown := query.params.keys() - _FILTERS - {"nested_depth", "with_detail"}:
        raise bad_request(f"Invalid filter parameters {sorted(unknown)}")
    depth, detailed = query.count("nested_depth") or 0, query.flag("with_detail")
    view = call.service.view(call.stack(or_deleted=True))
    return {
        "resources": [
            _summary(call, entry) | (_details(call, view, entry) if detailed else {})
            for entry in _filtered(list(reading.resources(view, depth)), query)
        ]
    }


@routes.on("GET", RESOURCE, "resource:show")
def show(call: UserCall) -> Json:
    view = call.service.view(call.stack())
    entry = reading.resource(view, call.path["resource_name"])
    details = _details(call, view, entry, call.query.values("with_attr"))
    return {"resource": _summary(call, entry) | details}


def metadata_as_guest(call: Call) -> Json:
    guest = guests.by_token(call.service, call.token)
    guest = guests.to_read(call.service, guest, call.path["stack_id"], call.path["resource_name"])
    return {"metadata": guests.poll(call.service, guest)[1]}


@routes.on("GET", RESOURCE + "/metadata", "resource:metadata", for_guests=metadata_as_guest)
def metadata(call: UserCall) -> Json:
    return {"metadata": reading.metadata(call.service, call.stack(), call.path["resource_name"])}


def signal_as_guest(call: Call) -> None:
    guests.signal(call.service, _guest(call), call.signal_body, call.senders_request_id)


@routes.on("POST", RESOURCE + "/signal", "resource:signal", for_guests=signal_as_guest)
def signal(call: UserCall) -> None:
    stack, name = call.stack(or_deleted=True), call.path["resource_name"]
    guests.admit_signal(call.service, stack, name)
    signals.signal(call.service, stack, name, call.signal_body, request_id=call.senders_request_id)


@routes.on("PATCH", RESOURCE, "resource:mark_unhealthy")
def mark_unhealthy(call: UserCall) -> None:
    stack, body = call.stack(), call.json
    if unknown := body.keys() - {"mark_unhealthy", "resource_status_reason"}:
        raise bad_request(f"Invalid keys in resource mark unhealthy {sorted(unknown)}")
    if "mark_unhealthy" not in body:
        raise bad_request("Missing mandatory (mark_unhealthy) key from mark unhealthy request")
    if not isinstance(reason := body.get("resource_status_reason") or "", str):
        raise bad_request("resource_status_reason must be text.")
    unhealthy = as_boolean("mark_unhealthy", body["mark_unhealthy"])
    name = call.path["resource_name"]
    signals.mark(call.service, stack, name, unhealthy=unhealthy, reason=reason)


def _guest(call: Call) -> guests.Guest:
    guest = guests.by_token(call.service, call.token)
    return guest.reach(call.path["stack_id"], call.path["resource_name"])


def _filtered(entries: list[Entry], query: Query) -> list[Entry]:
    """A resource has no id but its name. Any part of a type's name matches it."""
    names, actions = query.values("name", "id"), query.values("action")
    types, ids = query.values("type"), query.values("physical_resource_id")
    states = set(asked_states(query))

    def wanted(entry: Entry) -> bool:
        it = entry.resource
        return (
            (not names or it.name in names)
            and (not actions or it.action in actions)
            and (not ids or entry.physical_id in ids)
            and (not types or any(part in it.type for part in types))
            and (not states or bool(states & {(None, it.status), (it.action, it.status)}))
        )

    return list(filter(wanted, entries))


def _summary(call: Call, entry: Entry) -> Json:
    required_by = list(entry.required_by)
    shown = show_resource(call, entry.stack, entry.resource, entry.physical_id, required_by)
    if entry.child:
        shown["links"].append(link(call.url_of(entry.child), "nested"))
    return shown


def _details(call: UserCall, view: StackView, entry: Entry, also: Sequence[str] = ()) -> Json:
    view, name = view.of(entry.stack.id), entry.resource.name
    shown = sources.shown_attributes(view, name, also)
    if not call.may_see_secrets and (context := view.context_of(name)):
        declared = context.kind.attributes
        shown |= {key: MASK for key in shown if key in declared and declared[key].secret}
    return {"description": sources.description(view, name), "attributes": shown}
