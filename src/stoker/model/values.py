"""Checks given properties against a schema, and gives each value its one typed form."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from stoker.hot.formats import FORMATS
from stoker.hot.problems import Place, Problem, did_you_mean
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.records import Json
from stoker.model.schema import Property, Schema

Path = tuple[str | int, ...]
# Given a kind and a name, and whether the name must exist yet, gives the id or raises ValueError.
Resolver = Callable[[str, str, bool], Any]

EMPTY: dict[str, Callable[[], Any]] = {
    "string": str,
    "integer": int,
    "number": int,
    "boolean": bool,
    "list": list,
    "map": dict,
    "any": lambda: None,
}


def convert(value_type: str, value: Any) -> Any:
    """`value` as that type, as loosely as Heat converts it. Raises ValueError."""
    if type(value) is EMPTY.get(value_type) and value_type != "map":
        return value
    match value_type, value:
        case ("any", _) | ("string", str()) | ("boolean", bool()) | ("list", list()):
            return value
        case "map", Mapping():
            return dict(value)
        case "string", int():
            return str(value)
        case "boolean", str() if value.lower() in ("true", "false"):
            return value.lower() == "true"
        case "number", int() | float() if _is_finite(value):
            return value
        case "integer" | "number", str() | int() | float():
            for parse in (int, float) if value_type == "number" else (int,):
                try:
                    if _is_finite(number := parse(value)):
                        return number
                except (ValueError, OverflowError):
                    continue
    expected = {"integer": "an integer", "boolean": "a valid boolean"}.get(value_type)
    raise ValueError(f"Value {value!r} is not {expected or f'a {value_type}'}")


def _is_finite(number: float) -> bool:
    """JSON has no other, so no other could be stored."""
    return isinstance(number, int) or math.isfinite(number)


@dataclass
class Reader:
    """Reads one resource's properties, and collects every problem instead of stopping."""

    place_of: Callable[..., Place]
    resolve: Resolver
    problems: list[Problem] = field(default_factory=list)

    def read_map(self, schema: Schema, given: Mapping[str, Any], path: Path = ()) -> Json:
        for name in given:
            if name not in schema:
                hint = did_you_mean(name, (key for key in schema if not schema[key].hidden))
                self._report((*path, name), f"Unknown Property {name}.{hint}")
        found: Json = {}
        for name, declared in schema.items():
            if name in given:
                self._read_key(found, name, declared, schema, given[name], path)
        for name, declared in schema.items():
            if name in found or declared.alias_of:
                continue
            if declared.default is not None:
                found[name] = self._read(declared, declared.default, (*path, name))
            elif declared.required and name in given:
                found[name] = self._read(declared, None, (*path, name))
            elif declared.required:
                self._report(path, f"Property {name} not assigned")
                found[name] = UNKNOWN
        return found

    def _read_key(
        self, found: Json, name: str, declared: Property, schema: Schema, value: Any, path: Path
    ) -> None:
        if not declared.implemented:
            self._report((*path, name), f"Property {name} is not implemented")
            return
        names_nothing = value == "" and self._lookup_kind(declared) is not None
        if names_nothing or (value is None and not declared.keep_null):
            return
        key = declared.alias_of or name
        if advice := declared.deprecated or (declared.alias_of and f'Use "{key}".'):
            self._report((*path, name), f'"{name}" is deprecated. {advice}', warning=True)
        value = self._read(declared, value, (*path, name))
        if key in found and is_known([value, found[key]]):
            older = (
                name
                if declared.alias_of
                else next(other for other in schema if schema[other].alias_of == name)
            )
            self._report((*path, name), f'Give "{key}" or "{older}", not both')
        found[key] = value

    def _read(self, declared: Property, value: Any, path: Path) -> Any:
        if value is UNKNOWN:
            return value
        if value is None:
            value = EMPTY[declared.type]() if declared.default is None else declared.default
        try:
            value = convert(declared.type, value)
            if isinstance(declared.of, Property):
                value = self._read_items(declared.of, value, path)
            elif declared.of is not None:
                value = self.read_map(declared.of, value, path)
            constrained = declared.all_constraints or declared.lookup
            return self._constrain(declared, value) if constrained and is_known(value) else value
        except ValueError as error:
            self._report(path, f"not a valid {declared.type}" if declared.secret else str(error))
            return UNKNOWN

    def _read_items(self, item: Property, value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {key: self._read(item, each, (*path, key)) for key, each in value.items()}
        return [self._read(item, each, (*path, at)) for at, each in enumerate(value)]

    def _constrain(self, declared: Property, value: Any) -> Any:
        for constraint in declared.all_constraints:
            if violation := constraint.violation(value):
                raise ValueError(violation)
        if declared.custom in FORMATS and (violation := FORMATS[declared.custom](value)):
            raise ValueError(violation)
        if kind := self._lookup_kind(declared):
            strict = declared.lookup is None
            if isinstance(value, list):
                return [self.resolve(kind, str(name), strict) for name in value]
            return self.resolve(kind, value, strict)
        return value

    @staticmethod
    def _lookup_kind(declared: Property) -> str | None:
        return declared.lookup or (None if declared.custom in FORMATS else declared.custom)

    def _report(self, path: Path, message: str, *, warning: bool = False) -> None:
        self.problems.append(Problem(message, self.place_of(*path), warning=warning))


def same_value(declared: Property | None, left: Any, right: Any) -> bool:
    """Whether two values of a property mean the same. An unknown value equals nothing."""
    if left is UNKNOWN or right is UNKNOWN:
        return False
    if type(left) is type(right) and type(left) in (str, int):
        return bool(left == right)
    inner = declared.of if declared else None
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(
            same_value(inner.get(key) if isinstance(inner, Mapping) else inner, value, right[key])
            for key, value in left.items()
        )
    if isinstance(left, list) and isinstance(right, list):
        item = inner if isinstance(inner, Property) else None
        if len(left) != len(right):
            return False
        if all(same_value(item, ours, theirs) for ours, theirs in zip(left, right, strict=True)):
            return True
        return bool(declared and declared.unordered) and _same_items(item, left, right)
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _same_items(item: Property | None, left: list[Any], right: list[Any]) -> bool:
    unmatched = list(right)
    for ours in left:
        matches = (at for at, theirs in enumerate(unmatched) if same_value(item, ours, theirs))
        if (at := next(matches, None)) is None:
            return False
        del unmatched[at]
    return True


def changed_properties(schema: Schema, old: Json, new: Json) -> set[str]:
    return {
        name
        for name in old.keys() | new.keys()
        if not same_value(schema.get(name), old.get(name), new.get(name))
    }
