"""A load balancer and all that hangs on it take one change at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent, Busy, Conflict
from stoker.model.context import Api, Cloud, Context, StackFacts
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, String, ValueType
from stoker.model.steps import Failure, Note, Remember, Steps, Wait
from stoker.model.types import Created
from stoker.resources import lengths
from stoker.resources.nova.settings import strayed
from stoker.resources.rest import FEW, RestType

SERVICE = "load-balancer"
STATUS = "provisioning_status"
PROTOCOLS = ("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP")

NAME = String("Its name. By default one is generated.", update=True)
DESCRIPTION = String("What it is for.", default="", update=True)
ADMIN_STATE = Boolean("Whether it is switched on.", default=True, update=True)
PROJECT = String("The id of the project that owns it.", field="project_id")

_COLLECTIONS = {
    "loadbalancer": "loadbalancers",
    "listener": "listeners",
    "pool": "pools",
    "l7policy": "l7policies",
}


def url_of(kind: str, id: str) -> str:
    return f"/lbaas/{_COLLECTIONS[kind]}/{segment(id)}"


def balancer_of(octavia: Api, kind: str, id: str) -> str:
    """The id of the load balancer that an object hangs on."""
    if kind == "loadbalancer":
        return id
    found = octavia.get(url_of(kind, id))[kind]
    if kind == "l7policy":
        return balancer_of(octavia, "listener", found["listener_id"])
    return str(found["loadbalancers"][0]["id"])


def live(value_type: ValueType, description: str, kind: str, field: str) -> Attribute:
    """An attribute that other resources change, as a group does when it scales."""

    def read(context: Context) -> Any:
        reply = context.cloud.api(SERVICE).read(url_of(kind, context.id))
        return reply and reply[kind].get(field)

    return Attribute(value_type, description, read)


def without_blanks(properties: Json) -> Json:
    """An empty text or list means the same as none, except for a description."""
    return {
        name: value
        for name, value in properties.items()
        if value not in ("", []) or name in ("description", "value")
    }


class Frozen(Failure):
    def __init__(self, balancer: str) -> None:
        advice = "so Octavia takes no change to it. Fail it over, or replace it."
        super().__init__(f"Load balancer {balancer} is in ERROR, {advice}", "ResourceInError")


class OctaviaType(RestType):
    service = SERVICE
    marker_field = "tags"
    status_field = STATUS
    busy_states = ("PENDING_CREATE", "PENDING_UPDATE")
    broken_states = ("ERROR", "PENDING_DELETE")
    parents: Sequence[str] = ()  # the properties that can name what it hangs on

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterable[str]:
        return lengths.check_texts(properties, "Octavia", "name", "description")

    def normalize(self, properties: Json) -> Json:
        return without_blanks(properties)

    def marking(self, context: Context) -> Json:
        if self.marker_field == "tags":
            return {"tags": [context.object.marker]}
        return super().marking(context)

    def queue(self, context: Context) -> str | None:
        return context.data.get("balancer")

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        seen = None if recorded.data.get("left") else super().observe(cloud, recorded)
        return seen if seen and seen[STATUS] != "DELETED" else None

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        wanted: dict[str, set[str | None]] = defaultdict(set)
        for item in recorded:
            if not item.data.get("left"):
                wanted[self.collection(item.properties)].add(item.physical_id)
        found: dict[str, Json] = {}
        for path, ids in wanted.items():
            listed = cloud.api(SERVICE).list(path, self.list_key) if len(ids) > FEW else ()
            with suppress(Absent):  # their parent is gone
                found |= {it["id"]: it for it in listed if it["id"] in ids}
        return {id: seen for id, seen in found.items() if seen[STATUS] != "DELETED"}

    def before_create(self, context: Context) -> Json:
        return {"balancer": self.balancer(context)} if self.parents else {}

    def create(self, context: Context) -> Created:
        with self.turn(context):
            return super().create(context)

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        return strayed(context.seen, super().changes(context, changed))

    def send_update(self, context: Context, fields: Json) -> None:
        with self.turn(context):
            super().send_update(context, fields)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from self.until_ready(context)
        yield from super().update(context, changed)

    def delete(self, context: Context) -> Steps:
        try:
            with self.turn(context):
                yield from super().delete(context)
        except Frozen:
            if not context.library.is_leaving(self.balancer(context)):
                raise
            yield Note("Its load balancer is in ERROR, and takes it along when that is deleted")
            yield Remember({"left": True})
        yield from self.until_deleted(context)

    def until_deleted(self, context: Context) -> Steps:
        yield Wait("Octavia to delete it", lambda seen: seen[STATUS] == "ERROR")
        raise Failure("Went to status ERROR when deleted", "ResourceInError")

    def balancer(self, context: Context) -> str:
        if known := context.data.get("balancer"):
            return str(known)
        kind = next(name for name in self.parents if name in context.properties)
        return balancer_of(self.api(context), kind, context.properties[kind])

    @contextmanager
    def turn(self, context: Context) -> Iterator[None]:
        """Around a write. Raises Busy while the load balancer has another change under way."""
        if self.parents:
            balancer = self.balancer(context)
            reply = self.api(context).read(url_of("loadbalancer", balancer))
            status = reply["loadbalancer"][STATUS] if reply else "DELETED"
            if status == "ERROR":
                raise Frozen(balancer)
            if status.startswith("PENDING_"):
                raise Busy(f"Load balancer {balancer} is still in {status}")
        try:
            yield
        except Conflict as error:
            # A duplicate is a 409 too, and waiting would not mend that.
            if "is immutable" in str(error) or "Invalid state PENDING_" in str(error):
                raise Busy(str(error), error.status) from error
            raise
