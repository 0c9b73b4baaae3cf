"""What Neutron's types share: value_specs, tags, markers, and comparing with what is there."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from stoker.cloud.errors import Absent
from stoker.model.context import Api, Cloud, Context, StackFacts
from stoker.model.records import Json, Object
from stoker.model.steps import Steps, nothing
from stoker.model.types import Created
from stoker.resources import lengths, lookalikes
from stoker.resources.neutron import keys
from stoker.resources.rest import RestType


def neutron(context: Context) -> Api:
    return context.cloud.api("network")


def has_extension(cloud: Cloud, alias: str) -> bool:
    return cloud.has_extension(alias)


def satisfies(seen: Any, wanted: Any, *, ordered: bool = False) -> bool:
    """Whether Neutron's value is the wanted one, with whatever Neutron has filled in."""
    if isinstance(wanted, dict):
        return isinstance(seen, dict) and all(
            satisfies(seen.get(key), value) for key, value in wanted.items()
        )
    if not isinstance(wanted, list):
        if isinstance(seen, str) and isinstance(wanted, str):
            return seen in (wanted, keys.canonical_ip(wanted))
        return str(seen).lower() == str(wanted).lower()
    if not isinstance(seen, list) or len(seen) != len(wanted):
        return False
    if ordered:
        return all(map(satisfies, seen, wanted))
    return all(any(satisfies(theirs, ours) for theirs in seen) for ours in wanted)


class NeutronType(RestType):
    service = "network"
    lists_by_id = True
    meaningful_when_empty: Collection[str] = ()  # any other empty property counts as omitted
    # Properties whose values no two objects may share. They stand in for a marker.
    unique: Sequence[str] = ()

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterable[str]:
        """These hold for every type, whose own rules are in `check`."""
        yield from lengths.check_texts(properties, "Neutron", "name", "description")
        yield from lengths.check_tags(properties.get("tags"), "Neutron")

    def normalize(self, properties: Json) -> Json:
        return {
            name: value
            for name, value in properties.items()
            if value not in ("", [], {})
            or name in self.meaningful_when_empty
            or self.properties[name].required
        }

    def wants(self, properties: Json) -> Collection[str]:
        values = [properties.get(name) for name in self.unique]
        return keys.holding(self.key, *values) if values else ()

    def body(self, recorded: Object, properties: Json) -> Json:
        return super().body(recorded, properties) | dict(properties.get("value_specs", {}))

    def outgoing(self, context: Context, fields: Json) -> Json:
        """The fields of a create or an update, adjusted to this cloud."""
        return fields

    def marking(self, context: Context) -> Json:
        if self.unique:
            return {}
        if "description" in self.properties and "name" not in context.properties:
            return {"name": context.object.name}  # which saves a second write
        return super().marking(context)

    def before_create(self, context: Context) -> Json:
        return lookalikes.noted(context, self.alike(context)) if self.unique else {}

    def find(self, context: Context) -> Sequence[str]:
        return self.find_by_content(context) if self.unique else super().find(context)

    def find_by_content(self, context: Context) -> Sequence[str]:
        if context.object.physical_id:
            return ()  # Neutron allows no twin, so a further one like it is someone else's
        return lookalikes.newer(context, self.alike(context))

    def alike(self, context: Context) -> Sequence[str]:
        """The ids of the objects that are just what a create would send."""
        wanted = self.outgoing(context, self.body(context.object, context.properties))
        wanted.pop("tenant_id", None)
        listed = self.api(context).list(self.collection(context.properties), self.list_key)
        try:
            return [item["id"] for item in listed if satisfies(item, wanted)]
        except Absent:
            return ()

    def create(self, context: Context) -> Created:
        body = self.outgoing(context, self.body(context.object, context.properties))
        path = self.collection(context.properties)
        seen = self._unwrap(self.api(context).post(path, self._wrap(body | self.marking(context))))
        return Created(seen["id"], seen)

    def settle(self, context: Context) -> Steps:
        yield from self.until_ready(context)
        field = self.marker_field
        if context.seen.get(field) == self.mark(context.object):
            blank = "" if field in self.properties else None
            wanted = self.body(context.object, context.properties).get(field, blank)
            if wanted not in (None, context.seen[field]):
                self.send_update(context, {field: wanted})
        yield from self.furnish(context, context.properties.keys())

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        fields = super().changes(context, changed)
        if "value_specs" in changed:
            fields |= self._specs_astray(context.properties, context.seen)
        return fields

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        fields = self.outgoing(context, self.changes(context, changed))
        missing = {key: value for key, value in fields.items() if context.seen.get(key) != value}
        if missing:
            reply = self.api(context).put(self.url(context.object), self._wrap(missing))
            busy = self._unwrap(reply).get(self.status_field) in self.busy_states
            yield from self.until_ready(context, just_written=busy)
        yield from self.furnish(context, changed)

    def furnish(self, context: Context, changed: Collection[str]) -> Steps:
        """Apply the properties that have calls of their own."""
        tags = sorted(set(context.properties.get("tags", ())))
        if "tags" in changed and tags != sorted(context.seen.get("tags") or ()):
            self.api(context).put(f"{self.url(context.object)}/tags", {"tags": tags})
        return nothing()

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen, found = recorded.seen, {}
        wanted = self.body(recorded, recorded.properties)
        if "tags" in recorded.properties:
            wanted["tags"] = sorted(set(recorded.properties["tags"]))
        for name, declared in self.properties.items():
            field = declared.field or name
            comparable = declared.update and field in wanted and field in seen
            ordered = not declared.unordered
            if comparable and not satisfies(seen[field], wanted[field], ordered=ordered):
                found[name] = seen[field]
        astray = self._specs_astray(recorded.properties, seen)
        if astray and self.properties["value_specs"].update:
            found["value_specs"] = {key: seen[key] for key in astray}
        return found

    def banned_specs(self, properties: Json) -> Iterable[str]:
        """Heat lets most types override a property in value_specs. The others call this."""
        specs = properties.get("value_specs")
        for key in specs if isinstance(specs, dict) else ():
            if key in self.properties or key in ("shared", "tenant_id"):
                yield f"{key} not allowed in value_specs"

    @staticmethod
    def _specs_astray(properties: Json, seen: Json) -> Json:
        return {
            key: value
            for key, value in properties.get("value_specs", {}).items()
            if key in seen and not satisfies(seen[key], value)
        }


class SealedType(NeutronType):
    """Neutron refuses to update it just after its create, so the marker stays where it was put."""

    def marking(self, context: Context) -> Json:
        found = super().marking(context)
        if "description" in found and "description" in context.properties:
            return {"description": f"{context.properties['description']} {found['description']}"}
        return found

    def create(self, context: Context) -> Created:
        made = super().create(context)
        return Created(made.physical_id, _unmarked(made.seen, context.object))

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        seen = super().observe(cloud, recorded)
        return seen and _unmarked(seen, recorded)

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        found = super().observe_many(cloud, recorded)
        owners = {item.physical_id: item for item in recorded}
        return {key: _unmarked(seen, owners[key]) for key, seen in found.items() if key in owners}


def _unmarked(seen: Json, recorded: Object) -> Json:
    text = seen.get("description") or ""
    if not text.endswith(recorded.marker):
        return seen
    return seen | {"description": text.removesuffix(recorded.marker).removesuffix(" ")}
