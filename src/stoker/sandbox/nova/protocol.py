"""Nova's conventions: microversions, error bodies, links, paging and the checking of bodies."""

import base64
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from stoker.sandbox.paging import first_page, linked
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request

NEWEST = 104
PRECISE_TIME = "%Y-%m-%dT%H:%M:%S.000000"

_ERROR_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
}
_UUID = re.compile(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}")
_METADATA_KEY = re.compile(r"[a-zA-Z0-9_:. -]{1,255}")

Check = Callable[[Any], str | None]
"""Says what is wrong with a value, if anything."""


def negotiate(request: Request) -> dict[str, str]:
    named = re.search(r"compute\s+([^\s,]+)", request.headers.get("openstack-api-version", ""))
    asked = named[1] if named else request.headers.get("x-openstack-nova-api-version", "2.1")
    if not (parts := re.fullmatch(r"(\d+)\.(\d+)", f"2.{NEWEST}" if asked == "latest" else asked)):
        raise ApiError(400, f"API Version String {asked} is of invalid format.")
    if parts[1] != "2" or not 1 <= int(parts[2]) <= NEWEST:
        bounds = f"Minimum is 2.1 and maximum is 2.{NEWEST}."
        raise ApiError(406, f"Version {asked} is not supported by the API. {bounds}")
    request.version = int(parts[2])
    return {
        "OpenStack-API-Version": f"compute {parts[0]}",
        "X-OpenStack-Nova-API-Version": parts[0],
        "Vary": "OpenStack-API-Version, X-OpenStack-Nova-API-Version",
    }


def error_body(error: ApiError) -> Record:
    name = _ERROR_NAMES.get(error.status, "computeFault")
    return {name: {"code": error.status, "message": error.message}}


def require_version(request: Request, since: int) -> None:
    if request.version < since:
        raise ApiError(404, "The resource could not be found.")


def require_admin(request: Request, rule: str) -> None:
    if not request.caller.is_admin:
        raise ApiError(403, f"Policy doesn't allow os_compute_api:{rule} to be performed.")


def links(request: Request, kind: str, id: str) -> list[Record]:
    """The link to the object itself, then its bookmark."""
    root = f"{request.cloud.url}/compute"
    return [
        {"rel": "self", "href": f"{root}/v2.1/{kind}/{id}"},
        {"rel": "bookmark", "href": f"{root}/{kind}/{id}"},
    ]


def unknown_marker(marker: str) -> ApiError:
    return ApiError(400, f"marker [{marker}] not found")


def paged(request: Request, key: str, views: Iterable[Record]) -> Reply:
    return Reply(linked(request, key, *first_page(request, views, most=1000)))


@dataclass(frozen=True)
class Field:
    check: Check
    required: bool = False
    since: int = 0
    until: int = NEWEST


def invalid(name: str, value: Any, reason: str) -> ApiError:
    shown = str(value)[:1000]
    return ApiError(400, f"Invalid input for field/attribute {name}. Value: {shown}. {reason}")


def checked(request: Request, name: str, given: Any, schema: Mapping[str, Field]) -> Record:
    if not isinstance(given, dict):
        raise invalid(name, given, f"{given!r} is not of type 'object'")
    fields = {
        key: each for key, each in schema.items() if each.since <= request.version <= each.until
    }
    for key, value in given.items():
        if key not in fields:
            reason = f"Additional properties are not allowed ('{key}' was unexpected)"
            raise invalid(name, given, reason)
        if problem := fields[key].check(value):
            raise invalid(key, value, f"{repr(value)[:1000]} {problem}")
    for key, each in fields.items():
        if each.required and key not in given:
            raise invalid(name, given, f"'{key}' is a required property")
    return given


def payload(request: Request, name: str, schema: Mapping[str, Field]) -> Record:
    return checked(request, name, request.payload(name), schema)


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
    return text(value) or (None if _UUID.fullmatch(value) else "is not a 'uuid'")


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


def refuse_name_filter(request: Request) -> None:
    if "name" in request.query and request.version >= 75:
        raise ApiError(400, "Additional properties are not allowed ('name' was unexpected)")
