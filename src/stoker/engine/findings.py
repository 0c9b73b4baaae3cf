"""What a takeover has to tell, and the comparison of an object with its template."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from stoker.model.records import Json, Object
from stoker.model.types import ResourceType

SCALARS = (str, int, float, bool)


@dataclass(frozen=True)
class Difference:
    property: str
    wanted: Any
    found: Any
    in_place: bool  # a repair can mend it


@dataclass
class Findings:
    """Each entry has the `path` of its resource. Values are masked."""

    taken: list[Json] = field(default_factory=list)
    missing: list[Json] = field(default_factory=list)  # left for the next update to make
    differences: list[Json] = field(default_factory=list)
    ties: list[Json] = field(default_factory=list)
    notes: list[Json] = field(default_factory=list)


def differences(kind: ResourceType, item: Object) -> Iterator[Difference]:
    """Drift, and also the plain values that only an object made by another can have wrong."""
    drift = kind.drift(item)
    for name, found in drift.items():
        yield Difference(name, item.properties.get(name), found, True)
    for name, declared in kind.properties.items():
        wanted, found = item.properties.get(name), item.seen.get(declared.field or name)
        plain = isinstance(wanted, SCALARS) and isinstance(found, SCALARS)
        fixed = not declared.update and declared.field != "" and name not in drift
        if plain and fixed and _spelling(wanted) != _spelling(found):
            yield Difference(name, wanted, found, False)


def _spelling(value: Any) -> str:
    return str(value).strip().lower().removesuffix(".0")
