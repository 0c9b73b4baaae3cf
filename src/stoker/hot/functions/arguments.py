"""Checks that many functions make of their arguments. Messages name types, never values."""

from collections.abc import Callable
from types import NoneType
from typing import Any

from stoker.hot.expressions import Call
from stoker.hot.unknown import UNKNOWN

_KINDS: dict[type, str] = {
    NoneType: "null",
    bool: "a boolean",
    int: "a number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "a map",
    Call: "a function",
}


def kind_of(value: Any) -> str:
    return next((word for kind, word in _KINDS.items() if isinstance(value, kind)), "unknown")


def expect(value: Any, what: str, *kinds: type) -> None:
    """Refuses a value that is known and of none of these kinds."""
    if value is not UNKNOWN and not isinstance(value, kinds):
        words = dict.fromkeys(_KINDS[kind] for kind in kinds if kind is not Call)
        raise ValueError(f"{what} must be {' or '.join(words)}, not {kind_of(value)}.")


def usage(form: str) -> ValueError:
    return ValueError(f"The arguments must have the form {form}.")


def list_of(form: str, fewest: int, most: float | None = None) -> Callable[[Any], None]:
    """A check for a list of arguments: exactly `fewest`, unless `most` is given."""

    def check(arguments: Any) -> None:
        if not isinstance(arguments, list) or not fewest <= len(arguments) <= (most or fewest):
            raise usage(form)

    return check


def map_with(form: str, *required: str) -> Callable[[Any], None]:
    def check(arguments: Any) -> None:
        if not isinstance(arguments, dict) or not all(key in arguments for key in required):
            raise usage(form)

    return check
