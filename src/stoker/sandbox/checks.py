"""Checks of single values, in JSON Schema's words, as most services give them."""

import base64
import ipaddress
import re
from collections.abc import Callable
from typing import Any

UUID = re.compile(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_METADATA_KEY = re.compile(r"[a-zA-Z0-9_:. -]{1,255}")

Check = Callable[[Any], str | None]
"""Says what is wrong with a value, if anything."""


def anything(value: Any) -> None:
    return None


def text(value: Any, longest: int = 255) -> str | None:
    if not isinstance(value, str):
        return "is not of type 'string'"
    return "is too long" if len(value) > longest else None


def name(value: Any) -> str | None:
    if problem := text(value):
        return problem
    if not value:
        return "is too short"
    return None if value == value.strip() and value.isprintable() else "is not a 'name'"


def identifier(value: Any) -> str | None:
    return text(value) or (None if UUID.fullmatch(value) else "is not a 'uuid'")


def integer(value: Any) -> str | None:
    return None if re.fullmatch(r"-?[0-9]+", str(value)) else "is not of type 'integer'"


def boolean(value: Any) -> str | None:
    spellings = ("true", "false", "1", "0", "on", "off", "yes", "no")
    return None if str(value).lower() in spellings else "is not of type 'boolean'"


def is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "1", "on", "yes")


def user_data(value: Any) -> str | None:
    if problem := text(value, 65535):
        return problem
    try:
        base64.b64decode(value)
    except ValueError:
        return "is not a 'base64'"
    return None


def metadata(value: Any) -> str | None:
    if not isinstance(value, dict):
        return "is not of type 'object'"
    if not all(map(_METADATA_KEY.fullmatch, value)):
        return "has a key that does not match '^[a-zA-Z0-9-_:. ]{1,255}$'"
    return next(filter(None, map(text, value.values())), None)


def tag(value: Any) -> str | None:
    return text(value, 60) or (
        None if re.fullmatch("[^,/]+", value) else "does not match '^[^,/]*$'"
    )


def list_of(item: Check, longest: int = 1000) -> Check:
    def check(value: Any) -> str | None:
        if not isinstance(value, list):
            return "is not of type 'array'"
        return "is too long" if len(value) > longest else next(filter(None, map(item, value)), None)

    return check


def optional(check: Check) -> Check:
    return lambda value: None if value is None else check(value)


def one_of(*choices: str) -> Check:
    return lambda value: None if value in choices else f"is not one of {list(choices)}"


def address(value: Any) -> str | None:
    try:
        ipaddress.ip_address(str(value))
    except ValueError:
        return "is not a valid IP address"
    return None
