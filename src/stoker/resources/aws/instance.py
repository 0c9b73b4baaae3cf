"""AWS::EC2::Instance."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, List, Map, Number, Schema, String
from stoker.model.steps import Steps
from stoker.resources.aws.declare import PAIR, as_map, refused
from stoker.resources.aws.twin import Twin
from stoker.resources.neutron.keys import entries
from stoker.resources.nova.server import Server
from stoker.resources.nova.server_disks import VOLUMES
from stoker.resources.nova.server_networks import conflict
from stoker.resources.nova.server_view import first_address
from stoker.resources.nova.volumes import attach_volume, detach_volume

DISKS, INTERFACES = "BlockDeviceMappings", "NetworkInterfaces"
GROUPS = ("SecurityGroups", "SecurityGroupIds")
NO_ADDRESS = "0.0.0.0"

EBS: Schema = {
    "SnapshotId": String("The snapshot to make it from.", custom="cinder.snapshot"),
    "VolumeSize": String("In GiB. By default, that of the snapshot."),
    "DeleteOnTermination": Boolean("Delete it together with the instance.", default=True),
    "Iops": refused(Number()),
    "VolumeType": refused(String()),
}
LAUNCH: Schema = {
    "ImageId": String("The image to boot from.", custom="glance.image"),
    "InstanceType": String("The flavor.", custom="nova.flavor"),
    "KeyName": String("The key pair that may log in.", custom="nova.keypair"),
    "UserData": String("A script to run at first boot."),
    "SecurityGroups": List("Security groups, by name or id.", unordered=True),
    "NovaSchedulerHints": List("Hints on where to place it. A key may repeat.", of=PAIR),
    DISKS: List(
        "Volumes to make from snapshots. The one on vda boots.",
        of=Map(
            of={
                "DeviceName": String("The device, such as vdb.", required=True),
                "Ebs": Map("The volume.", of=EBS),
                "NoDevice": refused(Map()),
                "VirtualName": refused(String()),
            }
        ),
    ),
    "KernelId": refused(String()),
    "RamDiskId": refused(String()),
}


def check_disks(properties: Json) -> Iterator[str]:
    for mapping in entries(properties.get(DISKS)):
        if (volume := mapping.get("Ebs")) is UNKNOWN:
            continue
        if not volume or "SnapshotId" not in volume:
            missing = "SnapshotId" if volume else "Ebs"
            yield f"{missing} is missing, this is required when specifying {DISKS}."
        elif is_known(size := volume.get("VolumeSize") or "1") and not size.isdecimal():
            yield f'VolumeSize "{size}" is not a whole number'


def _address(context: Context) -> str:
    return first_address(context) or NO_ADDRESS


class Instance(Twin):
    """A Nova server."""

    name = "AWS::EC2::Instance"
    native, service, name_limit = Server(), Server.service, Server.name_limit
    properties = {
        **LAUNCH,
        "ImageId": replace(LAUNCH["ImageId"], required=True),
        "InstanceType": replace(LAUNCH["InstanceType"], required=True, update=True),
        **dict.fromkeys(GROUPS, replace(LAUNCH["SecurityGroups"], lookup="neutron.security_group")),
        "AvailabilityZone": String("The zone to run in."),
        INTERFACES: List(
            "Its ports: each an id, or a map of NetworkInterfaceId and DeviceIndex.", update=True
        ),
        "SubnetId": String("A subnet to make a port on.", lookup="neutron.subnet", update=True),
        "Tags": List("They become the server's metadata.", of=PAIR, update=True, unordered=True),
        "Volumes": List(
            "Volumes to attach once it has booted.",
            default=[],
            of=Map(
                of={
                    "Device": String("The device to ask for, such as /dev/vdb.", required=True),
                    "VolumeId": String("The volume.", required=True, custom="cinder.volume"),
                }
            ),
        ),
        "DisableApiTermination": refused(String()),
        "Monitoring": refused(Boolean()),
        "PlacementGroupName": refused(String()),
        "PrivateIpAddress": refused(String()),
        "SourceDestCheck": refused(Boolean()),
        "Tenancy": refused(String(choices=("dedicated", "default"))),
    }
    attributes = {
        "AvailabilityZone": Attribute("string", "Its zone.", "OS-EXT-AZ:availability_zone"),
        **dict.fromkeys(
            ("PrivateDnsName", "PublicDnsName", "PrivateIp", "PublicIp"),
            Attribute("string", "Its first address.", _address, (INTERFACES, "SubnetId")),
        ),
    }
    names = {
        "ImageId": "image",
        "InstanceType": "flavor",
        "KeyName": "key_name",
        "AvailabilityZone": "availability_zone",
        "UserData": "user_data",
        "Tags": "metadata",
        "NovaSchedulerHints": "scheduler_hints",
        "SubnetId": "networks",
        INTERFACES: "networks",
        DISKS: "block_device_mapping",
    }

    def check(self, properties: Json) -> Iterator[str | Problem]:
        yield from check_disks(properties)
        if not (interfaces := properties.get(INTERFACES)) or interfaces is UNKNOWN:
            return
        if _ports(interfaces) is None:
            yield f"Each of {INTERFACES} must be an id, or have NetworkInterfaceId and DeviceIndex"
        if any(isinstance(properties.get(name), list) and properties[name] for name in GROUPS):
            yield conflict("/".join(GROUPS), INTERFACES)
        if "SubnetId" in properties:
            message = f"SubnetId has no effect beside {INTERFACES}."
            yield Problem(message, Place(path="SubnetId"), warning=True)

    def translate(self, properties: Json) -> Json:
        groups = [properties.get(name, []) for name in GROUPS]
        return super().translate(properties) | {
            "metadata": as_map(properties.get("Tags")),
            "scheduler_hints": _hints(properties.get("NovaSchedulerHints", [])),
            "security_groups": UNKNOWN if UNKNOWN in groups else [*groups[0], *groups[1]],
            "networks": _networks(properties),
            "block_device_mapping": _disks(properties.get(DISKS, [])),
        }

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        loose = _volumes(recorded.properties).keys() - _attached(recorded.seen)
        return [*super().detached(recorded, parts), *(["Volumes"] if loose else [])]

    def wants(self, properties: Json) -> Collection[str]:
        return [*super().wants(properties), *(f"volume/{it}" for it in _volumes(properties))]

    def holds(self, recorded: Object) -> Collection[str]:
        return {*super().holds(recorded), *self.wants(recorded.properties)}

    def settle(self, context: Context) -> Steps:
        yield from super().settle(context)
        yield from _attach(context, _volumes(context.properties))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from super().update(context, changed)
        yield from _attach(context, _volumes(context.properties))

    def release(self, context: Context, holding: str) -> Steps | None:
        kind, _, held = holding.partition("/")
        if kind == "volume" and not self.fault(context.seen):
            return detach_volume(context.cloud, context.id, held)
        return super().release(context, holding)

    def regain(self, context: Context, holding: str) -> Steps:
        kind, _, held = holding.partition("/")
        if kind == "volume":
            return _attach(context, {held: _volumes(context.object.properties)[held]})
        return super().regain(context, holding)

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if name == "show":
            return self.native.attribute(context, name, path)
        return super().attribute(context, name, path)


def _hints(pairs: Any) -> Any:
    if not is_known(pairs):
        return UNKNOWN
    values: dict[str, list[str]] = {}
    for pair in pairs:
        values.setdefault(pair["Key"], []).append(pair["Value"])
    return {key: each if len(each) > 1 else each[0] for key, each in values.items()}


def _ports(interfaces: list[Any]) -> list[Any] | None:
    """In the order of their devices; None if an entry is malformed."""
    placed = []
    for at, entry in enumerate(interfaces):
        match entry:
            case {"NetworkInterfaceId": port, "DeviceIndex": index} if str(index).isdecimal():
                placed.append((int(index), port))
            case {"NetworkInterfaceId": port, "DeviceIndex": index} if index is UNKNOWN:
                placed.append((at, port))
            case _ if isinstance(entry, str) or entry is UNKNOWN:
                placed.append((at, entry))
            case _:
                return None
    return [port for _, port in sorted(placed, key=lambda pair: pair[0])]


def _networks(properties: Json) -> Any:
    if (interfaces := properties.get(INTERFACES)) is UNKNOWN:
        return UNKNOWN
    if interfaces:
        return [{"port": port} for port in _ports(interfaces) or ()]
    return [{"subnet": properties["SubnetId"]}] if "SubnetId" in properties else []


def _disks(mappings: Any) -> Any:
    if not is_known(mappings):
        return UNKNOWN
    found = []
    for mapping in mappings:
        volume = mapping.get("Ebs", {})
        size = volume.get("VolumeSize", "")
        disk = {
            "device_name": mapping["DeviceName"],
            "snapshot_id": volume.get("SnapshotId"),
            "delete_on_termination": volume.get("DeleteOnTermination"),
        }
        found.append(disk | ({"volume_size": int(size)} if size.isdecimal() else {}))
    return found


def _volumes(properties: Json) -> dict[str, str]:
    """The device of each volume."""
    listed = entries(properties.get("Volumes"))
    return {each["VolumeId"]: each["Device"] for each in listed if is_known(each["VolumeId"])}


def _attached(seen: Json) -> set[str]:
    return {volume["id"] for volume in seen.get(VOLUMES, ())}


def _attach(context: Context, devices: Mapping[str, str]) -> Steps:
    for volume, device in devices.items():
        yield from attach_volume(context.cloud, context.id, volume, {"device": device})
