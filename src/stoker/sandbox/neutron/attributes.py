"""How Neutron reads a request body: which attributes exist, who may set them, and to what."""

import ipaddress
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from stoker.sandbox.checks import UUID
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

Convert = Callable[[Any], Any]
"""Gives the value in its stored form, or raises ValueError with the reason."""

REQUIRED, UNSET = object(), object()
_MAC = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}")


@dataclass(frozen=True)
class Attribute:
    convert: Convert
    default: Any = UNSET
    create: bool = True
    update: bool = True
    admin: bool = False
    """Only an administrator may send anything but the default."""


def invalid_input(reason: str) -> ApiError:
    return ApiError(400, f"Invalid input for operation: {reason}.", "InvalidInput")


def bad_request(resource: str, reason: str) -> ApiError:
    return ApiError(400, f"Bad {resource} request: {reason}.", "BadRequest")


def not_authorized(rule: str) -> ApiError:
    return ApiError(403, f"rule:{rule} is disallowed by policy", "PolicyNotAuthorized")


def parse(attributes: Mapping[str, Attribute], given: Record, *, creating: bool) -> Record:
    if unknown := given.keys() - attributes.keys():
        raise ApiError(400, f"Unrecognized attribute(s) '{', '.join(sorted(unknown))}'")
    values = {}
    for name, attribute in attributes.items():
        if name in given:
            if creating and not attribute.create:
                raise ApiError(400, f"Attribute '{name}' not allowed in POST")
            if not creating and not attribute.update:
                raise ApiError(400, f"Cannot update read-only attribute {name}")
            try:
                values[name] = attribute.convert(given[name])
            except ValueError as error:
                raise ApiError(400, f"Invalid input for {name}. Reason: {error}.") from error
        elif creating and attribute.default is REQUIRED:
            reason = f"Required attribute '{name}' not specified"
            raise ApiError(400, f"Failed to parse request. {reason}")
        elif creating and attribute.default is not UNSET:
            values[name] = attribute.default
    return values


def text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"'{value}' is not a valid string")
    if len(value) > 255:
        raise ValueError(f"'{value}' exceeds maximum length of 255")
    return value


def boolean(value: Any) -> bool:
    spelled = str(value).lower()
    if spelled not in ("true", "false", "1", "0"):
        raise invalid_input(f"'{value}' cannot be converted to boolean")
    return spelled in ("true", "1")


def integer(value: Any) -> int:
    try:
        return int(value)
    except (TypeError, ValueError):
        raise invalid_input(f"'{value}' is not an integer") from None


def identifier(value: Any) -> str:
    if not isinstance(value, str) or not UUID.fullmatch(value):
        raise ValueError(f"'{value}' is not a valid UUID")
    return value


def address(value: Any) -> str:
    try:
        return str(ipaddress.ip_address(str(value)))
    except ValueError:
        raise ValueError(f"'{value}' is not a valid IP address") from None


def cidr(value: Any) -> str:
    try:
        network = ipaddress.ip_network(str(value), strict=False)
    except ValueError:
        raise ValueError(f"'{value}' is not a valid IP subnet") from None
    if "/" not in value:
        raise ValueError(f"'{value}' isn't a recognized IP subnet cidr, '{network}' is recommended")
    return str(network)


def address_or_cidr(value: Any) -> str:
    (cidr if "/" in str(value) else address)(value)
    return str(value)


def mac(value: Any) -> str:
    spelled = str(value).lower().replace("-", ":")
    if not _MAC.fullmatch(spelled) or spelled in ("00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"):
        raise ValueError(f"'{value}' is not a valid MAC address")
    return spelled


def dns_domain(value: Any) -> str:
    if text(value) and not value.endswith("."):
        raise ValueError(f"'{value}' is not a FQDN")
    return str(value).lower()


def mapping(value: Any) -> Record:
    if not isinstance(value, dict):
        raise ValueError(f"'{value}' is not a dictionary")
    return value


def optional(convert: Convert) -> Convert:
    return lambda value: None if value is None else convert(value)


def one_of(*choices: Any) -> Convert:
    def convert(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"{value} is not in valid_values")
        return value

    return convert


def list_of(item: Convert, *, nullable: bool = True, unique: bool = True) -> Convert:
    def convert(value: Any) -> list[Any]:
        if value is None and nullable:
            return []
        if not isinstance(value, list):
            raise ValueError(f"'{value}' is not a list")
        items = [item(each) for each in value]
        if unique and len(set(map(repr, items))) < len(items):
            raise ValueError(f"Duplicate items in the list: '{value}'")
        return items

    return convert


def shaped(*required: str, **members: Convert) -> Convert:
    def convert(value: Any) -> Record:
        if not set(required) <= mapping(value).keys() <= members.keys():
            raise ValueError(f"Expected keys: {list(members)}. Provided keys: {list(value)}")
        return {name: members[name](value[name]) for name in members if name in value}

    return convert


NAME = Attribute(text, "")
ENABLED = Attribute(boolean, True)
READ_ONLY = Attribute(text, create=False, update=False)
PARENT = Attribute(identifier, REQUIRED, update=False)
REFERENCE = Attribute(optional(identifier), None)
ZONE_HINTS = Attribute(list_of(text), [], update=False)
ROUTES = list_of(shaped("destination", "nexthop", destination=cidr, nexthop=address))
COMMON = {
    "description": Attribute(text, ""),
    "project_id": Attribute(text, update=False),
    "tenant_id": Attribute(text, update=False),
    **dict.fromkeys(("id", "created_at", "updated_at", "revision_number"), READ_ONLY),
}
