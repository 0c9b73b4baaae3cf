"""Creating, showing, updating and deleting servers."""

import re
import secrets
import time
from typing import Any

from stoker.sandbox.cloud import new_id
from stoker.sandbox.glance import visible_image
from stoker.sandbox.nova import disks, lifecycle, quotas, server_views, wiring
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.flavors import find_flavor
from stoker.sandbox.nova.keypairs import keypair_of
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.nova.server_groups import find_group
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

ZONE = "nova"
EDITABLE = {
    "name": Field(p.name),
    "description": Field(p.optional(p.text), since=19),
    "hostname": Field(p.name, since=90),
    "accessIPv4": Field(wiring.address),
    "accessIPv6": Field(wiring.address),
    "OS-DCF:diskConfig": Field(p.one_of("AUTO", "MANUAL")),
}
BOOT_OPTIONS = {
    "adminPass": Field(p.text),
    "metadata": Field(p.metadata),
    "personality": Field(p.list_of(p.anything), until=56),
    "trusted_image_certificates": Field(p.anything, since=63),
}


def _named_group(value: Any) -> str | None:
    return p.name(value.get("name")) if isinstance(value, dict) else "is not of type 'object'"


_CREATE = {
    **EDITABLE,
    **BOOT_OPTIONS,
    "name": Field(p.name, required=True),
    "imageRef": Field(lambda ref: None if ref == "" else p.identifier(ref)),
    "flavorRef": Field(lambda ref: p.name(str(ref)), required=True),
    "networks": Field(p.anything),
    "key_name": Field(p.name),
    "user_data": Field(p.user_data),
    "availability_zone": Field(p.name),
    "security_groups": Field(p.list_of(_named_group)),
    "config_drive": Field(p.boolean),
    "tags": Field(p.list_of(p.tag, 50), since=52),
    "min_count": Field(p.integer),
    "max_count": Field(p.integer),
    "block_device_mapping": Field(p.list_of(p.anything)),
    "block_device_mapping_v2": Field(p.list_of(p.anything)),
}

routes = Routes("/v2.1/servers")


def require_bootable(request: Request, image_id: str, flavor: Record, missing: str) -> None:
    image = visible_image(request.cloud, request.caller, image_id)
    if image is None:
        raise ApiError(400, missing)
    if image["status"] != "active":
        raise ApiError(400, f"Image {image_id} is not active.")
    if image["min_ram"] > flavor["ram"]:
        raise ApiError(400, "Flavor's memory is too small for requested image.")
    if 0 < flavor["disk"] < image["min_disk"]:
        message = "Flavor's disk is smaller than the minimum size specified in image metadata."
        raise ApiError(400, message)


def require_keypair(request: Request, name: str | None) -> None:
    if name and not keypair_of(request.cloud, request.caller.user_id, name):
        raise ApiError(400, "Invalid key_name provided.")


@routes.on("POST", "")
def create(request: Request) -> Reply:
    cloud, caller = request.cloud, request.caller
    networks = Field(p.anything, required=request.version >= 37)
    given = p.payload(request, "server", {**_CREATE, "networks": networks})
    _refuse_unsimulated(given)
    flavor = find_flavor(request, given["flavorRef"], 400)
    if given.get("imageRef"):
        require_bootable(request, given["imageRef"], flavor, "Can not find requested image")
    mappings = disks.volume_mappings(request, given)
    if any(map(disks.boots, mappings)):
        given = given | {"imageRef": ""}
    require_keypair(request, given.get("key_name"))
    if given.get("availability_zone", ZONE) != ZONE:
        raise ApiError(400, "The requested availability zone is not available")
    names = [group["name"] for group in given.get("security_groups", ())]
    groups = [wiring.security_group_id(cloud, caller, name, missing=400) for name in names]
    nics = wiring.requested_nics(request, given.get("networks", []))
    hints = _scheduler_hints(request)
    quotas.require_metadata_room(cloud, caller.project_id, given.get("metadata", {}))
    size = {"instances": 1, "cores": flavor["vcpus"], "ram": flavor["ram"]}
    quotas.require_room(cloud, caller.project_id, **size)

    server = cloud["servers"].put(_new_server(request, given, flavor, hints))
    disks.map_volumes(request, server["id"], mappings)
    id, doomed = server["id"], cloud.knobs.failing_builds > 0
    cloud.knobs.failing_builds -= doomed
    groups = [] if names == ["default"] else groups  # a network without port security allows it
    cloud.soon(lifecycle.finish_server_build, id, nics, groups, caller.is_admin, doomed)
    view = {
        "id": id,
        "links": p.links(request, "servers", id),
        "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
        "security_groups": given.get("security_groups") or [{"name": "default"}],
        "adminPass": given.get("adminPass") or secrets.token_hex(6),
    }
    return Reply({"server": view}, 202, {"Location": view["links"][0]["href"]}, [id])


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply({"server": server_views.detailed(request, lifecycle.find_server(request, id))})


@routes.on("PUT", "/{id}")
def update(request: Request, id: str) -> Reply:
    given = p.payload(request, "server", EDITABLE)
    lifecycle.find_server(request, id)
    lifecycle.change(request.cloud, id, **given)
    return show(request, id)


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    server = lifecycle.find_server(request, id)
    lifecycle.require_unlocked(request, server)
    if server["task_state"] != "deleting":
        lifecycle.change(request.cloud, id, task_state="deleting")
        request.cloud.soon(lifecycle.finish_server_delete, id)
    return Reply(status=204)


def _refuse_unsimulated(given: Record) -> None:
    if any(int(given.get(count, 1)) != 1 for count in ("min_count", "max_count")):
        raise ApiError(400, "The sandbox creates one server per request.")


def _scheduler_hints(request: Request) -> Record:
    hints = request.body.get(
        "os:scheduler_hints", request.body.get("OS-SCH-HNT:scheduler_hints", {})
    )
    if not isinstance(hints, dict):
        raise p.invalid("os:scheduler_hints", hints, f"{hints!r} is not of type 'object'")
    if "group" in hints:
        if problem := p.identifier(hints["group"]):
            raise p.invalid("group", hints["group"], f"{hints['group']!r} {problem}")
        group = find_group(request, hints["group"], 400)
        members = request.cloud["servers"].count("group_id", group["id"])
        if request.cloud.exceeds_quota(group["project_id"], "server_group_members", members + 1):
            raise ApiError(403, "Quota exceeded, too many servers in group")
    return hints


def _new_server(request: Request, given: Record, flavor: Record, hints: Record) -> Record:
    now, name = time.time(), given["name"]
    hostname = re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _.]", "-", name.lower()))[:63].strip("-")
    defaults = {
        "name": name,
        "description": name if request.version < 19 else None,
        "hostname": hostname,
        "accessIPv4": "",
        "accessIPv6": "",
        "OS-DCF:diskConfig": "MANUAL",
        "metadata": {},
        "key_name": None,
        "user_data": None,
    }
    return {
        **{key: given.get(key, default) for key, default in defaults.items()},
        **dict.fromkeys(("host", "launched", "fault", "locked_reason", "before_resize")),
        "id": new_id(),
        "project_id": request.caller.project_id,
        "user_id": request.caller.user_id,
        "image_id": given["imageRef"],
        "flavor": flavor,
        "tags": sorted(set(given.get("tags", ()))),
        "config_drive": "True" if p.is_true(given.get("config_drive")) else "",
        "zone": ZONE,
        "pinned_zone": given.get("availability_zone"),
        "group_id": hints.get("group"),
        "scheduler_hints": {k: v if isinstance(v, list) else [v] for k, v in hints.items()},
        "interfaces": {},
        "locked": False,
        "vm_state": "building",
        "task_state": "spawning",
        "created": now,
        "updated": now,
    }
