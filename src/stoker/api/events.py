"""A stack's events."""

from stoker.api.calls import UserCall
from stoker.api.routing import RESOURCE, STACK, Routes
from stoker.api.wire import link, moment
from stoker.model.records import Event, Json, Stack
from stoker.service import listings, reading
from stoker.service.errors import Refusal, not_found
from stoker.store.queries import EventQuery

routes = Routes()

_FILTERS = {
    "action": ("resource_action",),
    "status": ("resource_status",),
    "type": ("resource_type",),
}
_SORT_KEYS = {"event_time": "time", "resource_type": "type"}


@routes.on("GET", STACK + "/events", "events:index")
@routes.on("GET", RESOURCE + "/events", "events:index")
def index(call: UserCall) -> Json:
    stack, query, only = call.stack(or_deleted=True), call.query, call.path.get("resource_name")
    wanted = EventQuery(
        stack_ids=(),
        resources=[only] if only else query.values("resource_name"),
        matching=query.matching(_FILTERS),
        page=listings.event_page(call.service, stack, query.page(_SORT_KEYS)),
    )
    depth = query.count("nested_depth") or 0
    events, names = reading.events(call.service, stack, wanted, depth)
    if only and not events:
        raise Refusal(f"No events found for resource {only}", "HTTPNotFound")
    shown = [_summary(call, stack, names[event.stack_id], event) for event in events]
    for each in shown if depth else ():  # tells heatclient that the nested events are all here
        each["links"].append(link(call.url_of(stack), "root_stack"))
    return {"events": shown}


@routes.on("GET", RESOURCE + "/events/{event_id}", "events:show")
def show(call: UserCall) -> Json:
    stack = call.stack(or_deleted=True)
    event, properties = reading.event(call.service, stack, call.path["event_id"])
    if (event.resource or stack.name) != call.path["resource_name"]:
        raise not_found("Event", event.id)
    details = {"resource_type": event.type, "resource_properties": properties}
    return {"event": _summary(call, stack, stack.name, event) | details}


def _summary(call: UserCall, asked: Stack, stack_name: str, event: Event) -> Json:
    name, where = event.resource or stack_name, (asked.project_id, stack_name, event.stack_id)
    resource = call.stack_url(*where, "resources", name)
    return {
        "id": event.id,
        "event_time": moment(event.time),
        "resource_name": name,
        "logical_resource_id": name,
        "physical_resource_id": event.physical_id or "",
        "resource_status": f"{event.action}_{event.status}",
        "resource_status_reason": event.reason,
        "links": [
            link(f"{resource}/events/{event.id}"),
            link(resource, "resource"),
            link(call.stack_url(*where), "stack"),
        ],
    }
