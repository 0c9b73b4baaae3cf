"""OS::Cinder::VolumeAttachment."""

from collections.abc import Collection, Mapping, Sequence

from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.schema import String
from stoker.model.steps import Steps, Wait
from stoker.model.types import Created, ResourceType
from stoker.resources import lookalikes
from stoker.resources.cinder.base import list_volumes
from stoker.resources.nova.settings import unique_name
from stoker.resources.nova.volumes import (
    attachment_to,
    detach_volume,
    read_attachment,
    read_volume,
    send_attach,
)


class AttachmentBase(ResourceType):
    """Any change makes a new attachment, so that the volume goes back if that one fails."""

    service = "block-storage"
    server_property: str
    volume_property: str
    device_property: str

    def normalize(self, properties: Json) -> Json:
        given = (name for name in properties if name != self.device_property or properties[name])
        return {name: properties[name] for name in given}

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        return changed

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        """A guest whose disk is pulled out is at least as badly off as after a reboot."""
        return [Disruption.REBOOT]

    def wants(self, properties: Json) -> Collection[str]:
        server, volume = properties.get(self.server_property), properties.get(self.volume_property)
        holdings = unique_name("volume", volume)
        if is_known(server):
            holdings += unique_name(f"attachment/{server}", volume)
            holdings += unique_name(f"device/{server}", properties.get(self.device_property))
        return holdings

    def holds(self, recorded: Object) -> Collection[str]:
        """Until the volume is known to be for one server only, others may share it."""
        holdings = set(super().holds(recorded))
        if recorded.seen.get("multiattach", True):
            holdings.discard(f"volume/{recorded.properties.get(self.volume_property)}")
        return holdings

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        return "attachment", recorded.properties.get(self.server_property), _volume_id(recorded)

    def known_as(self, recorded: Object) -> Collection[str | None]:
        volume = _volume_id(recorded)
        return volume, f"{recorded.properties.get(self.server_property)}:{volume}"

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        volume = read_volume(cloud, _volume_id(recorded))
        if volume is None:
            return None
        if seen := self._finished(volume, recorded):
            return seen
        server = recorded.properties.get(self.server_property, "")
        begun = read_attachment(cloud, server, volume["id"]) if server else None
        return _seen(volume, server, begun.get("device"), attached=False) if begun else None

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        volumes = list_volumes(cloud, set(map(_volume_id, recorded)))
        listed = ((item, volumes.get(_volume_id(item))) for item in recorded)
        found = ((item, volume and self._finished(volume, item)) for item, volume in listed)
        return {str(item.physical_id): seen for item, seen in found if seen}

    def before_create(self, context: Context) -> Json:
        return lookalikes.noted(context, self._alike(context))

    def find(self, context: Context) -> Sequence[str]:
        return lookalikes.newer(context, self._alike(context))

    def create(self, context: Context) -> Created:
        server, volume = self._ends(context.properties)
        device = context.properties.get(self.device_property)
        send_attach(context.cloud, server, volume, {"device": device})
        return Created(f"{server}:{volume}")

    def settle(self, context: Context) -> Steps:
        yield Wait("the volume to be attached", lambda seen: seen["attached"])

    def delete(self, context: Context) -> Steps:
        return detach_volume(context.cloud, *self._ends(context.object.properties))

    def reference(self, context: Context) -> str:
        return _volume_id(context.object)

    def _alike(self, context: Context) -> Sequence[str]:
        server, volume = self._ends(context.properties)
        return [f"{server}:{volume}"] if read_attachment(context.cloud, server, volume) else []

    def _ends(self, properties: Json) -> tuple[str, str]:
        return properties[self.server_property], properties[self.volume_property]

    def _finished(self, volume: Json, recorded: Object) -> Json | None:
        anyone = next((item["server_id"] for item in volume["attachments"]), "")
        server = recorded.properties.get(self.server_property, anyone)
        found = attachment_to(volume, server)
        return _seen(volume, server, found["device"], attached=True) if found else None


class VolumeAttachment(AttachmentBase):
    """Gives a volume to a server."""

    name = "OS::Cinder::VolumeAttachment"
    server_property, volume_property, device_property = "instance_uuid", "volume_id", "mountpoint"
    properties = {
        "instance_uuid": String("The server's id.", required=True, update=True),
        "volume_id": String("The volume.", required=True, custom="cinder.volume", update=True),
        "mountpoint": String(
            "The device to ask for, such as /dev/vdb. The hypervisor may pick another.", update=True
        ),
    }


def _volume_id(recorded: Object) -> str:
    """Servers can share a volume, so the id is SERVER:VOLUME. One from Heat has no server."""
    return str(recorded.physical_id).rpartition(":")[2]


def _seen(volume: Json, server: str, device: str | None, *, attached: bool) -> Json:
    return {
        "volume_id": volume["id"],
        "server_id": server,
        "device": device,
        "attached": attached,
        "multiattach": volume.get("multiattach", False),
    }
