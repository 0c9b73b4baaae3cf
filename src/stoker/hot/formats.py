"""The custom constraints that need no cloud. Each gives what is wrong with a value, or None."""

import ipaddress
import json
import re
import zoneinfo
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import iso8601

_MAC_ADDRESS = re.compile(
    r"(?ix) [0-9a-f]{1,2} ([:-]) [0-9a-f]{1,2} (?: \1 [0-9a-f]{1,2} ){4}"
    r"    | [0-9a-f]{1,4} ([:.-]) [0-9a-f]{1,4} \2 [0-9a-f]{1,4}"
    r"    | [0-9a-f]{5,6} [:-] [0-9a-f]{5,6}"
    r"    | [0-9a-f]{11,12}"
)
_DNS_LABEL = re.compile(r"(?!-)[a-z0-9-]{1,63}(?<!-)")
_DNS_NAME_LENGTH = 255

_CRON_SHORTHANDS = ("yearly", "annually", "monthly", "weekly", "daily", "midnight", "hourly")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_WEEKDAYS = "sun mon tue wed thu fri sat"
# Lowest, highest and the words allowed: minute, hour, day, month, weekday, second, year.
_CRON_FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, "l"),
    (1, 12, _MONTHS),
    (0, 7, _WEEKDAYS),
    (0, 59, ""),
    (1970, 2099, ""),
)
_CRON_TERM = re.compile(r"(?:[*?]|l?(\d+)w?|([a-z]+))(?:-(\w+))?(?:/0*[1-9]\d*|#[1-5])?")


def _is_address(text: str) -> bool:
    ipaddress.ip_address(text)
    return "%" not in text


def _is_cidr(text: str) -> bool:
    interface = ipaddress.ip_interface(text)
    if interface.version == 4:
        return str(interface) == text
    return "/" in text and "%" not in text


def _is_dns_name(text: str) -> bool:
    name = text.removesuffix(".")
    labels = name.split(".")
    numeric_top_level = text.endswith(".") and len(labels) > 1 and labels[-1].isdigit()
    return (
        len(name) <= _DNS_NAME_LENGTH
        and all(map(_DNS_LABEL.fullmatch, labels))
        and not numeric_top_level
    )


def _is_relative_dns_name(text: str) -> bool:
    room_for_a_domain = len(text) <= _DNS_NAME_LENGTH - len(".a.")
    return room_for_a_domain and not text.endswith(".") and _is_dns_name(text)


def _is_cron_expression(text: str) -> bool:
    if text.startswith("@"):
        return text[1:].lower() in _CRON_SHORTHANDS
    fields = text.lower().split()
    return 5 <= len(fields) <= len(_CRON_FIELDS) and all(
        _is_cron_term(term, *rules)
        for terms, rules in zip(fields, _CRON_FIELDS, strict=False)
        for term in terms.split(",")
    )


def _is_cron_term(term: str, lowest: int, highest: int, words: str) -> bool:
    match = _CRON_TERM.fullmatch(term)
    return match is not None and all(
        end in words.split() or lowest <= int(end) <= highest for end in match.groups() if end
    )


def _is_json(text: str) -> bool:
    json.loads(text)
    return True


def _format(
    expected: str, accepts: Callable[[str], object], *, may_be_empty: bool = False
) -> Callable[[Any], str | None]:
    def violation(value: Any) -> str | None:
        try:
            if (may_be_empty and not value) or (isinstance(value, str) and accepts(value)):
                return None
        except (ValueError, LookupError, OSError, RecursionError):
            pass
        return f'"{value}" is not {expected}'

    return violation


FORMATS: dict[str, Callable[[Any], str | None]] = {
    "ip_addr": _format("an IP address", _is_address),
    "mac_addr": _format("a MAC address", _MAC_ADDRESS.fullmatch),
    "net_cidr": _format("a network in CIDR notation, such as 192.0.2.0/24", _is_cidr),
    "ip_or_cidr": _format(
        "an IP address or a network in CIDR notation",
        lambda text: _is_cidr(text) if "/" in text else _is_address(text),
    ),
    "dns_name": _format("a DNS name in lower case", _is_dns_name, may_be_empty=True),
    "rel_dns_name": _format(
        "a relative DNS name in lower case, with no final dot",
        _is_relative_dns_name,
        may_be_empty=True,
    ),
    "dns_domain": _format(
        "a DNS domain in lower case, with a final dot",
        lambda text: text.endswith(".") and _is_dns_name(text),
        may_be_empty=True,
    ),
    "iso_8601": _format("a time in ISO 8601 form", iso8601.parse_date),
    "cron_expression": _format("a cron expression", _is_cron_expression, may_be_empty=True),
    "timezone": _format("a known time zone", zoneinfo.ZoneInfo, may_be_empty=True),
    "expiration": _format(
        "a future time in ISO 8601 form",
        lambda text: iso8601.parse_date(text.strip()) > datetime.now(UTC),
        may_be_empty=True,
    ),
    "json_string": _format("valid JSON", _is_json, may_be_empty=True),
    "test_constr": lambda value: None,
}
