"""Address scopes and subnet pools."""

from collections.abc import Iterable
from dataclasses import replace
from ipaddress import collapse_addresses, ip_network
from itertools import combinations
from typing import Any

from stoker.hot.constraints import Length, Range
from stoker.hot.unknown import is_known
from stoker.model.records import Json
from stoker.model.schema import Boolean, Integer, List, Property, String
from stoker.resources.neutron import declare
from stoker.resources.neutron.base import NeutronType


def _count(description: str) -> Property:
    return Integer(description, update=True, constraints=[Range(min=0)])


class AddressScope(NeutronType):
    """A space within which the subnets of its pools do not overlap."""

    name = "OS::Neutron::AddressScope"
    path, key = "/address-scopes", "address_scope"
    extension = "address-scope"
    marker_field = "name"
    properties = {
        "name": declare.NAME,
        "shared": declare.SHARED,
        "tenant_id": replace(declare.TENANT, custom="keystone.project"),
        "ip_version": Integer("4 or 6.", default=4, choices=(4, 6)),
    }


class SubnetPool(NeutronType):
    """Ranges of addresses that subnets are cut from."""

    name = "OS::Neutron::SubnetPool"
    quota = "network/subnetpool"
    path, key = "/subnetpools", "subnetpool"
    extension = "subnet_allocation"
    properties = {
        "name": declare.NAME,
        "prefixes": List(
            "Its ranges. An update may only add to them.",
            of=String(custom="net_cidr"),
            required=True,
            update=True,
            unordered=True,
            constraints=[Length(min=1)],
        ),
        "address_scope": replace(declare.reference("address_scope", "Its scope."), update=True),
        "default_quota": _count("How many addresses, or /64s for IPv6, each project may take."),
        "default_prefixlen": _count("The prefix length of a subnet that asks for none."),
        "min_prefixlen": _count("The shortest prefix that a subnet may have."),
        "max_prefixlen": _count("The longest prefix that a subnet may have."),
        "is_default": Boolean("Whether it is the cloud's default.", default=False, update=True),
        "tenant_id": declare.TENANT,
        "shared": declare.fixed(declare.SHARED),
        "tags": declare.TAGS,
    }

    def check(self, properties: Json) -> Iterable[str]:
        ascending = ("min_prefixlen", "default_prefixlen", "max_prefixlen")
        given = [name for name in ascending if declare.is_given(properties, name)]
        for lower, higher in combinations(given, 2):
            if properties[lower] > properties[higher]:
                yield f"{lower} must not be above {higher}"

    def normalize(self, properties: Json) -> Json:
        found = super().normalize(properties)
        if is_known(prefixes := found.get("prefixes")) and prefixes:
            found["prefixes"] = _merged(prefixes)
        return found


def _merged(prefixes: list[str]) -> list[str]:
    """Neutron joins neighbouring ranges."""
    try:
        ranges: list[Any] = [ip_network(prefix, strict=False) for prefix in prefixes]
        return [str(cidr) for cidr in collapse_addresses(ranges)]
    except (TypeError, ValueError):  # Neutron will say what is wrong with them
        return prefixes
