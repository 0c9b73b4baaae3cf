"""Nova's conventions: microversions, error bodies, links, paging and the checking of bodies."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from stoker.sandbox.checks import (
    Check,
    anything,
    boolean,
    identifier,
    integer,
    is_true,
    list_of,
    metadata,
    name,
    one_of,
    optional,
    tag,
    text,
    user_data,
)
from stoker.sandbox.paging import first_page, linked
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request

__all__ = [
    "NEWEST",
    "PRECISE_TIME",
    "Check",
    "Field",
    "anything",
    "boolean",
    "checked",
    "error_body",
    "identifier",
    "integer",
    "invalid",
    "is_true",
    "links",
    "list_of",
    "metadata",
    "name",
    "negotiate",
    "one_of",
    "optional",
    "paged",
    "payload",
    "refuse_name_filter",
    "require_admin",
    "require_version",
    "single_action",
    "tag",
    "text",
    "unknown_marker",
    "user_data",
]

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


def refuse_name_filter(request: Request) -> None:
    if "name" in request.query and request.version >= 75:
        raise ApiError(400, "Additional properties are not allowed ('name' was unexpected)")


def single_action(request: Request) -> tuple[str, Any]:
    if not isinstance(request.body, dict) or len(request.body) != 1:
        raise ApiError(400, "Malformed request body")
    ((name, given),) = request.body.items()
    return name, given
