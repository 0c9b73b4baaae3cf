"""Attaching volumes to a server that exists, and detaching them."""

import re
from typing import Any

from stoker.sandbox.cinder import states
from stoker.sandbox.cinder.protocol import find
from stoker.sandbox.cloud import forget
from stoker.sandbox.nova import disks
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.lifecycle import find_server, require_state
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

_ATTACHABLE = ("active", "paused", "stopped", "resized")
_DEVICE = r"(^/dev/x{0,1}[a-z]{0,1}d{0,1})([a-z]+)[0-9]*$"


def _device(value: Any) -> str | None:
    return p.text(value) or (None if re.match(_DEVICE, value) else f"does not match '{_DEVICE}'")


_ATTACH = {
    "volumeId": Field(p.identifier, required=True),
    "device": Field(p.optional(_device)),
    "tag": Field(p.tag, since=49),
    "delete_on_termination": Field(p.boolean, since=79),
}

routes = Routes("/v2.1/servers/{id}/os-volume_attachments")


@routes.on("GET", "")
def index(request: Request, id: str) -> Reply:
    found = disks.attachments(request.cloud, find_server(request, id)["id"])
    return Reply({"volumeAttachments": [_view(request, each) for each in found]})


@routes.on("GET", "/{id}")
def show(request: Request, id: str, volume_id: str) -> Reply:
    return Reply({"volumeAttachment": _view(request, _attached(request, id, volume_id))})


@routes.on("POST", "")
def attach(request: Request, id: str) -> Reply:
    given = p.payload(request, "volumeAttachment", _ATTACH)
    require_state(request, find_server(request, id), "attach_volume", _ATTACHABLE)
    volume = find(request, "volumes", given["volumeId"])
    attachment = disks.reserve(request, id, volume, given, root=False)
    request.cloud.soon(states.finish_volume_attach, attachment["id"])
    if request.version >= 101:
        return Reply(status=202, ids=[volume["id"]])
    shown = _view(request, attachment) | {"id": volume["id"]}
    return Reply({"volumeAttachment": shown}, ids=[volume["id"]])


@routes.on("PUT", "/{id}")
def update(request: Request, id: str, volume_id: str) -> Reply:
    given = p.payload(request, "volumeAttachment", _ATTACH)
    attachment = _attached(request, id, volume_id)
    if given["volumeId"] != volume_id or request.version < 85:
        raise ApiError(403, "Only Cinder may swap a server's volume.")
    if "delete_on_termination" in given:
        doomed = {"delete_on_termination": p.is_true(given["delete_on_termination"])}
        request.cloud["volume_attachments"].update(attachment["id"], doomed)
    return Reply(status=202)


@routes.on("DELETE", "/{id}")
def detach(request: Request, id: str, volume_id: str) -> Reply:
    cloud, attachment = request.cloud, _attached(request, id, volume_id)
    if attachment["root"]:
        raise ApiError(400, "Cannot detach a root device volume")
    require_state(request, find_server(request, id), "detach_volume", _ATTACHABLE)
    states.require_status(cloud, cloud["volumes"][volume_id], "in-use")
    cloud["volume_attachments"].update(attachment["id"], {"state": "detaching"})
    cloud.soon(forget, "volume_attachments", attachment["id"])
    return Reply(status=202)


def _attached(request: Request, id: str, volume_id: str) -> Record:
    for attachment in disks.attachments(request.cloud, find_server(request, id)["id"]):
        if attachment["volume_id"] == volume_id:
            return attachment
    raise ApiError(404, f"Instance {id} is not attached to volume {volume_id}")


def _view(request: Request, attachment: Record) -> Record:
    fields = [
        (1, "volumeId", attachment["volume_id"]),
        (1, "serverId", attachment["server_id"]),
        (1, "device", attachment["device"]),
        (70, "tag", attachment["tag"]),
        (79, "delete_on_termination", attachment["delete_on_termination"]),
        (89, "attachment_id", attachment["id"]),
    ]
    view = {key: value for since, key, value in fields if request.version >= since}
    return view | ({"id": attachment["volume_id"]} if request.version < 89 else {})
