"""Resources and outputs as a bound template defines them."""

from dataclasses import dataclass, field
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
