"""Volume types, and their encryption."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from stoker.cloud.api import segment
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Boolean, Integer, List, Map, String
from stoker.model.steps import Steps
from stoker.model.types import Created
from stoker.resources import lookalikes
from stoker.resources.nova.settings import edits, moves, strayed, stringified, unique_name
from stoker.resources.rest import RestType

PUBLIC = "os-volume-type-access:is_public"


class VolumeType(RestType):
    """A class of storage that volumes can ask for."""

    name = "OS::Cinder::VolumeType"
    service = "block-storage"
    path = "/types"
    key = "volume_type"
    admin_only = True
    properties = {
        "name": String("Its unique name.", required=True, update=True),
        "description": String("What it is for.", update=True),
        "metadata": Map("Settings for the scheduler and driver.", update=True, field="extra_specs"),
        "is_public": Boolean(
            "Whether every project may use it.", default=True, update=True, field=PUBLIC
        ),
        "projects": List(
            "The projects that may use a private type.",
            default=[],
            of=String(custom="keystone.project"),
            update=True,
            unordered=True,
            field="",
        ),
    }

    def check(self, properties: Json) -> Iterator[str]:
        if properties["is_public"] is True and properties["projects"] not in ([], UNKNOWN):
            yield 'A public volume type takes no "projects".'

    def normalize(self, properties: Json) -> Json:
        given = {key: value for key, value in properties.items() if key == "name" or value != ""}
        return stringified(given, "metadata")

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("volume-type", properties.get("name"))

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen = recorded.seen
        present = {name: seen[name] for name in ("name", "is_public", "projects")}
        present["metadata"] = seen["extra_specs"]
        if seen["description"] != recorded.marker:
            present["description"] = seen["description"]
        return strayed(recorded.properties, present)

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        if (seen := super().observe(cloud, recorded)) is None:
            return None
        return seen | {"projects": [] if seen["is_public"] else self._projects(cloud, recorded)}

    def find(self, context: Context) -> Sequence[str]:
        types = self.api(context).list(self.path, self.list_key, params={"is_public": "none"})
        return [item["id"] for item in types if item["description"] == context.object.marker]

    def settle(self, context: Context) -> Steps:
        yield from super().settle(context)
        self._share(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        api, url, wanted = self.api(context), self.url(context.object), context.properties
        labels = [name for name in ("name", "description", "is_public") if name in changed]
        if fields := strayed(context.seen, {name: wanted.get(name, "") for name in labels}):
            self.send_update(context, fields)
        if "metadata" in changed:
            to_write, to_remove = edits(context.seen["extra_specs"], wanted["metadata"])
            for key in to_remove:
                api.delete(f"{url}/extra_specs/{segment(key)}")
            if to_write:
                api.post(f"{url}/extra_specs", {"extra_specs": to_write})
        if "projects" in changed or "is_public" in changed:
            self._share(context)
        yield from ()

    def _projects(self, cloud: Cloud, recorded: Object) -> list[str]:
        reply = cloud.api(self.service).get(f"{self.url(recorded)}/os-volume-type-access")
        return [item["project_id"] for item in reply["volume_type_access"]]

    def _share(self, context: Context) -> None:
        if context.properties["is_public"]:
            return
        present = self._projects(context.cloud, context.object)
        for joins, project in moves(present, context.properties["projects"]):
            action = "addProjectAccess" if joins else "removeProjectAccess"
            url = f"{self.url(context.object)}/action"
            self.api(context).post(url, {action: {"project": project}})


class EncryptedVolumeType(RestType):
    """Has the volumes of a type encrypted."""

    name = "OS::Cinder::EncryptedVolumeType"
    service = "block-storage"
    key = "encryption"
    admin_only = True
    resets = {"key_size": None, "cipher": None}
    properties = {
        "volume_type": String("The type.", required=True, custom="cinder.vtype", field=""),
        "provider": String("The format, such as luks.", required=True, update=True),
        "control_location": String(
            "Who encrypts: front-end is Nova, and back-end is Cinder.",
            default="front-end",
            choices=("front-end", "back-end"),
            update=True,
        ),
        "cipher": String("The cipher.", choices=("aes-xts-plain64", "aes-cbc-essiv"), update=True),
        "key_size": Integer("The key's size, in bits.", update=True),
    }

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("encryption", properties.get("volume_type"))

    def url(self, recorded: Object) -> str:
        return f"{_encryption_url(str(recorded.physical_id))}/provider"

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        """Cinder answers with an empty map for a type that is not encrypted."""
        return cloud.api(self.service).read(_encryption_url(str(recorded.physical_id))) or None

    def before_create(self, context: Context) -> Json:
        return lookalikes.noted(context, self._alike(context))

    def find(self, context: Context) -> Sequence[str]:
        return lookalikes.newer(context, self._alike(context))

    def _alike(self, context: Context) -> Sequence[str]:
        kind = context.properties["volume_type"]
        found = self.api(context).read(_encryption_url(kind)) or {}
        return (
            [kind] if self.body(context.object, context.properties).items() <= found.items() else []
        )

    def create(self, context: Context) -> Created:
        kind, body = (
            context.properties["volume_type"],
            self.body(context.object, context.properties),
        )
        return Created(
            kind, self.api(context).post(_encryption_url(kind), {self.key: body})[self.key]
        )


def _encryption_url(volume_type: str) -> str:
    return f"/types/{segment(volume_type)}/encryption"
