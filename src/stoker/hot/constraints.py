"""Constraints on a value. They serve template parameters and resource properties alike."""

import json
import re
from collections.abc import Sized
from dataclasses import dataclass
from typing import Any, TypeAlias

from stoker.hot.scalars import to_boolean, to_number


@dataclass(frozen=True, slots=True)
class Length:
    min: int | None = None
    max: int | None = None
    description: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return _described(self, length=_bounds(self))

    def violation(self, value: Any) -> str | None:
        if not isinstance(value, Sized):
            return self.description or f"{_quoted(value)} has no length"
        return _out_of_range(self, len(value), f"length ({len(value)})")


@dataclass(frozen=True, slots=True)
class Range:
    min: float | None = None
    max: float | None = None
    description: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return _described(self, range=_bounds(self))

    def violation(self, value: Any) -> str | None:
        try:
            return _out_of_range(self, to_number(value), str(value))
        except ValueError as error:
            return self.description or str(error)


@dataclass(frozen=True, slots=True)
class Modulo:
    step: float
    offset: float
    description: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return _described(self, modulo={"step": self.step, "offset": self.offset})

    def violation(self, value: Any) -> str | None:
        try:
            if to_number(value) % self.step == self.offset:
                return None
        except (ValueError, OverflowError) as error:
            return self.description or str(error)
        return self.description or (
            f"{value} is not a multiple of {self.step} with an offset of {self.offset}"
        )


@dataclass(frozen=True, slots=True)
class AllowedValues:
    values: tuple[Any, ...]
    description: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return _described(self, allowed_values=list(self.values))

    def violation(self, value: Any) -> str | None:
        """Each item of a list must be allowed. A lone value's type decides how choices are read."""
        if isinstance(value, list):
            allowed = all(item in self.values for item in value)
        else:
            allowed = any(_same_when_read_alike(value, choice) for choice in self.values)
        if allowed:
            return None
        return self.description or (
            f"{_quoted(value)} is not an allowed value {_quoted(self.values)}"
        )


@dataclass(frozen=True, slots=True)
class AllowedPattern:
    pattern: str
    description: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return _described(self, allowed_pattern=self.pattern)

    def violation(self, value: Any) -> str | None:
        """For trusted patterns only: a user's may never finish, so it goes to a `Runner`."""
        return None if matches_whole(self.pattern, str(value)) else self.mismatch(value)

    def mismatch(self, value: Any) -> str:
        return self.description or f'"{value}" does not match pattern "{self.pattern}"'


@dataclass(frozen=True, slots=True)
class Custom:
    """A check known by name, made by `formats.FORMATS` or against the cloud."""

    name: str
    description: str | None = None

    def as_dict(self) -> dict[str, Any]:
        return _described(self, custom_constraint=self.name)

    def violation(self, value: Any) -> str | None:
        return None


Constraint: TypeAlias = Length | Range | Modulo | AllowedValues | AllowedPattern | Custom


def matches_whole(pattern: str, text: str) -> bool:
    """Whether the first match covers the text. Unlike `fullmatch`, `a|ab` refuses "ab"."""
    match = re.match(pattern, text)
    return match is not None and match.end() == len(text)


def _described(constraint: Constraint, **fields: Any) -> dict[str, Any]:
    if constraint.description is None:
        return fields
    return {"description": constraint.description, **fields}


def _bounds(constraint: Length | Range) -> dict[str, float]:
    bounds = {"min": constraint.min, "max": constraint.max}
    return {name: bound for name, bound in bounds.items() if bound is not None}


def _out_of_range(constraint: Length | Range, number: float, subject: str) -> str | None:
    low, high = constraint.min, constraint.max
    if (low is not None and number < low) or (high is not None and number > high):
        return constraint.description or f"{subject} is out of range (min: {low}, max: {high})"
    return None


def _same_when_read_alike(value: Any, choice: Any) -> bool:
    try:
        if isinstance(value, bool):
            return value == to_boolean(choice)
        if isinstance(value, int | float):
            return value == to_number(choice)
    except ValueError:
        return False
    return bool(value == (str(choice) if isinstance(value, str) else choice))


def _quoted(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
