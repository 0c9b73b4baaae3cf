"""The receipts of signals."""

from stoker.api.calls import UserCall
from stoker.api.routing import STACK, Routes
from stoker.api.wire import moment
from stoker.model.records import Json, Signal
from stoker.service import receipts
from stoker.store.queries import Page

routes = Routes()

SIGNALS_PER_PAGE = 1000


@routes.on("GET", STACK + "/signals", "events:index")
def index(call: UserCall) -> Json:
    asked = call.query.page({})
    limit = min(asked.limit or SIGNALS_PER_PAGE, SIGNALS_PER_PAGE)
    page = Page(limit=limit, marker=asked.marker, descending=asked.descending)
    found, marker = receipts.receipts(call.service, call.stack(or_deleted=True), page)
    return {"signals": [show_receipt(*each) for each in found], "next_marker": marker}


@routes.on("GET", STACK + "/signals/{signal_id}", "events:show")
def show(call: UserCall) -> Json:
    stack = call.stack(or_deleted=True)
    return {"signal": show_receipt(*receipts.receipt(call.service, stack, call.path["signal_id"]))}


def show_receipt(signal: Signal, target: str) -> Json:
    """Never the body, which may hold what a guest printed."""
    return {
        "id": signal.id,
        "time": moment(signal.received_at),
        "kind": signal.kind,
        "target": target,
        "outcome": signal.outcome,
    }
