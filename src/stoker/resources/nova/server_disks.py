"""What a server's block device mappings mean, in both of their spellings."""

from collections.abc import Iterator

from stoker.hot.unknown import is_known
from stoker.model.records import Json
from stoker.resources.nova.server_networks import conflict, listed

OLD, NEW = MAPPINGS = ("block_device_mapping", "block_device_mapping_v2")
VOLUMES = "os-extended-volumes:volumes_attached"  # in a server as Nova shows it
SOURCES = {"volume_id": "volume", "snapshot_id": "snapshot", "image": "image"}
NEEDED = {
    OLD: "volume_id or snapshot_id",
    NEW: "volume_id, snapshot_id, image, swap_size, ephemeral_size or ephemeral_format",
}
ROOT_DEVICES = ("vda", "/dev/vda")
PASSED_ON = (
    "device_name",
    "device_type",
    "disk_bus",
    "boot_index",
    "volume_size",
    "delete_on_termination",
    "volume_type",
)


def disks(properties: Json) -> list[Json]:
    """Every mapping in the newer spelling."""
    older = [
        mapping | {"boot_index": 0 if mapping["device_name"] in ROOT_DEVICES else -1}
        for mapping in listed(properties, OLD)
    ]
    return older + listed(properties, NEW)


def boots(mapping: Json) -> bool:
    return bool(mapping.keys() & SOURCES) and mapping.get("boot_index", 0) == 0


def given_volumes(properties: Json) -> dict[str, Json]:
    """The mappings of volumes that exist apart from the server, by volume id."""
    given = (mapping for mapping in disks(properties) if isinstance(mapping.get("volume_id"), str))
    return {mapping["volume_id"]: mapping for mapping in given}


def check_disks(properties: Json) -> Iterator[str]:
    if listed(properties, OLD) and listed(properties, NEW):
        yield conflict(*MAPPINGS)
    for name, kinds in NEEDED.items():
        for mapping in listed(properties, name):
            sources = [key for key in (*SOURCES, "swap_size") if key in mapping]
            sources += [key for key in mapping if key.startswith("ephemeral_")][:1]
            if not sources:
                yield f'Each of "{name}" needs {kinds}.'
            elif len(sources) > 1 and is_known([mapping[key] for key in sources]):
                yield conflict(*sources)
    roots = sum(map(boots, disks(properties))) + ("image" in properties)
    if is_known([properties.get(name) for name in (*MAPPINGS, "image")]):
        if not roots:
            yield "Neither image nor bootable volume is specified."
        elif roots > 1 and listed(properties, NEW):
            yield "There is more than one source to boot from. Give the others a boot_index of -1."


def boot_disks(properties: Json) -> Json:
    """The part of Nova's create request that says what the disks are."""
    mappings = [_wire(mapping) for mapping in disks(properties)]
    image = properties.get("image") if not any(map(boots, disks(properties))) else None
    if image and mappings:  # Nova wants the root disk among them
        root = {"source_type": "image", "destination_type": "local", "uuid": image}
        mappings.insert(0, root | {"boot_index": 0, "delete_on_termination": True})
    return {"imageRef": image or "", **({NEW: mappings} if mappings else {})}


def _wire(mapping: Json) -> Json:
    if source := next((key for key in SOURCES if key in mapping), None):
        disk = {"uuid": mapping[source], "source_type": SOURCES[source]}
        disk |= {"destination_type": "volume", "boot_index": 0, "delete_on_termination": False}
    else:
        disk = {"source_type": "blank", "destination_type": "local", "boot_index": -1}
        disk |= {
            "delete_on_termination": True,
            "guest_format": "swap" if "swap_size" in mapping else mapping.get("ephemeral_format"),
            "volume_size": mapping.get("swap_size", mapping.get("ephemeral_size")),
        }
    disk |= {key: mapping[key] for key in PASSED_ON if key in mapping}
    return {key: value for key, value in disk.items() if value is not None}
