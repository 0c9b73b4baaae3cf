"""What the smaller types of Nova and Cinder share: settings, text maps and member lists."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from stoker.hot.unknown import is_known
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.steps import Steps
from stoker.model.types import Created
from stoker.resources.neutron.link import LinkType


class Setting(LinkType):
    """A setting on something else. Applying it twice is harmless, so `update` does all the work."""

    def find(self, context: Context) -> Sequence[str]:
        return ()

    def create(self, context: Context) -> Created:
        return Created(context.object.name, data={"deleted": False})

    def settle(self, context: Context) -> Steps:
        return self.update(context, context.properties.keys())


def stringified(properties: Json, name: str) -> Json:
    """With the map `name` as the cloud stores it: all text, and empty if it was omitted."""
    settings = properties.get(name, {})
    if not is_known(settings):
        return properties
    return properties | {name: {str(key): str(value) for key, value in settings.items()}}


def edits(present: Mapping[str, Any], wanted: Mapping[str, Any]) -> tuple[Json, list[str]]:
    """The settings to write, and the keys to remove."""
    to_write = {key: value for key, value in wanted.items() if present.get(key) != value}
    return to_write, sorted(present.keys() - wanted.keys())


def moves(present: Collection[str], wanted: Collection[str]) -> list[tuple[bool, str]]:
    """Who must join (true) and who must leave, with those who join first."""
    joining = [(True, member) for member in sorted(set(wanted) - set(present))]
    return joining + [(False, member) for member in sorted(set(present) - set(wanted))]


def strayed(wanted: Json, present: Json) -> Json:
    """Those of the present values that differ from the wanted ones. Lists count as sets."""

    def comparable(value: Any) -> Any:
        return set(value) if isinstance(value, list) else value

    return {
        name: value
        for name, value in present.items()
        if (comparable(value) or None) != (comparable(wanted.get(name)) or None)
    }


def unique_name(kind: str, name: Any) -> list[str]:
    return [f"{kind}/{name}"] if name and is_known(name) else []
