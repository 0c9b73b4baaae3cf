"""Snapshots of a stack."""

from pydantic import BaseModel, Field
from starlette.responses import Response

from stoker.api.calls import UserCall
from stoker.api.routing import STACK, Routes
from stoker.api.wire import answer, moment
from stoker.model.records import Json, Snapshot, Stack
from stoker.service import snapshots

routes = Routes()

SNAPSHOTS = STACK + "/snapshots"
SNAPSHOT = SNAPSHOTS + "/{snapshot_id}"


class SnapshotBody(BaseModel):
    name: str | None = Field(default=None, max_length=255)


@routes.on("POST", SNAPSHOTS, "stacks:snapshot")
def take(call: UserCall) -> Json:
    stack = call.stack()
    return _show(
        call, snapshots.take(call.service, call.caller, stack, call.body(SnapshotBody).name)
    )


@routes.on("GET", SNAPSHOTS, "stacks:list_snapshots")
def index(call: UserCall) -> Json:
    return {"snapshots": [_show(call, it) for it in snapshots.listed(call.service, call.stack())]}


@routes.on("GET", SNAPSHOT, "stacks:show_snapshot")
def show(call: UserCall) -> Json:
    return {"snapshot": _show(call, _named(call)[1])}


@routes.on("DELETE", SNAPSHOT, "stacks:delete_snapshot")
def delete(call: UserCall) -> Response:
    snapshots.delete(call.service, *_named(call))
    return Response(status_code=204)


@routes.on("POST", SNAPSHOT + "/restore", "stacks:restore_snapshot")
def restore(call: UserCall) -> Response:
    snapshots.restore(call.service, call.caller, *_named(call))
    return answer({}, 202)


def _named(call: UserCall) -> tuple[Stack, Snapshot]:
    stack = call.stack()
    return stack, snapshots.find(call.service, stack, call.path["snapshot_id"])


def _show(call: UserCall, snapshot: Snapshot) -> Json:
    return {
        "id": snapshot.id,
        "name": snapshot.name,
        "action": "CREATE",
        "status": snapshot.status,
        "status_reason": snapshot.reason or None,
        "data": (snapshot.data or None) if call.may_see_secrets else None,
        "creation_time": moment(snapshot.created_at),
    }
