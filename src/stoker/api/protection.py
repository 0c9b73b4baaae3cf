"""Protecting resources, and lifting that. Each route answers with the stack's protections."""

from pydantic import BaseModel, ConfigDict

from stoker.api.calls import UserCall
from stoker.api.routing import STACK, Routes
from stoker.api.wire import bad_request, moment
from stoker.model.records import Json, Stack
from stoker.service import protection

routes = Routes()

PROTECTIONS = STACK + "/protections"


class ProtectionBody(BaseModel):
    """A misspelt key is refused, as it would otherwise mean the whole stack."""

    model_config = ConfigDict(strict=True, extra="forbid")

    resource: str | None = None


@routes.on("GET", PROTECTIONS, "resource:index")
def index(call: UserCall) -> Json:
    return _all(call, call.stack())


@routes.on("POST", PROTECTIONS, "stacks:update")
def protect(call: UserCall) -> Json:
    stack = call.stack()
    changed = protection.protect(call.service, call.caller, stack, _named(call))
    return _all(call, stack) | {"changed": changed}


@routes.on("DELETE", PROTECTIONS, "stacks:delete")
def unprotect(call: UserCall) -> Json:
    stack = call.stack()
    changed = protection.unprotect(call.service, stack, _named(call))
    return _all(call, stack) | {"changed": changed}


def _named(call: UserCall) -> str | None:
    """In the body or the query; none for the whole stack."""
    query, given = call.query.params, call.body(ProtectionBody).resource
    if query.keys() - {"resource"}:
        raise bad_request('The only query parameter is "resource".')
    return query.get("resource") if given is None else given


def _all(call: UserCall, stack: Stack) -> Json:
    shown = [
        {
            "resource": each.path or None,
            "type": each.type,
            "author": each.protection.author,
            "time": moment(each.protection.created_at),
        }
        for each in protection.listed(call.service, stack)
    ]
    return {"protections": shown}
