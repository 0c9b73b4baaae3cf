"""Images that Glance downloads."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.hot.constraints import AllowedPattern, Range
from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Boolean, Integer, List, Map, String
from stoker.model.steps import Failure, Remember, Steps, Wait
from stoker.resources.nova.settings import moves, stringified
from stoker.resources.rest import IDS_PER_LISTING, RestType, wire

AMAZON_FORMATS = ("ami", "ari", "aki")
DISK_FORMATS = (*AMAZON_FORMATS, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
IMAGE_ID = AllowedPattern("^" + "-".join(f"([0-9a-fA-F]){{{n}}}" for n in (8, 4, 4, 4, 12)) + "$")
JSON_PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
LOADED = ("active", "deactivated")


class WebImage(RestType):
    """An image that Glance downloads from a URL. The cloud must allow `web-download`."""

    name = "OS::Glance::WebImage"
    service = "image"
    path = "/images"
    key = ""
    list_key = "images"
    marker_field = "stoker_marker"
    broken_states = ("killed",)
    properties = {
        "name": String("Its name."),
        "id": String("Its UUID. By default Glance picks one. Glance never reuses one."),
        "location": String("The URL to download.", required=True, field=""),
        "disk_format": String("The format of the disk.", required=True, choices=DISK_FORMATS),
        "container_format": String(
            "What wraps the disk. Usually bare.",
            required=True,
            choices=(*AMAZON_FORMATS, "bare", "ovf", "ova", "docker"),
        ),
        "min_disk": Integer("The disk that it needs, in GiB.", default=0, constraints=[Range(0)]),
        "min_ram": Integer("The memory that it needs, in MiB.", default=0, constraints=[Range(0)]),
        "protected": Boolean("Whether Glance refuses to delete it.", default=False, update=True),
        "tags": List("Its tags.", update=True, unordered=True),
        "architecture": String("The CPU that it needs.", update=True),
        "os_distro": String("Its operating system.", update=True),
        "os_version": String("The version of its operating system.", update=True),
        "kernel_id": String("The image of its kernel.", update=True, constraints=[IMAGE_ID]),
        "ramdisk_id": String("The image of its RAM disk.", update=True, constraints=[IMAGE_ID]),
        "owner": String("The id of the project that owns it.", update=True),
        "extra_properties": Map("Further properties.", default={}, update=True, field=""),
        "visibility": String(
            "Who can see it.",
            default="private",
            update=True,
            choices=("public", "private", "community", "shared"),
        ),
        "active": Boolean("Whether its data can be used.", default=True, update=True, field=""),
        "members": List(
            "The ids of the projects that a shared image is offered to.",
            of=String(),
            update=True,
            unordered=True,
            field="",
        ),
    }

    def check(self, properties: Json) -> Iterable[str | Problem]:
        container, disk = properties["container_format"], properties["disk_format"]
        if container in AMAZON_FORMATS and disk not in (container, UNKNOWN):
            yield Problem(
                f"It must be {container}, as container_format is", Place(path="disk_format")
            )
        members = properties.get("members", [])
        if members not in ([], UNKNOWN) and properties["visibility"] not in ("shared", UNKNOWN):
            yield Problem('Members need the visibility "shared"', Place(path="members"))

    def normalize(self, properties: Json) -> Json:
        given = {name: value for name, value in properties.items() if value not in ("", [])}
        if "tags" in given and is_known(given["tags"]):
            given["tags"] = sorted(set(map(str, given["tags"])))
        return stringified(given, "extra_properties")

    def body(self, recorded: Object, properties: Json) -> Json:
        extra: Json = properties.get("extra_properties", {})
        return wire(self.properties, properties) | extra

    def unset(self, field: str) -> Any:
        """None removes the field."""
        return {"tags": [], "owner": ...}.get(field)

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen, wanted, found = recorded.seen, recorded.properties, dict(super().drift(recorded))
        extra = wanted.get("extra_properties", {})
        if (theirs := {key: seen.get(key) for key in extra}) != extra:
            found["extra_properties"] = theirs
        if seen["status"] in LOADED and (seen["status"] == "active") != wanted.get("active", True):
            found["active"] = seen["status"] == "active"
        if not set(wanted.get("members", ())) <= set(seen.get("members", ())):
            found["members"] = seen.get("members", [])
        return found

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        seen = super().observe(cloud, recorded)
        if seen and "members" in recorded.properties and seen["visibility"] == "shared":
            seen["members"] = self._members(cloud, recorded)
        return seen

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        ids = (str(item.physical_id) for item in recorded if "members" not in item.properties)
        api = cloud.api(self.service)
        found: dict[str, Json] = {}
        while some := ",".join(islice(ids, IDS_PER_LISTING)):
            listed = api.list(self.path, self.list_key, params={"id": f"in:{some}", "limit": 100})
            found |= {item["id"]: item for item in listed}
        return found

    def find(self, context: Context) -> Sequence[str]:
        params = self.marking(context) | {"visibility": context.properties["visibility"]}
        listed = self.api(context).list(self.path, self.list_key, params=params)
        return [it["id"] for it in listed if it.get(self.marker_field) == context.object.marker]

    def settle(self, context: Context) -> Steps:
        def loaded(seen: Json) -> bool:
            if fault := self._failed_download(context, seen) or self.fault(seen):
                raise Failure(fault, "ResourceInError")
            return seen["status"] in LOADED

        begun = context.data.get("importing") or "os_glance_import_task" in context.seen
        if context.seen["status"] == "queued" and not begun:
            method = {"name": "web-download", "uri": context.properties["location"]}
            self.api(context).post(f"{self.url(context.object)}/import", {"method": method})
            yield Remember({"importing": True})
        yield Wait("Glance to download it", loaded)
        self._share(context)
        self._activate(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        seen = context.seen
        fields = self.changes(context, changed) | context.properties["extra_properties"]
        patch = [
            {"op": "remove", "path": _pointer(key)}
            if value is None
            else {"op": "replace" if key in seen else "add", "path": _pointer(key), "value": value}
            for key, value in fields.items()
            if value != (sorted(seen[key]) if key == "tags" else seen.get(key))
        ]
        # Members can be changed only while the image is shared.
        if was_shared := seen["visibility"] == "shared":
            self._share(context)
        if patch:
            self.api(context).patch(self.url(context.object), patch, headers=JSON_PATCH)
        if not was_shared and context.properties["visibility"] == "shared":
            self._share(context)
        if "active" in changed:
            self._activate(context)
        yield from ()

    def fault(self, seen: Json) -> str | None:
        return "Its download failed" if seen.get("os_glance_failed_import") else super().fault(seen)

    def secrets(self, recorded: Object) -> Iterable[str]:
        location = recorded.properties.get("location")
        try:
            return [urlsplit(location).password or ""] if isinstance(location, str) else []
        except ValueError:
            return []

    def _failed_download(self, context: Context, seen: Json) -> str | None:
        """The image then only goes back to "queued": the reason is in its task."""
        if seen["status"] != "queued":
            return None
        try:
            tasks = self.api(context).get(f"{self.url(context.object)}/tasks")["tasks"]
        except Absent:  # before API 2.12
            return None
        failures = [task["message"] for task in tasks if task["status"] == "failure"]
        return f"Its download failed: {failures[-1]}" if failures else None

    def _members(self, cloud: Cloud, recorded: Object) -> list[str]:
        listed = cloud.api(self.service).get(f"{self.url(recorded)}/members")["members"]
        return [member["member_id"] for member in listed]

    def _share(self, context: Context) -> None:
        recorded, wanted = context.object, context.properties.get("members", [])
        versions = (context.properties, recorded.properties, *recorded.attempts)
        if not (ours := {member for each in versions for member in each.get("members", ())}):
            return
        url, present = f"{self.url(recorded)}/members", self._members(context.cloud, recorded)
        for joins, member in moves(ours.intersection(present), wanted):
            if joins:
                self.api(context).post(url, {"member": member})
            else:
                self.api(context).delete(f"{url}/{segment(member)}")

    def _activate(self, context: Context) -> None:
        if (wanted := context.properties["active"]) != (context.seen["status"] == "active"):
            action = "reactivate" if wanted else "deactivate"
            self.api(context).post(f"{self.url(context.object)}/actions/{action}")


def _pointer(field: str) -> str:
    return "/" + field.replace("~", "~0").replace("/", "~1")
