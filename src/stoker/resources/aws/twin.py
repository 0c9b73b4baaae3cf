"""A type that is one of OpenStack's own under other property names."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Json, Object
from stoker.model.steps import Steps
from stoker.model.types import Created, Part, ResourceType
from stoker.resources.aws.declare import forcing, without_blanks


class Twin(ResourceType):
    """Records and plans keep this type's own names. Only the native type sees the translation."""

    native: ResourceType
    names: Mapping[str, str]  # the native property that each of ours goes into

    def translate(self, properties: Json) -> Json:
        """Override it for the properties that need more than another name."""
        return {self.names[name]: it for name, it in properties.items() if name in self.names}

    def as_native(self, properties: Json) -> Json:
        if not properties and any(each.required for each in self.properties.values()):
            return {}  # it is external
        schema = self.native.properties
        defaults = {name: it.default for name, it in schema.items() if it.default is not None}
        return self.native.normalize(defaults | self.translate(properties))

    def native_record(self, recorded: Object) -> Object:
        return replace(
            recorded,
            properties=self.as_native(recorded.properties),
            attempts=tuple(map(self.as_native, recorded.attempts)),
        )

    def native_context(self, context: Context) -> Context:
        return cast(Context, _Translated(self, context))

    def normalize(self, properties: Json) -> Json:
        required = {name: it for name, it in properties.items() if self.properties[name].required}
        return without_blanks(properties) | required

    def needs(self, properties: Json) -> Iterable[str]:
        return self.native.needs(self.as_native(properties))

    def offers(self, properties: Json) -> Iterable[str]:
        return self.native.offers(self.as_native(properties))

    def parts(self, properties: Json, existing: Mapping[str, Object]) -> Mapping[str, Part]:
        parts = self.native.parts(self.as_native(properties), existing)
        return {
            name: replace(part, source=self._own_name(part.source, properties))
            for name, part in parts.items()
        }

    def adopted_parts(self, properties: Json, seen: Json) -> Mapping[str, str]:
        return self.native.adopted_parts(self.as_native(properties), seen)

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        return forcing(self.properties, changed, old, new)

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        native = {self.names[name] for name in changed if name in self.names}
        return self.native.disruption(self.native_record(recorded), native, self.as_native(wanted))

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        successor = None if wanted is None else self.as_native(wanted)
        return self.native.loss(self.native_record(recorded), successor)

    def takes_along(self, recorded: Object, wanted: Json | None) -> Collection[str]:
        successor = None if wanted is None else self.as_native(wanted)
        return self.native.takes_along(self.native_record(recorded), successor)

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        return self.native.footprint(cloud, self.as_native(properties))

    def fault(self, seen: Json) -> str | None:
        return self.native.fault(seen)

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        loose = self.native.detached(self.native_record(recorded), parts)
        return [self._own_name(name, recorded.properties) for name in loose]

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        strayed = self.native.drift(self.native_record(recorded))
        return {
            name: strayed[native]
            for name, native in self.names.items()
            if native in strayed and self.properties[name].update
        }

    def wants(self, properties: Json) -> Collection[str]:
        return self.native.wants(self.as_native(properties))

    def holds(self, recorded: Object) -> Collection[str]:
        return self.native.holds(self.native_record(recorded))

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        return self.native.identity(recorded)

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        return self.native.observe(cloud, self.native_record(recorded))

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        return self.native.observe_many(cloud, list(map(self.native_record, recorded)))

    def find(self, context: Context) -> Sequence[str]:
        return self.native.find(self.native_context(context))

    def before_create(self, context: Context) -> Json:
        return self.native.before_create(self.native_context(context))

    def create(self, context: Context) -> Created:
        return self.native.create(self.native_context(context))

    def settle(self, context: Context) -> Steps:
        return self.native.settle(self.native_context(context))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        native = {self.names[name] for name in changed if name in self.names}
        return self.native.update(self.native_context(context), native)

    def delete(self, context: Context) -> Steps:
        return self.native.delete(self.native_context(context))

    def release(self, context: Context, holding: str) -> Steps | None:
        return self.native.release(self.native_context(context), holding)

    def regain(self, context: Context, holding: str) -> Steps:
        return self.native.regain(self.native_context(context), holding)

    def suspend(self, context: Context) -> Steps:
        return self.native.suspend(self.native_context(context))

    def resume(self, context: Context) -> Steps:
        return self.native.resume(self.native_context(context))

    def _own_name(self, native: str, properties: Json) -> str:
        """Of those that go into the native property: one that is given, if there is one."""
        ours = [name for name in self.names if self.names[name] == native]
        return max(ours, key=properties.__contains__)


class _Translated:
    def __init__(self, twin: Twin, context: Context) -> None:
        self._twin, self._context = twin, context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    @property
    def object(self) -> Object:
        return self._twin.native_record(self._context.object)

    @property
    def properties(self) -> Json:
        return self._twin.as_native(self._context.properties)
