"""Why a part of a template may give another value than it did in an earlier revision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import zip_longest
from typing import Any, Final

from stoker.hot.blueprint import Blueprint
from stoker.hot.expressions import OMITTED, TAKEN_BRANCH, Call, Expression
from stoker.hot.functions import cfn, references
from stoker.hot.loading import Path
from stoker.hot.problems import Place, TemplateError
from stoker.hot.scope import UnknownScope
from stoker.hot.unknown import UNKNOWN

_ABSENT: Final = object()
_PARAMETER_READERS = (references.GET_PARAM, cfn.REF, cfn.PARAMETER_REF)


class Source(Enum):
    EDITED = auto()
    ADDED = auto()
    REMOVED = auto()  # its place is in the earlier revision
    PARAMETER = auto()
    FILE = auto()
    REFERENCE = auto()  # the template cannot tell whether these two changed
    ATTRIBUTE = auto()


@dataclass(frozen=True)
class Lead:
    source: Source
    place: Place
    name: str = ""  # of the parameter, the file or the resource
    attribute: str | None = None
    condition: tuple[str, Place] | None = None  # through which it acts, and where that is used


class Comparison:
    def __init__(self, old: Blueprint, new: Blueprint) -> None:
        self.old, self.new = old, new

    def of_values(self, old: Expression, new: Expression, keys: Sequence[str] = ()) -> list[Lead]:
        """`keys` narrow it to a part, as far as the maps on the way there are written out."""
        before, after, old_path, path = old.tree, new.tree, old.path, new.path
        for key in keys:
            if not (isinstance(before, dict) and isinstance(after, dict)):
                break
            before, after = before.get(key, _ABSENT), after.get(key, _ABSENT)
            old_path, path = (*old_path, key), (*path, key)
        return list(self._trees(before, after, old_path, path))

    def of_resource_condition(self, name: str) -> list[Lead]:
        """For a resource that both templates have, and only one has switched on."""
        spell = self.new.template.dialect.spell
        before, after = (
            side.template.section("resources")[name].get(spell("condition"))
            for side in (self.old, self.new)
        )
        path = spell("resources"), name, spell("condition")
        if before != after:
            return [Lead(Source.EDITED, self._place(path))]
        return self._of_condition(after, path)

    def first_changed_line(self, file: str) -> int:
        before, after = (str(side.files.get(file)).splitlines() for side in (self.old, self.new))
        pairs = enumerate(zip_longest(before, after), 1)
        return max(min(next((at for at, (a, b) in pairs if a != b), len(after)), len(after)), 1)

    def _trees(self, old: Any, new: Any, old_path: Path, path: Path) -> Iterator[Lead]:
        if old is _ABSENT or new is _ABSENT:
            if new is not _ABSENT:
                yield Lead(Source.ADDED, self._place(path))
            elif old is not _ABSENT:
                yield Lead(Source.REMOVED, self.old.template.document.place(*old_path))
        elif isinstance(old, dict) and isinstance(new, dict):
            for key in {**new, **old}:
                pair = old.get(key, _ABSENT), new.get(key, _ABSENT)
                yield from self._trees(*pair, (*old_path, key), (*path, key))
        elif isinstance(old, list) and isinstance(new, list):
            for at, pair in enumerate(zip_longest(old, new, fillvalue=_ABSENT)):
                yield from self._trees(*pair, (*old_path, at), (*path, at))
        elif isinstance(old, Call) and isinstance(new, Call) and old.name == new.name:
            yield from self._calls(old, new)
        elif old != new:
            yield Lead(Source.EDITED, self._place(path))

    def _calls(self, old: Call, new: Call) -> Iterator[Lead]:
        inside = list(self._trees(old.arguments, new.arguments, old.path, new.path))
        function, place = new.function, self._place(new.path)
        if function is TAKEN_BRANCH:
            differs = (old.arguments is OMITTED) != (new.arguments is OMITTED) or any(
                lead.source in (Source.EDITED, Source.ADDED, Source.REMOVED) for lead in inside
            )
            written = _written(self.new, new.path) if differs else None
            flipped = self._of_condition(written[0], new.path) if isinstance(written, list) else []
            yield from flipped or inside
            return
        yield from inside
        if any(function is reader for reader in _PARAMETER_READERS):
            if not inside and _value(self.old, old) != _value(self.new, new):
                yield Lead(Source.PARAMETER, place, self._argument(new, 0))
        elif function is references.GET_FILE:
            name = self._argument(new, 0)
            if not inside and self.old.files.get(name) != self.new.files.get(name):
                yield Lead(Source.FILE, place, name)
        elif function is references.GET_RESOURCE:
            yield Lead(Source.REFERENCE, place, self._argument(new, 0))
        elif references.reads_attribute(function):
            name, attribute = self._argument(new, 0), self._argument(new, 1)
            yield Lead(Source.ATTRIBUTE, place, name, attribute or None)

    def _of_condition(self, written: Any, used_at: Path) -> list[Lead]:
        through = written if isinstance(written, str) else "", self._place(used_at)
        return [
            Lead(source, place, name, condition=through)
            for source, place, name in self._in_condition(written, used_at, set())
        ]

    def _in_condition(
        self, written: Any, path: Path, seen: set[str]
    ) -> Iterator[tuple[Source, Place, str]]:
        before, after = (side.template.section("conditions") for side in (self.old, self.new))
        if isinstance(written, str) and written in after and written not in seen:
            seen.add(written)
            path = self.new.template.dialect.spell("conditions"), written
            if before.get(written) != after[written]:
                yield Source.EDITED, self._place(path), ""
            else:
                yield from self._in_condition(after[written], path, seen)
        elif isinstance(written, dict | list):
            for key, item in written.items() if isinstance(written, dict) else enumerate(written):
                name = item[0] if isinstance(item, list) and item else item
                if key not in ("get_param", "Ref") or not isinstance(name, str):
                    yield from self._in_condition(item, (*path, key), seen)
                elif self.old.parameters.get(name) != self.new.parameters.get(name):
                    yield Source.PARAMETER, self._place((*path, key)), name

    def _argument(self, call: Call, index: int) -> str:
        listed = call.arguments if isinstance(call.arguments, list) else [call.arguments]
        value = _value(self.new, listed[index]) if index < len(listed) else ""
        return value if isinstance(value, str) else ""

    def _place(self, path: Path) -> Place:
        return self.new.template.document.place(*path)


def _value(blueprint: Blueprint, tree: Any) -> Any:
    try:
        return blueprint.evaluate(Expression(tree), UnknownScope())
    except TemplateError:
        return UNKNOWN


def _written(blueprint: Blueprint, path: Path) -> Any:
    found: Any = blueprint.template.raw
    try:
        for key in path:
            found = found[key]
    except (LookupError, TypeError):
        return None
    return found
