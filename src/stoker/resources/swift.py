"""Containers in Swift."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent, Busy, Conflict
from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Api, Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, Map, String
from stoker.model.steps import Ask, Failure, Steps
from stoker.model.types import Created, ResourceType

SWIFT = "object-store"
MARKER = "x-container-meta-stoker-marker"
OBJECTS_PER_STEP = 100  # between steps, a purge can be cancelled
ACLS = ("X-Container-Read", "X-Container-Write")
METADATA = ("X-Container-Meta", "X-Account-Meta")
# The start of an ACL's entry, with its minus sign and with the star before a domain.
REFERRER = re.compile(r"^\.(?:r|ref|referr?er)\s*:\s*(-?)\s*(?:\*\s*(?=\S))?")

Headers = dict[str, str]


def root_url(context: Context) -> str:
    return context.cloud.api(SWIFT).endpoint


def header_fault(name: Any, value: Any) -> str | None:
    """Why this cannot travel as a header. It does not quote the value, which may be a key."""
    if is_known(name) and not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", str(name), re.ASCII):
        return f"{name!r} cannot be part of a header's name"
    if is_known(value) and re.search(r"[\x00-\x08\x0a-\x1f\x7f]", str(value).strip()):
        return "A header cannot hold line breaks or control characters"
    return None


class ContainerType(ResourceType):
    """A container whose properties are headers. Only a new name makes a new one."""

    service = SWIFT
    keeps_data = True
    attributes: Mapping[str, Attribute] = {
        "DomainName": Attribute(
            "string", "Swift's host name.", lambda context: urlsplit(root_url(context)).hostname
        ),
        "WebsiteURL": Attribute(
            "string", "Its URL.", lambda context: f"{root_url(context)}/{segment(context.id)}"
        ),
    }

    def headers(self, context: Context, properties: Json) -> Json:
        """The container's headers that these properties stand for."""
        raise NotImplementedError

    def purges(self, properties: Json) -> bool:
        return False

    def not_empty(self, name: str) -> str:
        return f"The container {name} is not empty"

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        return [name for name in changed if name == "name"]

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        return SWIFT, recorded.physical_id

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        return _head(cloud.api(SWIFT), _path(str(recorded.physical_id)))

    def find(self, context: Context) -> Sequence[str]:
        name = _name(context)
        seen = _head(context.cloud.api(SWIFT), _path(name)) or {}
        return [name] if seen.get(MARKER) == context.object.marker else []

    def create(self, context: Context) -> Created:
        headers = _canonical(self.headers(context, context.properties))
        name, marked = _name(context), headers | {MARKER: context.object.marker}
        context.cloud.api(SWIFT).send("PUT", _path(name), headers=_encoded(marked))
        return Created(name)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        versions = (context.object.properties, *context.object.attempts)
        dropped = {key: "" for old in versions for key in _canonical(self.headers(context, old))}
        wanted = dropped | _canonical(self.headers(context, context.properties))
        _post(context.cloud.api(SWIFT), _path(context.id), wanted, context.seen)
        yield from ()

    def delete(self, context: Context) -> Steps:
        api, path = context.cloud.api(SWIFT), _path(context.id)
        purges, last = self.purges(context.object.properties), ""
        while purges and (last := (yield Ask(partial(_purge_after, api, path, last)))):
            continue
        try:
            api.delete(path)
        except Conflict as error:
            if purges or not _objects(api, path, ""):  # its listing lags behind its objects
                raise Busy(self.not_empty(context.id)) from error
            raise Failure(self.not_empty(context.id), "ResourceActionNotSupported") from error


def _live(header: str | None, context: Context) -> Any:
    seen = _head(context.cloud.api(SWIFT), _path(context.id))
    return seen.get(header) if seen and header else seen


class Container(ContainerType):
    """A container for objects. Only a new name replaces it."""

    name = "OS::Swift::Container"
    properties = {
        "name": String("Its name. By default one is generated. One that exists is taken over."),
        "X-Container-Read": String("Who may read its objects, as a Swift ACL."),
        "X-Container-Write": String("Who may write its objects, as a Swift ACL."),
        "X-Container-Meta": Map("Its metadata.", default={}),
        "X-Account-Meta": Map("Metadata to set on the account. It is never removed.", default={}),
        "PurgeOnDelete": Boolean(
            "Delete its objects with it. Otherwise only an empty one is deleted.", default=False
        ),
    }
    attributes = {
        **ContainerType.attributes,
        "RootURL": Attribute("string", "The URL of its account.", root_url),
        "ObjectCount": Attribute(
            "integer", "How many objects it has.", partial(_live, "x-container-object-count")
        ),
        "BytesUsed": Attribute(
            "integer", "The size of its objects.", partial(_live, "x-container-bytes-used")
        ),
        "HeadContainer": Attribute(
            "map", "Its headers.", partial(_live, None), follows=(*ACLS, "X-Container-Meta")
        ),
    }

    def check(self, properties: Json) -> Iterable[str | Problem]:
        name = properties.get("name", "")
        if is_known(name) and ("/" in name or name in (".", "..")):
            yield Problem(
                'A container\'s name cannot hold "/" or be a dot or two', Place(path="name")
            )
        for key in (*ACLS, *METADATA):
            given = properties.get(key, "")
            for header, value in given.items() if isinstance(given, dict) else [(key, given)]:
                if fault := header_fault(header, value):
                    yield Problem(fault, Place(path=key))

    def normalize(self, properties: Json) -> Json:
        given = {name: value for name, value in properties.items() if value != ""}
        return given | {name: _canonical(given[name]) for name in METADATA if is_known(given[name])}

    def headers(self, context: Context, properties: Json) -> Json:
        acls = {name: _acl(properties[name]) for name in ACLS if name in properties}
        return acls | _prefixed("X-Container-Meta", properties)

    def purges(self, properties: Json) -> bool:
        return bool(properties.get("PurgeOnDelete"))

    def not_empty(self, name: str) -> str:
        return f"Deleting non-empty container ({name}) when PurgeOnDelete is False"

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen, wanted = recorded.seen, recorded.properties
        found: Json = {
            name: seen.get(name.lower())
            for name in ACLS
            if name in wanted and seen.get(name.lower()) != _acl(wanted[name])
        }
        ours = wanted.get("X-Container-Meta", {})
        theirs = {key: seen.get(f"x-container-meta-{key}", "") for key in ours}
        return found | ({"X-Container-Meta": theirs} if theirs != ours else {})

    def settle(self, context: Context) -> Steps:
        if wanted := _prefixed("X-Account-Meta", context.properties):
            api = context.cloud.api(SWIFT)
            _post(api, "", wanted, _head(api, "") or {})
        yield from ()

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from super().update(context, changed)
        yield from self.settle(context)

    def secrets(self, recorded: Object) -> Iterable[str]:
        maps = (recorded.properties.get(name, {}) for name in METADATA)
        pairs = (pair for each in maps if each is not UNKNOWN for pair in each.items())
        return [it for key, it in pairs if key.startswith("temp-url-key") and isinstance(it, str)]


def _name(context: Context) -> str:
    return str(context.properties.get("name") or context.object.name)


def _path(name: str) -> str:
    return f"/{segment(name)}"


def _acl(text: str) -> str:
    """As Swift stores it."""
    entries = filter(None, (entry.strip() for entry in text.split(",")))
    return ",".join(REFERRER.sub(r".r:\1", entry) for entry in entries)


def _prefixed(name: str, properties: Json) -> Headers:
    return {f"{name.lower()}-{key}": value for key, value in properties.get(name, {}).items()}


def _canonical(headers: Json) -> Headers:
    """Web servers turn an underscore in a name into a hyphen, or drop the header."""
    return {
        key.lower().replace("_", "-"): "" if value is None else str(value).strip()
        for key, value in headers.items()
    }


def _encoded(headers: Headers) -> Headers:
    """Swift's headers are UTF-8, and HTTP libraries take them for Latin-1."""
    return {key: value.encode().decode("latin-1") for key, value in headers.items()}


def _head(api: Api, path: str) -> Headers | None:
    try:
        headers = api.send("HEAD", path).headers
    except Absent:
        return None
    return {
        key.lower(): it.encode("latin-1").decode(errors="replace") for key, it in headers.items()
    }


def _post(api: Api, path: str, wanted: Headers, present: Json) -> None:
    """An empty value removes a header."""
    if changes := {key: value for key, value in wanted.items() if present.get(key, "") != value}:
        api.send("POST", path, headers=_encoded(changes))


def _objects(api: Api, path: str, after: str) -> list[str]:
    page = api.get(path, params={"format": "json", "limit": OBJECTS_PER_STEP, "marker": after})
    return [item["name"] for item in page or ()]


def _purge_after(api: Api, path: str, after: str) -> str:
    """Returns the last name that it deleted."""
    name = ""
    for name in _objects(api, path, after):
        api.delete(f"{path}/{segment(name)}")
    return name
