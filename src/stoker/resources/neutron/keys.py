"""The names of implicit dependencies and of holdings, which other services' types share."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from stoker.hot.unknown import is_known
from stoker.model.records import Json

# A floating address needs a route from its port to the outside. Which router gives that route
# cannot be told from the template, so it waits for them all.
ANY_INTERFACE, ANY_GATEWAY = "router-interface", "router-gateway"
ROUTED = (ANY_INTERFACE, ANY_GATEWAY)
ANY_SUBNET = "subnet"


def subnets_of(network: Any) -> str:
    return f"subnets-of/{network}"


def interfaces_of(router: Any) -> str:
    return f"interfaces-of/{router}"


def gateway_of(router: Any) -> str:
    return f"gateway-of/{router}"


def holding(kind: str, *parts: Any) -> set[str]:
    """One holding, or none if a part is missing or not known yet."""
    if None in parts or not is_known(parts):
        return set()
    return {"/".join(map(str, (kind, *parts)))}


def addresses(network: Any, fixed_ips: Any) -> set[str]:
    """The holdings for those entries of a `fixed_ips` list that name an address."""
    return {
        name
        for entry in entries(fixed_ips)
        for name in holding("address", network, canonical_ip(entry.get("ip_address")))
    }


def last_part(name: str) -> str:
    return name.rpartition("/")[2]


def entries(value: Any) -> Iterable[Json]:
    """The maps in a list, leaving out whatever is not known yet."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else ()


def canonical_ip(value: Any) -> Any:
    """An address as Neutron writes it."""
    with suppress(ValueError):
        return str(ip_address(value)) if isinstance(value, str) else value
    return value
