"""What changing, replacing or making a server costs."""

from collections import Counter
from collections.abc import Collection, Iterator

from stoker.cloud import sizes
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Json, Object
from stoker.resources.nova import server_disks as disks
from stoker.resources.nova import server_networks as networks
from stoker.resources.nova.server_changes import flavor_of, image_of
from stoker.resources.nova.server_view import ports_of


def of_update(recorded: Object, changed: Collection[str], wanted: Json) -> Iterator[Disruption]:
    resized = "flavor" in changed and wanted.get("flavor") != flavor_of(recorded.seen)
    new_image = "image" in changed and wanted.get("image") not in (None, image_of(recorded.seen))
    new_user_data = "user_data" in changed and wanted.get("user_data_update_policy") != "IGNORE"
    if resized or new_image or new_user_data:
        yield Disruption.REBOOT
    if "networks" in changed:
        yield from _of_rewiring(recorded, wanted)


def of_loss(recorded: Object, wanted: Json | None) -> Iterator[Disruption]:
    """A local disk is no place to keep data, so only volumes count as lost."""
    if wanted is not None:
        yield Disruption.REBOOT
        if not _keeps_addresses(recorded.properties, wanted):
            yield Disruption.NEW_ADDRESS
    if any(doomed_volumes(recorded, wanted)):
        yield Disruption.DATA_LOSS


def doomed_volumes(recorded: Object, wanted: Json | None) -> Iterator[str]:
    handed_on = disks.given_volumes(wanted or {})
    for volume in recorded.seen.get(disks.VOLUMES, ()):
        if volume.get("delete_on_termination") and volume["id"] not in handed_on:
            yield volume["id"]


def footprint(cloud: Cloud, properties: Json) -> Footprint:
    found = Counter({"compute/instances": 1, **sizes.of_flavor(cloud, properties.get("flavor"))})
    if properties.get("networks") is not UNKNOWN and networks.allocation(properties) == "auto":
        found["network/port"] = 1  # Nova makes it, so it is no part
    for disk in disks.disks(properties):
        if disk.keys() & {"image", "snapshot_id"}:
            size, kind = disk.get("volume_size"), disk.get("volume_type")
            found.update(sizes.of_volume(cloud, size, kind, snapshot=disk.get("snapshot_id")))
    return dict(found)


def _of_rewiring(recorded: Object, wanted: Json) -> Iterator[Disruption]:
    """Only an interface that goes, or whose floating address or tag changes, is felt."""
    attached, before = ports_of(recorded.seen), networks.interfaces(recorded.properties)
    entries = networks.interfaces(wanted)
    if networks.allocation(recorded.properties) == "auto":
        had: dict[str, Json] = {port: {} for port in attached}
        if wanted.get("networks") is not UNKNOWN and networks.allocation(wanted) == "auto":
            return
    else:
        had = {port: before[at] for at, port in networks.match(before, attached).items()}
    stays = {port: entries[at] for at, port in networks.match(entries, attached).items()}
    if had.keys() - stays.keys():
        yield Disruption.NETWORK
        if len(entries) > len(had.keys() & stays.keys()) or wanted.get("networks") is UNKNOWN:
            yield Disruption.NEW_ADDRESS
    for port in had.keys() & stays.keys():
        floating = had[port].get("floating_ip")
        if had[port].get("tag") != stays[port].get("tag"):
            yield Disruption.NETWORK
        if "fixed_ip" in had[port] and "fixed_ip" not in stays[port]:
            yield Disruption.NEW_ADDRESS  # if another resource asks for the old one
        if floating not in (None, stays[port].get("floating_ip")):
            yield Disruption.NEW_ADDRESS if "floating_ip" in stays[port] else Disruption.NETWORK


def _keeps_addresses(old: Json, new: Json) -> bool:
    """A successor gets ports of its own, so only given ports and pinned addresses carry over."""
    if networks.allocation(old):
        return networks.allocation(old) == "none"
    kept = {_pin(entry) for entry in networks.interfaces(new)} - {None, UNKNOWN}
    return all(_pin(entry) in kept for entry in networks.interfaces(old))


def _pin(entry: Json) -> object:
    return entry.get("port") or entry.get("fixed_ip")
