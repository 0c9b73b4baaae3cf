"""AWS::EC2::Volume and its attachment."""

from collections.abc import Iterator

from stoker.hot.constraints import AllowedPattern, Range
from stoker.model.records import Json
from stoker.model.schema import Integer, List, String
from stoker.resources.aws.declare import PAIR, as_map
from stoker.resources.aws.twin import Twin
from stoker.resources.cinder import volume
from stoker.resources.cinder.attachment import AttachmentBase


class Volume(Twin):
    """A Cinder volume. None of its properties can change."""

    name = "AWS::EC2::Volume"
    native, service = volume.Volume(), "block-storage"
    keeps_data = snapshots_on_delete = True
    names = {
        "AvailabilityZone": "availability_zone",
        "Size": "size",
        "SnapshotId": "backup_id",
        "Tags": "metadata",
    }
    properties = {
        "AvailabilityZone": String("The zone to keep it in.", required=True, immutable=True),
        "Size": Integer("In GiB.", immutable=True, constraints=[Range(min=1)]),
        "SnapshotId": String("A backup to fill it from.", custom="cinder.backup", immutable=True),
        "Tags": List("They become its metadata.", of=PAIR, immutable=True, unordered=True),
    }

    def check(self, properties: Json) -> Iterator[str]:
        if not properties.keys() & {"Size", "SnapshotId"}:
            yield 'Give "Size" or "SnapshotId".'

    def translate(self, properties: Json) -> Json:
        return super().translate(properties) | {"metadata": as_map(properties.get("Tags"))}


class VolumeAttachment(AttachmentBase):
    """Gives a volume to a server. None of its properties can change."""

    name = "AWS::EC2::VolumeAttachment"
    server_property, volume_property, device_property = "InstanceId", "VolumeId", "Device"
    properties = {
        "InstanceId": String("The server.", required=True, custom="nova.server", immutable=True),
        "VolumeId": String("The volume.", required=True, custom="cinder.volume", immutable=True),
        "Device": String(
            "The device to ask for. The hypervisor may pick another.",
            required=True,
            immutable=True,
            constraints=[AllowedPattern("/dev/vd[b-z]")],
        ),
    }
