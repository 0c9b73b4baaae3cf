"""Copies of a volume: snapshots, which tie it down, and backups, which outlive it."""

from functools import partial

from stoker.sandbox.cinder import protocol as c
from stoker.sandbox.cinder import quotas, states, volumes
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

_COPY = {
    **volumes.LABELS,
    "volume_id": Field(p.identifier, required=True),
    "force": Field(p.optional(p.boolean)),
}
_BACKUP = _COPY | {"container": Field(p.optional(p.text)), "incremental": Field(p.boolean)}
_PRIVATE = ("project_id", "image", "volume_type_id")

routes = Routes("/v3")


def add_snapshot(request: Request, volume: Record, given: Record) -> Record:
    quotas.require_room(request.cloud, volume["project_id"], snapshots=1, gigabytes=volume["size"])
    return _add(request, "snapshots", volume, given, volume_type_id=volume["volume_type_id"])


def view(copy: Record) -> Record:
    return {key: value for key, value in copy.items() if key not in _PRIVATE}


@routes.on("POST", "/snapshots")
def create_snapshot(request: Request) -> Reply:
    given = p.payload(request, "snapshot", _COPY)
    volume = _original(request, given, may_be_attached=request.version >= 66)
    snapshot = add_snapshot(request, volume, given)
    return Reply({"snapshot": view(snapshot)}, 202, ids=[snapshot["id"]])


@routes.on("POST", "/backups")
def create_backup(request: Request) -> Reply:
    given = p.payload(request, "backup", _BACKUP)
    volume = _original(request, given, may_be_attached=False)
    room = {"backups": 1, "backup_gigabytes": volume["size"]}
    quotas.require_room(request.cloud, volume["project_id"], **room)
    id = _add(request, "backups", volume, given, fail_reason=None, is_incremental=False)["id"]
    states.begin(request.cloud, "volumes", volume["id"], "backing-up")
    return Reply({"backup": {"id": id, "name": given.get("name")}}, 202, ids=[id])


@routes.on("POST", "/backups/{id}/restore")
def restore(request: Request, id: str) -> Reply:
    cloud, backup = request.cloud, _available(request, "backups", id)
    schema = dict.fromkeys(("volume_id", "name"), Field(p.optional(p.text)))
    given = p.payload(request, "restore", schema)
    if given.get("volume_id"):
        volume = c.find(request, "volumes", given["volume_id"])
        states.require_status(cloud, volume, "available")
    else:
        volume = volumes.add_volume(request, {"name": given.get("name"), "size": backup["size"]})
    if volume["size"] < backup["size"]:
        message = f"volume size {volume['size']} is too small to restore backup"
        raise ApiError(400, f"Invalid volume: {message} of size {backup['size']}.")
    contents = {"image": backup["image"], "bootable": bool(backup["image"])}
    states.begin(cloud, "volumes", volume["id"], "restoring-backup", **contents)
    states.begin(cloud, "backups", id, "restoring")
    ends = {"backup_id": id, "volume_id": volume["id"], "volume_name": volume["name"]}
    return Reply({"restore": ends}, 202, ids=[volume["id"]])


def _index(kind: str, request: Request) -> Reply:
    return c.listing(request, kind, view)


def _show(kind: str, request: Request, id: str) -> Reply:
    return Reply({kind.removesuffix("s"): view(c.find(request, kind, id))})


def _delete(kind: str, request: Request, id: str) -> Reply:
    states.begin_delete(request.cloud, kind, _available(request, kind, id)["id"])
    return Reply(status=202)


for _kind in ("snapshots", "backups"):
    routes.on("GET", f"/{_kind}")(partial(_index, _kind))
    routes.on("GET", f"/{_kind}/detail")(partial(_index, _kind))
    routes.on("GET", f"/{_kind}/{{id}}")(partial(_show, _kind))
    routes.on("DELETE", f"/{_kind}/{{id}}")(partial(_delete, _kind))


def _original(request: Request, given: Record, *, may_be_attached: bool) -> Record:
    volume = c.find(request, "volumes", given["volume_id"])
    attached = ["in-use"] if may_be_attached or p.is_true(given.get("force")) else []
    states.require_status(request.cloud, volume, "available", *attached)
    return volume


def _add(request: Request, kind: str, volume: Record, given: Record, **more: object) -> Record:
    contents = {"volume_id": volume["id"], "size": volume["size"], "image": volume["image"]}
    copy = request.cloud[kind].put(c.new_record(request, given) | contents | more)
    return states.begin(request.cloud, kind, copy["id"], "creating")


def _available(request: Request, kind: str, id: str) -> Record:
    copy, noun = c.find(request, kind, id), kind.removesuffix("s")
    if copy["status"] != "available":
        raise ApiError(400, f"Invalid {noun}: {noun.title()} status must be available or error")
    return copy
