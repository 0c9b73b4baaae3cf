"""What most types share: an object in a REST collection, with a name and perhaps a status."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.model.context import Api, Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Property, Schema
from stoker.model.steps import Failure, Steps, Wait
from stoker.model.types import Created, ResourceType
from stoker.model.values import EMPTY, same_value

FEW = 3  # so many are read singly, which is cheaper than listing all that a project has
IDS_PER_LISTING = 70  # keeps the URL under the 4 KB that gunicorn and uWSGI accept by default
WORTH_LISTING_ALL = 3  # times as many items as are wanted


def wire(schema: Schema, properties: Json) -> Json:
    """Properties under the names that the cloud's API uses."""
    return {
        schema[name].field or name: _wire_value(schema[name], value)
        for name, value in properties.items()
        if schema[name].field != ""
    }


def _wire_value(declared: Property, value: Any) -> Any:
    if isinstance(declared.of, Mapping):
        return wire(declared.of, value)
    if declared.of is not None and isinstance(value, list):
        return [_wire_value(declared.of, item) for item in value]
    return value


def listed_by(
    api: Api,
    path: str,
    key: str,
    field: str,
    values: Iterable[str],
    *,
    fields: Sequence[str] = (),
    project_id: str | None = None,
) -> Iterator[Json]:
    """The items whose field has one of the values, from a listing that takes a repeated filter.

    If there are too many for one URL, and their project has few others, all of its are listed.
    """
    wanted = dict.fromkeys(values)
    shown: Json = {"fields": list(fields)} if fields else {}
    if project_id and len(wanted) > IDS_PER_LISTING:
        most = WORTH_LISTING_ALL * len(wanted)
        params = shown | {"project_id": project_id, "limit": most}
        if len(owned := list(islice(api.list(path, key, params=params), most))) < most:
            yield from (item for item in owned if item[field] in wanted)
            if field != "id":
                return
            for item in owned:  # an administrator's stack can have some in other projects
                wanted.pop(item["id"], None)
    remaining = iter(wanted)
    while some := list(islice(remaining, IDS_PER_LISTING)):
        yield from api.list(path, key, params=shown | {field: some})


class RestType(ResourceType):
    service: str
    path: str  # of the collection
    key: str  # wraps one object in requests and replies; "" if nothing does
    id_field = "id"
    # Carries the marker in the create. If the template wants the field, `settle` then sets it.
    marker_field = "description"
    update_method = "put"
    lists_by_id = False  # the listing takes repeated ids as a filter
    lists_by_project = False  # it takes `project_id` too
    status_field = "status"
    busy_states: Collection[str] = ()
    broken_states: Collection[str] = ("ERROR",)
    resets: Json = {}  # by field: what to send once it is omitted, if not the empty value

    @property
    def list_key(self) -> str:
        return f"{self.key}s"

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        return self.service, getattr(self, "path", self.name), recorded.physical_id

    def api(self, context: Context) -> Api:
        return context.cloud.api(self.service)

    def collection(self, properties: Json) -> str:
        """Override it where the path holds a parent's id."""
        return self.path

    def url(self, recorded: Object) -> str:
        try:
            collection = self.collection(recorded.properties)
        except KeyError as error:  # an external object has no properties
            reason = f"{self.name} cannot be read by its id alone, without {error}"
            raise Failure(reason, "NotSupported") from error
        return f"{collection}/{segment(str(recorded.physical_id))}"

    def body(self, recorded: Object, properties: Json) -> Json:
        """The object as the cloud should have it. Creates and updates are both made from this."""
        body = wire(self.properties, properties)
        if "name" in self.properties and not properties.get("name"):
            body[self.properties["name"].field or "name"] = recorded.name
        return body

    def unset(self, field: str) -> Any:
        """What to send for a field that the template no longer gives. `...` sends nothing."""
        if field in self.resets:
            return self.resets[field]
        for name, declared in self.properties.items():
            if field == (declared.field or name):
                if declared.custom or declared.lookup:
                    return [] if declared.type == "list" else None
                if declared.type in ("string", "list", "map"):
                    return EMPTY[declared.type]()
        return ...

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        """The fields that an update must send."""
        recorded = context.object
        wanted = self.body(recorded, context.properties)
        fields = {self.properties[name].field or name for name in changed} & wanted.keys()
        for version in (recorded.properties, *recorded.attempts):
            before = self.body(recorded, version)
            fields |= {key for key in before | wanted if before.get(key) != wanted.get(key)}
        values = {key: wanted[key] if key in wanted else self.unset(key) for key in sorted(fields)}
        return {key: value for key, value in values.items() if value is not ...}

    def send_update(self, context: Context, fields: Json) -> None:
        send = getattr(self.api(context), self.update_method)
        send(self.url(context.object), self._wrap(fields))

    def until_ready(self, context: Context, *, just_written: bool = False) -> Steps:
        def ready(seen: Json) -> bool:
            if fault := self.fault(seen):
                raise Failure(fault, "ResourceInError")
            return seen.get(self.status_field) not in self.busy_states

        if self.busy_states and (just_written or not ready(context.seen)):
            yield Wait("the cloud to finish with it", ready)

    def fault(self, seen: Json) -> str | None:
        status = seen.get(self.status_field)
        return f"Went to status {status}" if status in self.broken_states else None

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        found = {}
        for name, value in recorded.properties.items():
            declared = self.properties[name]
            field = declared.field or name
            comparable = declared.type != "map" and not isinstance(declared.of, Property)
            if declared.update and declared.field != "" and comparable and field in recorded.seen:
                wanted = self.body(recorded, recorded.properties).get(field, value)
                if not same_value(declared, wanted, recorded.seen[field]):
                    found[name] = recorded.seen[field]
        return found

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        reply = cloud.api(self.service).read(self.url(recorded))
        return None if reply is None else self._unwrap(reply)

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        if not self.lists_by_id:
            return {}
        ids = [str(item.physical_id) for item in recorded]
        api, owner = cloud.api(self.service), cloud.project_id if self.lists_by_project else None
        listed = listed_by(api, self.path, self.list_key, "id", ids, project_id=owner)
        return {item[self.id_field]: item for item in listed}

    def find(self, context: Context) -> Sequence[str]:
        mark = self.marking(context)
        path = self.collection(context.properties)
        listed = self.api(context).list(path, self.list_key, params=mark)
        try:
            return [item[self.id_field] for item in listed if mark.items() <= item.items()]
        except Absent:  # its parent is gone
            return ()

    def marking(self, context: Context) -> Json:
        """The fields that a create sends, and that tell its object from all others."""
        return {self.marker_field: self.mark(context.object)}

    def mark(self, recorded: Object) -> str:
        return recorded.name if self.marker_field == "name" else recorded.marker

    def create(self, context: Context) -> Created:
        body = self.body(context.object, context.properties) | self.marking(context)
        reply = self.api(context).post(self.collection(context.properties), self._wrap(body))
        seen = self._unwrap(reply)
        return Created(seen[self.id_field], seen)

    def settle(self, context: Context) -> Steps:
        yield from self.until_ready(context)
        wanted = self.body(context.object, context.properties).get(self.marker_field)
        if wanted is not None and wanted != context.seen.get(self.marker_field):
            self.send_update(context, {self.marker_field: wanted})
            yield from self.until_ready(context, just_written=True)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        if fields := self.changes(context, changed):
            self.send_update(context, fields)
            yield from self.until_ready(context, just_written=True)

    def delete(self, context: Context) -> Steps:
        self.api(context).delete(self.url(context.object))
        yield from ()

    def _wrap(self, fields: Json) -> Json:
        return {self.key: fields} if self.key else fields

    def _unwrap(self, reply: Json) -> Json:
        found: Json = reply[self.key] if self.key else reply
        return found
