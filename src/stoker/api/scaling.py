"""Scaling a group by hand, and the receipts of signals."""

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from stoker.api.calls import UserCall
from stoker.api.routing import STACK, Routes
from stoker.api.wire import answer, bad_request, moment
from stoker.model.records import Json, Signal
from stoker.service import scaling
from stoker.service.delegation import refuse_borrowed_rights
from stoker.store.queries import Page

routes = Routes()

SIGNALS_PER_PAGE = 1000


class ScaleBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    group: str
    size: int
    remove: list[str] | None = Field(default=None, max_length=1000)


@routes.on("POST", STACK + "/scale", "stacks:update")
def scale(call: UserCall) -> Response:
    """`marker` is the event after which the resize can be followed."""
    service, stack, body = call.service, call.stack(), call.body(ScaleBody)
    refuse_borrowed_rights(service, call.caller, stack)
    marker = scaling.last_event_id(service, stack)
    sent = scaling.scale(service, stack, body.group, body.size, body.remove or ())
    return answer({"signal": _show(sent, body.group), "marker": marker}, 202)


@routes.on("GET", STACK + "/scale", "resource:show")
def show_group(call: UserCall) -> Json:
    if (path := call.query.text("group")) is None:
        raise bad_request('Name the group in the query, as "group".')
    return {"group": {"path": path, **vars(scaling.group_state(call.service, call.stack(), path))}}


@routes.on("GET", STACK + "/signals", "events:index")
def index(call: UserCall) -> Json:
    asked = call.query.page({})
    limit = min(asked.limit or SIGNALS_PER_PAGE, SIGNALS_PER_PAGE)
    page = Page(limit=limit, marker=asked.marker, descending=asked.descending)
    found, marker = scaling.receipts(call.service, call.stack(or_deleted=True), page)
    return {"signals": [_show(*each) for each in found], "next_marker": marker}


@routes.on("GET", STACK + "/signals/{signal_id}", "events:show")
def show(call: UserCall) -> Json:
    stack = call.stack(or_deleted=True)
    return {"signal": _show(*scaling.receipt(call.service, stack, call.path["signal_id"]))}


def _show(signal: Signal, target: str) -> Json:
    """Never the body, which may hold what a guest printed."""
    return {
        "id": signal.id,
        "time": moment(signal.received_at),
        "kind": signal.kind,
        "target": target,
        "outcome": signal.outcome,
    }
