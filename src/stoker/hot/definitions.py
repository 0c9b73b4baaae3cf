"""Resources and outputs as a bound template defines them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

from stoker.hot.expressions import Expression
from stoker.hot.problems import Place
from stoker.hot.template import Template

DeletionPolicy: TypeAlias = Literal["Delete", "Retain", "Snapshot"]


@dataclass(frozen=True, slots=True, eq=False)
class ResourceDefinition:
    """The three expressions give a map, or UNKNOWN if the whole map is not known yet."""

    name: str
    type: str
    properties: Expression = field(repr=False)
    metadata: Expression = field(repr=False)
    update_policy: Expression = field(repr=False)
    deletion_policy: DeletionPolicy
    external_id: str | None
    requires: frozenset[str]
    property_references: dict[str, frozenset[str]]
    has_dynamic_metadata: bool
    description: str
    undecided: bool  # its condition, deletion policy or external id rests on an unknown value
    raw: dict[str, Any] = field(repr=False)
    template: Template = field(repr=False)

    @property
    def place(self) -> Place:
        return self.place_of()

    def place_of(self, *path: str | int) -> Place:
        """The first key has HOT's spelling in either format."""
        spell = self.template.dialect.spell
        key = [spell(str(path[0]))] if path and path[0] not in self.raw else path[:1]
        return self.template.document.place(spell("resources"), self.name, *key, *path[1:])


class Definitions(Mapping[str, ResourceDefinition]):
    """A group's members share one definition, which gets a member's name only when it is read."""

    def __init__(self, shared: dict[str, ResourceDefinition]) -> None:
        self._shared = shared

    def __getitem__(self, name: str) -> ResourceDefinition:
        if (found := self._shared[name]).name != name:
            found = self._shared[name] = _renamed(found, name)
        return found

    def __contains__(self, name: object) -> bool:
        return name in self._shared

    def __iter__(self) -> Iterator[str]:
        return iter(self._shared)

    def __len__(self) -> int:
        return len(self._shared)


def _renamed(alike: ResourceDefinition, name: str) -> ResourceDefinition:
    def moved(expression: Expression) -> Expression:
        section, _, key = expression.path
        return Expression(expression.tree, (section, name, key), gives_map=True)

    return replace(
        alike,
        name=name,
        properties=moved(alike.properties),
        metadata=moved(alike.metadata),
        update_policy=moved(alike.update_policy),
    )


@dataclass(frozen=True, slots=True)
class OutputDefinition:
    name: str
    description: str
    value: Expression = field(repr=False)
    place: Place


@dataclass(frozen=True, slots=True)
class AttributeUse:
    resource: str
    attribute: str | None  # None stands for all of them
    path: tuple[Any, ...]  # may hold UNKNOWN
    place: Place
    in_output: bool
