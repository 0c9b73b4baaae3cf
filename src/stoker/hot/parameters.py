"""A template's parameter, and how its values are read and shown."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from stoker.hot.constraints import (
    AllowedPattern,
    AllowedValues,
    Constraint,
    Custom,
    Length,
    Modulo,
    Range,
)
from stoker.hot.functions.arguments import kind_of
from stoker.hot.loading import load_document
from stoker.hot.problems import Place, TemplateError
from stoker.hot.scalars import to_boolean, to_number
from stoker.hot.unknown import UNKNOWN, is_known

CFN_TYPE_NAMES = {
    "string": "String",
    "number": "Number",
    "comma_delimited_list": "CommaDelimitedList",
    "json": "Json",
    "boolean": "Boolean",
}


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str
    default: Any = None  # as written; null is no default
    hidden: bool = False
    immutable: bool = False
    label: str = ""
    description: str = ""
    tags: tuple[Any, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    place: Place = field(default_factory=Place)

    @property
    def has_default(self) -> bool:
        return self.default is not None

    def parse(self, value: Any) -> Any:
        """`value` as this type, constraints aside. A ValueError never quotes a hidden value."""
        try:
            return UNKNOWN if value is UNKNOWN else _PARSERS[self.type](value)
        except ValueError:
            if not self.hidden:
                raise
        raise ValueError(f"the hidden value is not a valid {self.type}")

    def as_text(self, value: Any) -> str:
        """A parsed value as a stack's `parameters` show it. Masking is up to the caller."""
        if not is_known(value):
            return UNKNOWN.value
        if self.type == "comma_delimited_list":
            return ",".join(value)
        return json.dumps(value) if self.type == "json" else str(value)

    def describe(self, value: Any = None, default: Any = None) -> dict[str, Any]:
        """The entry in a validation's `Parameters`, given an environment's value and default."""
        entry = {
            "Type": CFN_TYPE_NAMES[self.type],
            "Description": self.description,
            "NoEcho": "true" if self.hidden else "false",
            "Label": self.label or self.name,
            "Default": self.default if default is None else default,
            "Value": value or None,
            "Tags": list(self.tags) or None,
        }
        for constraint in self.constraints:
            entry |= {key: item for key, item in _fields(constraint).items() if item is not None}
        if descriptions := [str(rule.description) for rule in self.constraints if rule.description]:
            entry["ConstraintDescription"] = " ".join(descriptions)
        return {key: item for key, item in entry.items() if item is not None}


def _fields(constraint: Constraint) -> dict[str, Any]:
    match constraint:
        case Length(low, high):
            return {"MinLength": low, "MaxLength": high}
        case Range(low, high):
            return {"MinValue": low, "MaxValue": high}
        case Modulo(step, offset):
            return {"Step": step, "Offset": offset}
        case AllowedValues(values):
            return {"AllowedValues": list(values)}
        case AllowedPattern(pattern):
            return {"AllowedPattern": pattern}
        case Custom(name):
            return {"CustomConstraint": name}


def _parse_string(value: Any) -> Any:
    return str(value) if is_known(value) else UNKNOWN


def _parse_number(value: Any) -> int | float:
    number = to_number(value)
    if isinstance(number, float) and not math.isfinite(number):
        raise ValueError(f'"{value}" is not a finite number')
    return number


def _parse_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return list(map(_parse_string, value))
    if not isinstance(value, str):
        raise ValueError(f"the value must be a list or comma-delimited text, not {kind_of(value)}")
    return value.split(",") if value else []


def _parse_json(value: Any) -> Any:
    if value == "" or not is_known(value):
        return value
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
        return load_document({"value": parsed}, "").data["value"]
    except (ValueError, RecursionError, TemplateError) as error:
        raise ValueError(f"the value must be valid JSON: {error}") from None


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "string": _parse_string,
    "number": _parse_number,
    "comma_delimited_list": _parse_list,
    "json": _parse_json,
    "boolean": to_boolean,
}
