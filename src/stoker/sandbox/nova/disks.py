"""What Nova asks of Cinder at a server's creation, and for an image of a server on volumes."""

import json
from itertools import product
from string import ascii_lowercase

from stoker.sandbox.cinder import copies, states, volumes
from stoker.sandbox.cinder.protocol import find
from stoker.sandbox.cloud import Cloud
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Request

_SOURCES = {"image": "imageRef", "snapshot": "snapshot_id", "blank": None}
_DEVICES = [
    f"/dev/vd{first}{last}"
    for first, last in product(("", *ascii_lowercase), ascii_lowercase)
    if first or last != "a"
]


def attachments(cloud: Cloud, server_id: str) -> list[Record]:
    return cloud["volume_attachments"].where("server_id", server_id)


def volume_mappings(request: Request, given: Record) -> list[Record]:
    """The mappings to volumes that a create asks for, or else that its image does."""
    if given.get("block_device_mapping"):
        raise ApiError(400, "The sandbox takes only block_device_mapping_v2.")
    mappings = given.get("block_device_mapping_v2", [])
    if not all(isinstance(each, dict) and "source_type" in each for each in mappings):
        raise _invalid("each mapping needs a source_type.")
    wanted = [each for each in mappings if each.get("destination_type") == "volume"]
    if image := request.cloud["images"].get(given.get("imageRef")):
        kept = json.loads(image.get("block_device_mapping", "[]"))
        if not any(map(boots, wanted)):
            wanted += [each | {"uuid": each["snapshot_id"]} for each in kept]
    if sum(map(boots, wanted)) > 1 or not (given.get("imageRef") or any(map(boots, wanted))):
        if not mappings:
            raise ApiError(400, "Missing imageRef attribute")
        raise _invalid(
            "Boot sequence for the instance and image/block device mapping is not valid."
        )
    return wanted


def boots(mapping: Record) -> bool:
    return str(mapping.get("boot_index")) == "0"


def map_volumes(request: Request, server_id: str, mappings: list[Record]) -> None:
    """Reserves the volumes, which are attached when the build ends."""
    for mapping in sorted(mappings, key=lambda each: not each.get("device_name")):
        try:
            volume = _volume_for(request, mapping)
        except ApiError as error:
            raise _invalid(error.message) from error
        if boots(mapping) and not volume["bootable"]:
            raise ApiError(400, f"Block Device {volume['id']} is not bootable.")
        named = (mapping.get("device_name") or "").removeprefix("/dev/")
        device = "/dev/vda" if boots(mapping) else named and f"/dev/{named}"
        reserve(request, server_id, volume, mapping | {"device": device}, root=boots(mapping))


def reserve(request: Request, server_id: str, volume: Record, given: Record, root: bool) -> Record:
    if volume["multiattach"] and request.version < 60:
        raise ApiError(
            400, "Multiattach volumes are only supported starting with compute API 2.60."
        )
    taken = {each["device"] for each in attachments(request.cloud, server_id)}
    details = {
        "device": given.get("device") or next(name for name in _DEVICES if name not in taken),
        "delete_on_termination": p.is_true(given.get("delete_on_termination")),
        "tag": given.get("tag"),
        "root": root,
    }
    attachment = states.reserve(request.cloud, volume, server_id, details)
    if details["device"] in taken:
        raise ApiError(409, f"The supplied device path ({details['device']}) is in use.")
    return attachment


def image_properties(request: Request, server: Record) -> Record:
    """The image of a server that boots from a volume only points at snapshots of its volumes."""
    if server["image_id"]:
        return {}
    mappings = []
    for attachment in attachments(request.cloud, server["id"]):
        volume = request.cloud["volumes"][attachment["volume_id"]]
        snapshot = copies.add_snapshot(request, volume, {"name": f"snapshot for {server['name']}"})
        mapping = {
            "source_type": "snapshot",
            "destination_type": "volume",
            "snapshot_id": snapshot["id"],
            "volume_size": volume["size"],
            "boot_index": 0 if attachment["root"] else None,
            "device_name": attachment["device"],
            "delete_on_termination": attachment["delete_on_termination"],
        }
        mappings.append(mapping)
    return {"block_device_mapping": json.dumps(mappings), "bdm_v2": "True"}


def _volume_for(request: Request, mapping: Record) -> Record:
    if (source := mapping["source_type"]) == "volume":
        return find(request, "volumes", mapping.get("uuid"))
    size = mapping.get("volume_size")
    if source not in _SOURCES or (source != "snapshot" and p.integer(size)):
        raise ApiError(400, f"A volume that is made from {source} needs a size.")
    given = {"name": "", "size": size, "volume_type": mapping.get("volume_type")}
    if field := _SOURCES[source]:
        given[field] = mapping.get("uuid")
    id = volumes.add_volume(request, given)["id"]
    return states.change(request.cloud, "volumes", id, status="available")


def _invalid(reason: str) -> ApiError:
    return ApiError(400, f"Block Device Mapping is Invalid: {reason}")
