"""The conventions that Octavia and Aodh share: how they check bodies, and word errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from stoker.sandbox.checks import Check, integer
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

REQUIRED = object()


@dataclass(frozen=True)
class Field:
    check: Check
    default: Any = None
    update: bool = True


def fault_body(error: ApiError) -> Record:
    side = "Client" if error.status < 500 else "Server"
    return {"faultcode": side, "faultstring": error.message, "debuginfo": None}


def within(least: int, most: int = 2**31) -> Check:
    return lambda value: (
        integer(value) or (None if least <= int(value) <= most else f"is not in {least}..{most}")
    )


def invalid(name: str, value: Any, reason: str) -> ApiError:
    return ApiError(400, f"Invalid input for field/attribute {name}. Value: '{value}'. {reason}")


def parse(fields: Mapping[str, Field], given: Record, *, creating: bool = True) -> Record:
    """Null stands for the default, as does a field that a create omits."""
    if unknown := [
        name for name in given if name not in fields or not (creating or fields[name].update)
    ]:
        raise ApiError(400, f"Unknown attribute for argument: {', '.join(unknown)}")
    values = {}
    for name in fields if creating else given:
        value = given.get(name)
        if value is None and fields[name].default is REQUIRED:
            raise invalid(name, None, "Mandatory field missing.")
        if value is not None and (problem := fields[name].check(value)):
            raise invalid(name, value, f"It {problem}.")
        values[name] = fields[name].default if value is None else value
    return values
