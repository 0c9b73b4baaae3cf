"""Cinder's conventions: microversions, errors, finding and listing."""

import re
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from stoker.sandbox.cloud import new_id, timestamp
from stoker.sandbox.nova.protocol import PRECISE_TIME, paged, unknown_marker
from stoker.sandbox.nova.protocol import single_action as single_action
from stoker.sandbox.paging import after_marker
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request

NEWEST = 71
ZONE = "nova"

_TITLES = {"volumes": "Volume", "snapshots": "Snapshot", "backups": "Backup"}


def negotiate(request: Request) -> dict[str, str]:
    named = re.search(r"volume\s+([^\s,]+)", request.headers.get("openstack-api-version", ""))
    asked = named[1].replace("latest", f"3.{NEWEST}") if named else "3.0"
    if not (parts := re.fullmatch(r"3\.(\d+)", asked)) or int(parts[1]) > NEWEST:
        bounds = f"Minimum is 3.0 and maximum is 3.{NEWEST}."
        raise ApiError(406, f"Version {asked} is not supported by the API. {bounds}")
    request.version = int(parts[1])
    return {"OpenStack-API-Version": f"volume {asked}", "Vary": "OpenStack-API-Version"}


def require_admin(request: Request, rule: str) -> None:
    if not request.caller.is_admin:
        raise ApiError(403, f"Policy doesn't allow volume_extension:{rule} to be performed.")


def now() -> str:
    return timestamp(pattern=PRECISE_TIME)


def new_record(request: Request, given: Record) -> Record:
    """What volumes, snapshots and backups all start with."""
    return {
        "id": new_id(),
        "name": given.get("name"),
        "description": given.get("description"),
        "metadata": given.get("metadata") or {},
        "project_id": request.caller.project_id,
        "user_id": request.caller.user_id,
        "status": "creating",
        "created_at": now(),
        "updated_at": None,
    }


def find(request: Request, kind: str, id: Any) -> Record:
    record = request.cloud[kind].get(str(id))
    if record and request.caller.owns(record):
        return record
    raise ApiError(404, f"{_TITLES[kind]} {id} could not be found.")


def owned(request: Request, kind: str) -> list[Record]:
    return request.cloud[kind].where("project_id", request.caller.project_id)


def listing(
    request: Request,
    kind: str,
    view: Callable[[Record], Record],
    status_of: Callable[[Record], str] = itemgetter("status"),
) -> Reply:
    everyone = request.caller.is_admin and request.flag("all_tenants")
    records = list(request.cloud[kind]) if everyone else owned(request, kind)
    filters = request.query.keys() & {"name", "volume_id"}
    found = (
        view(record)
        for record in after_marker(request, records[::-1], unknown_marker)
        if all(record.get(name) == request.param(name) for name in filters)
        and ("status" not in request.query or status_of(record) == request.param("status"))
    )
    return paged(request, kind, found)
