"""Scaling a group by hand."""

from pydantic import BaseModel, ConfigDict, Field
from starlette.responses import Response

from stoker.api.calls import UserCall
from stoker.api.receipts import show_receipt
from stoker.api.routing import STACK, Routes
from stoker.api.wire import answer, bad_request
from stoker.model.records import Json
from stoker.service import scaling
from stoker.service.delegation import refuse_stronger_trust

routes = Routes()


class ScaleBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    group: str
    size: int
    remove: list[str] | None = Field(default=None, max_length=1000)


@routes.on("POST", STACK + "/scale", "stacks:update")
def scale(call: UserCall) -> Response:
    """`marker` is the event after which the resize can be followed."""
    service, stack, body = call.service, call.stack(), call.body(ScaleBody)
    refuse_stronger_trust(service, call.caller, stack)
    marker = scaling.last_event_id(service, stack)
    sent = scaling.scale(service, stack, body.group, body.size, body.remove or ())
    return answer({"signal": show_receipt(sent, body.group), "marker": marker}, 202)


@routes.on("GET", STACK + "/scale", "resource:show")
def show_group(call: UserCall) -> Json:
    if (path := call.query.text("group")) is None:
        raise bad_request('Name the group in the query, as "group".')
    return {"group": {"path": path, **vars(scaling.group_state(call.service, call.stack(), path))}}
