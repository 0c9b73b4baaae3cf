"""OS::Neutron::Subnet."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Any

from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.impact import Disruption
from stoker.model.records import Action, Json, Object
from stoker.model.schema import Attribute, Boolean, Integer, List, Map, String
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType

IPV6_MODES = ("dhcpv6-stateful", "dhcpv6-stateless", "slaac")


class Subnet(NeutronType):
    """A range of addresses on a network."""

    name = "OS::Neutron::Subnet"
    quota = "network/subnet"
    carries_traffic = True
    interrupted_by = ("gateway_ip",)
    path, key = "/subnets", "subnet"
    meaningful_when_empty = ("gateway_ip",)
    properties = {
        "name": declare.NAME,
        "network": declare.reference("network", "The network that it is on.", required=True),
        "network_id": declare.older_spelling("network"),
        "cidr": String("Its range.", custom="net_cidr"),
        "subnetpool": declare.reference("subnetpool", "A pool to take the range from."),
        "prefixlen": Integer("The prefix length to take.", constraints=[Range(min=0)]),
        "ip_version": Integer("4 or 6.", default=4, choices=(4, 6)),
        "gateway_ip": String(
            'Its gateway. By default, or if "auto", the first address; if null or empty, none. '
            "An update that leaves out the address that was given removes the gateway.",
            update=True,
            keep_null=True,
        ),
        "enable_dhcp": Boolean("Whether DHCP serves it.", default=True, update=True),
        "dns_nameservers": List("The name servers that DHCP gives.", default=[], update=True),
        "allocation_pools": List(
            "The ranges that addresses are picked from. By default, all but the gateway. "
            "An update that leaves out the ranges that were given removes them all.",
            update=True,
            unordered=True,
            of=Map(
                of={
                    "start": String("The first address.", required=True, custom="ip_addr"),
                    "end": String("The last address.", required=True, custom="ip_addr"),
                }
            ),
        ),
        "host_routes": List(
            "The routes that DHCP gives.", of=declare.ROUTE, update=True, unordered=True
        ),
        "ipv6_ra_mode": String("What routers advertise.", choices=IPV6_MODES),
        "ipv6_address_mode": String("How ports get their addresses.", choices=IPV6_MODES),
        "segment": replace(declare.reference("segment", "The segment that it is on."), update=True),
        "tenant_id": declare.TENANT,
        "value_specs": declare.VALUE_SPECS,
        "tags": declare.TAGS,
    }
    attributes = {
        **declare.echoed(
            properties, "cidr", "dns_nameservers", "enable_dhcp", "host_routes", "ip_version"
        ),
        "name": declare.NAME_ATTRIBUTE,
        "tenant_id": declare.TENANT_ATTRIBUTE,
        "network_id": Attribute("string", "The id of its network."),
        "gateway_ip": Attribute("string", "Its gateway's address."),
        "allocation_pools": Attribute(
            "list", "The ranges that addresses are picked from.", follows=("gateway_ip",)
        ),
    }

    def check(self, properties: Json) -> Iterable[str]:
        yield from declare.exactly_one(properties, "subnetpool", "cidr")
        yield from declare.not_both(properties, "prefixlen", "cidr")
        modes = {
            properties[name]
            for name in ("ipv6_ra_mode", "ipv6_address_mode")
            if declare.is_given(properties, name)
        }
        if modes and properties.get("ip_version") == 4:
            yield "ipv6_ra_mode and ipv6_address_mode need ip_version 6"
        if len(modes) > 1:
            yield "ipv6_ra_mode and ipv6_address_mode must be equal if both are given"
        gateway = properties.get("gateway_ip")
        if isinstance(gateway, str) and gateway not in ("", "~", "auto"):
            try:
                ip_address(gateway)
            except ValueError:
                yield f'gateway_ip "{gateway}" is not an IP address'

    def normalize(self, properties: Json) -> Json:
        found = super().normalize(properties)
        if cidr := _parsed(found.get("cidr")):
            found["cidr"] = str(cidr)
        if (gateway := found.get("gateway_ip", "auto")) != "auto":
            found["gateway_ip"] = "" if gateway == "~" else keys.canonical_ip(gateway)
        return found

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        leases_end = "enable_dhcp" in changed and wanted.get("enable_dhcp") is not True
        return [Disruption.NETWORK] if leases_end else super().disruption(recorded, changed, wanted)

    def offers(self, properties: Json) -> Iterable[str]:
        return [keys.subnets_of(properties.get("network")), keys.ANY_SUBNET]

    # Ranges on one network may not overlap, which two do exactly if one contains the other. So a
    # subnet holds "cidr" for its own range and "part-of" for each wider one, and a newcomer wants
    # "part-of" for its own range and "cidr" for that and each wider one.

    def wants(self, properties: Json) -> Collection[str]:
        return _ranges(properties.get("network"), properties.get("cidr"), "part-of", "cidr")

    def holds(self, recorded: Object) -> Collection[str]:
        cidr = recorded.seen.get("cidr") or recorded.properties.get("cidr")
        return _ranges(recorded.properties.get("network"), cidr, "cidr", "part-of")

    def body(self, recorded: Object, properties: Json) -> Json:
        body = super().body(recorded, properties)
        if body.get("gateway_ip") == "auto":
            del body["gateway_ip"]
        return body | {"gateway_ip": None} if body.get("gateway_ip") == "" else body

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        """Neutron works out the default gateway and pools only on a create.

        As in Heat, an update removes what it leaves out. Going back restores the defaults.
        """
        fields = super().changes(context, changed)
        wanted = self.body(context.object, context.properties)
        cidr = ip_network(context.seen["cidr"])
        going_back = context.operation.undoes or context.operation.action is Action.RESTORE
        before = {} if going_back else self.body(context.object, context.object.properties)
        if "gateway_ip" in changed and "gateway_ip" not in wanted:
            first = str(cidr[1] if cidr.version == 4 else cidr[0])
            left_out = before.get("gateway_ip") and "gateway_ip" not in context.properties
            fields["gateway_ip"] = None if left_out else first
        gateway = fields.get("gateway_ip", context.seen["gateway_ip"])
        moved = gateway != context.seen["gateway_ip"]
        if "allocation_pools" not in wanted and before.get("allocation_pools"):
            fields["allocation_pools"] = []
        elif "allocation_pools" not in wanted and (moved or "allocation_pools" in fields):
            fields["allocation_pools"] = _pools_around(cidr, gateway)
        return fields


def _parsed(cidr: Any) -> IPv4Network | IPv6Network | None:
    try:
        return ip_network(cidr, strict=False) if isinstance(cidr, str) else None
    except ValueError:
        return None


def _ranges(network: Any, text: Any, own_kind: str, wider_kind: str) -> set[str]:
    if (cidr := _parsed(text)) is None:
        return set()
    wider = (cidr.supernet(steps) for steps in range(1, cidr.prefixlen + 1))
    names = [("cidr", cidr), (own_kind, cidr), *((wider_kind, each) for each in wider)]
    return {name for kind, each in names for name in keys.holding(kind, network, each)}


def _pools_around(cidr: IPv4Network | IPv6Network, gateway: str | None) -> list[Json]:
    first, last = 1, cidr.num_addresses - (2 if cidr.version == 4 else 1)
    spans = [(first, last)]
    if gateway and ip_address(gateway) in cidr:
        at = int(ip_address(gateway)) - int(cidr[0])
        spans = [(first, min(at - 1, last)), (at + 1, last)]
    return [{"start": str(cidr[low]), "end": str(cidr[high])} for low, high in spans if low <= high]
