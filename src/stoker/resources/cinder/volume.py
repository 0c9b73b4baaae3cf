"""OS::Cinder::Volume."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stoker.cloud import sizes
from stoker.cloud.api import segment
from stoker.cloud.errors import Refused
from stoker.hot.constraints import Range
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Action, Json, Object
from stoker.model.schema import Attribute, Boolean, Integer, Map, String
from stoker.model.steps import Failure, Note, Remember, Steps
from stoker.model.types import Created
from stoker.resources import lengths
from stoker.resources.cinder.base import VolumeBase
from stoker.resources.nova.calls import server_url
from stoker.resources.nova.settings import strayed, stringified
from stoker.resources.nova.volumes import attach_volume, detach_volume

SOURCES = ("image", "source_volid", "snapshot_id")
CINDERS_OWN_METADATA = ("readonly", "attached_mode", "src_backup_id")


def _text(description: str, field: str, *follows: str) -> Attribute:
    """Heat gives these as Python would print them, and templates rely on it."""
    return Attribute("string", description, lambda context: str(context.seen.get(field)), follows)


class Volume(VolumeBase):
    """A disk that lives apart from any server."""

    name = "OS::Cinder::Volume"
    properties = {
        "name": String("Its name. By default one is generated.", update=True),
        "description": String("What it is for.", update=True),
        "size": Integer("In GiB. It can only grow.", constraints=[Range(min=1)], update=True),
        "availability_zone": String("The zone to keep it in."),
        "volume_type": String("Its type.", custom="cinder.vtype", update=True),
        "metadata": Map("Keys and values to keep with it.", default={}, update=True),
        "image": String("An image to fill it from.", custom="glance.image", field="imageRef"),
        "imageRef": String(
            "The older name of image.", lookup="glance.image", alias_of="image", hidden=True
        ),
        "snapshot_id": String("A snapshot to fill it from.", custom="cinder.snapshot"),
        "source_volid": String("A volume to copy.", custom="cinder.volume"),
        "backup_id": String(
            "A backup to fill it from. Changing it overwrites the volume's data.",
            custom="cinder.backup",
            update=True,
        ),
        "scheduler_hints": Map("Hints on where to place it.", field=""),
        "read_only": Boolean("Whether servers may only read it.", update=True, field=""),
        "multiattach": Boolean(
            "It has no effect.",
            default=False,
            hidden=True,
            deprecated="Use a volume type that allows it.",
            field="",
        ),
    }
    attributes = {
        "display_name": Attribute("string", "Its name.", read="name", follows=["name"]),
        "display_description": Attribute(
            "string", "Its description.", read="description", follows=["description"]
        ),
        "size": _text("Its size, in GiB.", "size"),
        "availability_zone": _text("Its zone.", "availability_zone"),
        "volume_type": _text("The name of its type.", "volume_type"),
        "snapshot_id": _text("The snapshot that it was made from.", "snapshot_id"),
        "source_volid": _text("The volume that it was copied from.", "source_volid"),
        "status": _text("Its status.", "status"),
        "created_at": _text("When it was made.", "created_at"),
        "bootable": _text("Whether a server can boot from it.", "bootable", "backup_id"),
        "encrypted": _text("Whether it is encrypted.", "encrypted", "volume_type"),
        "multiattach": _text("Whether servers can share it.", "multiattach", "volume_type"),
        "attachments": _text("Its attachments, as text.", "attachments"),
        "attachments_list": Attribute("list", "Its attachments.", read="attachments"),
        "metadata": Attribute(
            "string", "Its metadata, as JSON.", lambda context: json.dumps(context.seen["metadata"])
        ),
        "metadata_values": Attribute("map", "Its metadata.", read="metadata", follows=["metadata"]),
    }

    def check(self, properties: Json) -> Iterator[str]:
        yield from lengths.check_texts(properties, "Cinder", "name", "description")
        yield from lengths.check_metadata(properties.get("metadata"), "Cinder", "-_:./")
        sources = [name for name in SOURCES if name in properties]
        if "backup_id" in properties:
            return
        if len(sources) > 1 and is_known([properties[name] for name in sources]):
            yield f"A volume can be filled from only one of {', '.join(sources)}."
        elif "size" not in properties and not set(sources) - {"image"}:
            yield 'Give "size", or one of "backup_id", "source_volid" and "snapshot_id".'

    def normalize(self, properties: Json) -> Json:
        given = {name: value for name, value in properties.items() if value != ""}
        given.pop("multiattach", None)
        if given.get("scheduler_hints") == {}:
            del given["scheduler_hints"]
        return stringified(given, "metadata")

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        restores = "backup_id" in changed and "backup_id" in wanted
        found = [Disruption.DATA_LOSS] if restores else []
        # Cinder makes these changes only to a volume that no server has.
        pulled = (restores or "read_only" in changed) and recorded.seen.get("attachments")
        return [*found, Disruption.REBOOT] if pulled else found

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        return sizes.of_volume(
            cloud,
            properties.get("size"),
            properties.get("volume_type"),
            backup=properties.get("backup_id"),
            snapshot=properties.get("snapshot_id"),
            volume=properties.get("source_volid"),
        )

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen, wanted = recorded.seen, {"name": recorded.name} | recorded.properties
        present = {"name": seen["name"], "description": seen["description"]}
        present["metadata"] = _users_metadata(seen, wanted)
        if "size" in wanted:
            present["size"] = seen["size"]
        if "read_only" in wanted:
            present["read_only"] = _is_read_only(seen)
        if "volume_type" in wanted and "volume_type_id" in seen:
            present["volume_type"] = seen["volume_type_id"]
        return strayed(wanted, present)

    def create(self, context: Context) -> Created:
        wanted = context.properties
        if "backup_id" in wanted:
            wanted = {name: value for name, value in wanted.items() if name not in SOURCES}
        body = {self.key: self.body(context.object, wanted) | self.marking(context)}
        if "scheduler_hints" in wanted:
            body["OS-SCH-HNT:scheduler_hints"] = wanted["scheduler_hints"]
        seen = self.api(context).post(self.path, body)[self.key]
        return Created(seen["id"], seen)

    def settle(self, context: Context) -> Steps:
        yield from self.until_ready(context)
        if context.seen["status"] not in ("available", "in-use"):
            raise self.failure(context, f"Went to status {context.seen['status']}")
        self._relabel(context, self.properties)
        self._set_access(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        wanted = context.properties
        yield from self.until_ready(context)
        if "size" in changed and "size" in wanted:
            yield from self._extend(context)
        if "volume_type" in changed and "volume_type" in wanted:
            yield from self._retype(context)
        restore = "backup_id" in changed and "backup_id" in wanted
        restore = restore and context.data.get("restored") != _restoration(context)
        # Going back from a restore that never began must not put an older backup over live data.
        moved = wanted.get("backup_id") != context.object.properties.get("backup_id")
        restore = restore and (moved or bool(context.data.get("overwritten")))
        flip = "read_only" in changed and _is_read_only(context.seen) != _wants_read_only(context)
        if restore or flip:
            yield from self._while_detached(context, restore=restore)
        yield from self._reattach(context)
        self._relabel(context, self.properties if restore else changed)
        yield Remember({"overwritten": False})

    def restored(self, properties: Json, data: Json) -> Json:
        return properties | {"backup_id": data["backup_id"]}

    def _act(self, context: Context, action: str, arguments: Json) -> None:
        self.api(context).post(f"{self.url(context.object)}/action", {action: arguments})

    def _relabel(self, context: Context, changed: Collection[str]) -> None:
        seen, wanted = context.seen, {"name": context.object.name} | context.properties
        labels = {name: wanted.get(name) for name in ("name", "description") if name in changed}
        if fields := strayed(seen, labels):
            self.send_update(context, fields)
        if "metadata" in changed and _users_metadata(seen, wanted) != wanted["metadata"]:
            url = f"{self.url(context.object)}/metadata"
            self.api(context).put(url, {"metadata": wanted["metadata"]})

    def _set_access(self, context: Context) -> None:
        if _is_read_only(context.seen) != _wants_read_only(context):
            self._act(context, "os-update_readonly_flag", {"readonly": _wants_read_only(context)})

    def _extend(self, context: Context) -> Steps:
        size, present = context.properties["size"], context.seen["size"]
        if size > present:
            self._act(context, "os-extend", {"new_size": size})
            yield from self.until_ready(context, just_written=True)
            if context.seen["size"] != size:
                raise self.failure(
                    context, f"Cinder could not extend it, and it is {context.seen['status']}"
                )
        elif size < present:
            going_back = context.operation.undoes or context.operation.action is Action.RESTORE
            if size < context.object.properties.get("size", present) and not going_back:
                raise Failure("Shrinking volume is not supported.", "NotSupported")
            yield Note(f"It stays at {present} GiB, because a volume cannot shrink")

    def _retype(self, context: Context) -> Steps:
        url = f"/types/{segment(context.properties['volume_type'])}"
        kind = self.api(context).get(url)["volume_type"]
        if context.seen["volume_type"] in (kind["name"], kind["id"]):
            return
        self._act(context, "os-retype", {"new_type": kind["id"], "migration_policy": "never"})
        yield from self.until_ready(context, just_written=True)
        if context.seen["volume_type"] not in (kind["name"], kind["id"]):
            raise self.failure(context, f"Cinder could not change its type to {kind['name']}")

    def _while_detached(self, context: Context, *, restore: bool) -> Steps:
        """Cinder makes these changes only to a volume that no server has."""
        devices = {item["server_id"]: item["device"] for item in context.seen["attachments"]}
        yield Remember({"lent_by": context.data.get("lent_by", {}) | devices})
        try:
            for server in devices:
                yield from detach_volume(context.cloud, server, context.id)
            if restore:
                yield from self._restore(context)
            self._set_access(context)
        except (Failure, Refused):
            yield from self._reattach(context)
            raise

    def _restore(self, context: Context) -> Steps:
        url = f"/backups/{segment(context.properties['backup_id'])}/restore"
        self.api(context).post(url, {"restore": {"volume_id": context.id}})
        yield Remember({"overwritten": True})
        yield from self.until_ready(context, just_written=True)
        if context.seen["status"] != "available":
            raise self.failure(
                context, f"Cinder could not restore it, and it is {context.seen['status']}"
            )
        yield Remember({"restored": _restoration(context)})

    def _reattach(self, context: Context) -> Steps:
        if devices := context.data.get("lent_by"):
            for server, device in devices.items():
                if context.cloud.api("compute").read(server_url(server)):
                    yield from attach_volume(context.cloud, server, context.id, {"device": device})
            yield Remember({"lent_by": {}})


def _restoration(context: Context) -> str:
    return f"{context.properties['backup_id']}/{context.operation.id}"


def _wants_read_only(context: Context) -> bool:
    return bool(context.properties.get("read_only"))


def _is_read_only(seen: Json) -> bool:
    return bool(seen["metadata"].get("readonly", "").lower() == "true")


def _users_metadata(seen: Json, wanted: Json) -> Json:
    hidden = set(CINDERS_OWN_METADATA) - wanted["metadata"].keys()
    return {key: value for key, value in seen["metadata"].items() if key not in hidden}
