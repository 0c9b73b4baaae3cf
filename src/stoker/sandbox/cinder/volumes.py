"""Volumes: creating, showing, changing and deleting them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stoker.sandbox.cinder import protocol as c
from stoker.sandbox.cinder import quotas, states
from stoker.sandbox.cinder.volume_types import DEFAULT, find_type, is_shareable
from stoker.sandbox.glance import visible_image
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

LABELS = {
    "name": Field(p.optional(p.text)),
    "description": Field(p.optional(p.text)),
    "metadata": Field(p.optional(p.metadata)),
}
_SOURCES = {"snapshot_id": "snapshots", "source_volid": "volumes", "backup_id": "backups"}
_CREATE = {
    **LABELS,
    **dict.fromkeys(_SOURCES, Field(p.optional(p.identifier))),
    **dict.fromkeys(
        ("imageRef", "volume_type", "availability_zone", "consistencygroup_id", "group_id"),
        Field(p.optional(p.text)),
    ),
    "backup_id": Field(p.optional(p.identifier), since=47),
    "size": Field(p.optional(p.integer)),
}
_SHOWN = (
    *("id", "name", "description", "size", "user_id", "created_at", "updated_at"),
    *("snapshot_id", "source_volid", "multiattach"),
)

routes = Routes("/v3/volumes")


def add_volume(request: Request, given: Record) -> Record:
    cloud, project_id = request.cloud, request.caller.project_id
    if sum(bool(given.get(name)) for name in (*_SOURCES, "imageRef")) > 1:
        raise ApiError(400, "Invalid input received: May specify only one source.")
    if given.get("availability_zone") not in (None, c.ZONE):
        raise ApiError(400, f"Availability zone '{given['availability_zone']}' is invalid.")
    source = _source(request, given)
    size = int(given.get("size") or source.get("size", 0))
    if size < (least := max(source.get("size", 1), 1)):
        raise ApiError(400, f"Invalid input received: Volume size must be at least {least} GB.")
    named = given.get("volume_type") or source.get("volume_type_id") or DEFAULT
    kind = find_type(request, named, or_name=True)
    quotas.require_room(cloud, project_id, volumes=1, gigabytes=size)
    volume = c.new_record(request, given) | _typed(kind)
    volume |= {name: given.get(name) for name in ("snapshot_id", "source_volid")}
    volume |= {"size": size, "image": source.get("image"), "bootable": bool(source.get("image"))}
    return cloud["volumes"].put(volume | {"readonly": None})


def view(request: Request, volume: Record) -> Record:
    cloud, id = request.cloud, volume["id"]
    attachments = [
        {key: each[key] for key in ("server_id", "volume_id", "device", "attached_at")}
        | {"id": id, "attachment_id": each["id"], "host_name": None}
        for each in states.attachments_of(cloud, id)
        if each["state"] != "reserved"
    ]
    flags = {} if volume["readonly"] is None else {"readonly": str(volume["readonly"])}
    kind = cloud["volume_types"][volume["volume_type_id"]]
    shown = {key: volume[key] for key in _SHOWN} | {
        "status": states.status_of(cloud, volume),
        "attachments": attachments,
        "metadata": volume["metadata"] | flags,
        "availability_zone": c.ZONE,
        "volume_type": kind["name"],
        "bootable": str(volume["bootable"]).lower(),
        "encrypted": bool(kind["encryption"]),
        "replication_status": None,
        "consistencygroup_id": None,
        "os-vol-tenant-attr:tenant_id": volume["project_id"],
        "links": [{"rel": "self", "href": f"{cloud.url}/block-storage/v3/volumes/{id}"}],
    }
    if volume["image"]:
        shown["volume_image_metadata"] = volume["image"]
    return shown | ({"volume_type_id": kind["id"]} if request.version >= 63 else {})


@routes.on("GET", "")
def index(request: Request) -> Reply:
    return _listing(request, lambda it: {"id": it["id"], "name": it["name"]})


@routes.on("GET", "/detail")
def detailed(request: Request) -> Reply:
    return _listing(request, partial(view, request))


@routes.on("POST", "")
def create(request: Request) -> Reply:
    id = add_volume(request, p.payload(request, "volume", _CREATE))["id"]
    volume = states.begin(request.cloud, "volumes", id, "creating")
    return Reply({"volume": view(request, volume)}, 202, ids=[id])


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply({"volume": view(request, c.find(request, "volumes", id))})


@routes.on("PUT", "/{id}")
def update(request: Request, id: str) -> Reply:
    c.find(request, "volumes", id)
    given = p.payload(request, "volume", LABELS | {"metadata": Field(p.metadata)})
    states.change(request.cloud, "volumes", id, **given)
    return show(request, id)


@routes.on("PUT", "/{id}/metadata")
@routes.on("POST", "/{id}/metadata")
def set_metadata(request: Request, id: str) -> Reply:
    volume, given = c.find(request, "volumes", id), request.payload("metadata")
    if problem := p.metadata(given):
        raise p.invalid("metadata", given, problem)
    metadata = (volume["metadata"] if request.method == "POST" else {}) | given
    states.change(request.cloud, "volumes", id, metadata=metadata)
    return Reply({"metadata": metadata})


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    cloud = request.cloud
    states.require_status(cloud, c.find(request, "volumes", id), "available", "error")
    for snapshot in cloud["snapshots"].where("volume_id", id):
        if not request.flag("cascade"):
            raise ApiError(400, "Invalid volume: Volume must not have snapshots.")
        states.begin_delete(cloud, "snapshots", snapshot["id"])
    states.begin_delete(cloud, "volumes", id)
    return Reply(status=202)


@routes.on("POST", "/{id}/action")
def act(request: Request, id: str) -> Reply:
    name, given = c.single_action(request)
    if name not in _ACTIONS:
        raise ApiError(400, f"There is no such action: {name}")
    _ACTIONS[name](request, c.find(request, "volumes", id), given)
    return Reply(status=200 if name == "os-set_bootable" else 202)


def _listing(request: Request, shown: Callable[[Record], Record]) -> Reply:
    return c.listing(request, "volumes", shown, partial(states.status_of, request.cloud))


def _extend(request: Request, volume: Record, given: Any) -> None:
    given = p.checked(request, "os-extend", given, {"new_size": Field(p.integer, required=True)})
    attached = ["in-use"] if request.version >= 42 else []
    states.require_status(request.cloud, volume, "available", *attached)
    size, present = int(given["new_size"]), volume["size"]
    if size <= present:
        message = "New size for extend must be greater than current size."
        raise ApiError(400, f"{message} (current: {present}, extended: {size}).")
    quotas.require_room(request.cloud, volume["project_id"], gigabytes=size - present)
    states.begin(request.cloud, "volumes", volume["id"], "extending", size=size)


def _retype(request: Request, volume: Record, given: Any) -> None:
    schema = {"new_type": Field(p.name, required=True), "migration_policy": Field(p.anything)}
    named = p.checked(request, "os-retype", given, schema)["new_type"]
    kind = find_type(request, named, or_name=True)
    if kind["id"] == volume["volume_type_id"]:
        raise ApiError(400, "Invalid input received: New volume_type must be different.")
    attached = ["in-use"] if is_shareable(kind) == volume["multiattach"] else []
    states.require_status(request.cloud, volume, "available", *attached)
    states.begin(request.cloud, "volumes", volume["id"], "retyping", **_typed(kind))


def _set_flag(flag: str, request: Request, volume: Record, given: Any) -> None:
    given = p.checked(request, "action", given, {flag: Field(p.boolean, required=True)})
    if flag == "readonly":
        states.require_status(request.cloud, volume, "available")
    states.change(request.cloud, "volumes", volume["id"], **{flag: p.is_true(given[flag])})


def _typed(kind: Record) -> Record:
    return {"volume_type_id": kind["id"], "multiattach": is_shareable(kind)}


def _source(request: Request, given: Record) -> Record:
    """What a new volume takes from whatever fills it: a least size, a type, an image."""
    if id := given.get("imageRef"):
        image = visible_image(request.cloud, request.caller, id)
        if image is None or image["status"] != "active":
            raise ApiError(400, "Invalid image identifier or unable to access requested image.")
        return {"size": image["min_disk"], "image": {"image_id": id, "image_name": image["name"]}}
    for name, kind in _SOURCES.items():
        if given.get(name):
            source = c.find(request, kind, given[name])
            if source["status"] != "available":
                raise ApiError(400, f"Invalid input received: {name} must be available.")
            return source
    return {}


_ACTIONS: dict[str, Callable[[Request, Record, Any], None]] = {
    "os-extend": _extend,
    "os-retype": _retype,
    "os-update_readonly_flag": partial(_set_flag, "readonly"),
    "os-set_bootable": partial(_set_flag, "bootable"),
}
