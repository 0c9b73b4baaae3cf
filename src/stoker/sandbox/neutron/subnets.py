"""Subnets."""

from ipaddress import ip_address, ip_network
from itertools import pairwise

from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron import ipam
from stoker.sandbox.neutron.attributes import Attribute
from stoker.sandbox.neutron.collection import Collection
from stoker.sandbox.neutron.networks import Networks
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

_IPV6_MODE = Attribute(a.one_of("slaac", "dhcpv6-stateful", "dhcpv6-stateless"), None, update=False)
_POOLS = a.list_of(a.shaped("start", "end", start=a.address, end=a.address), nullable=False)


class Subnets(Collection):
    name = "subnet"
    missing = ("Subnet {} could not be found.", "SubnetNotFound")
    admin_fields = frozenset({"segment_id"})
    extra_filters = frozenset({"shared", "router:external"})
    attributes = {
        "name": a.NAME,
        "network_id": a.PARENT,
        "ip_version": Attribute(lambda v: a.one_of(4, 6)(a.integer(v)), a.REQUIRED, update=False),
        "cidr": Attribute(a.optional(a.cidr), None, update=False),
        "subnetpool_id": Attribute(a.optional(a.identifier), None, update=False),
        "prefixlen": Attribute(a.integer, update=False),
        "gateway_ip": Attribute(a.optional(a.address)),
        "allocation_pools": Attribute(_POOLS),
        "dns_nameservers": Attribute(a.list_of(a.address), []),
        "host_routes": Attribute(a.ROUTES, []),
        "enable_dhcp": a.ENABLED,
        "ipv6_ra_mode": _IPV6_MODE,
        "ipv6_address_mode": _IPV6_MODE,
        "service_types": Attribute(a.list_of(a.text), [], admin=True),
        "segment_id": Attribute(a.optional(a.identifier), None, admin=True),
    }

    def visible(self, record: Record) -> bool:
        network = self.cloud["networks"][record["network_id"]]
        return self.caller.owns(record) or Networks(self.cloud, self.caller).visible(network)

    def derived(self, record: Record) -> Record:
        return {"router:external": self.cloud["networks"][record["network_id"]]["router:external"]}

    def build(self, record: Record) -> Record:
        networks = Networks(self.cloud, self.caller)
        if not self.caller.owns(networks.find(record["network_id"])):
            raise a.not_authorized("create_subnet")
        if record["cidr"] is None:
            reason = "a subnetpool must be specified in the absence of a cidr"
            raise a.bad_request("subnets", reason)
        if "prefixlen" in record:
            raise a.bad_request("subnets", "cidr and prefixlen must not be supplied together")
        block = ip_network(record["cidr"])
        first_host = block[1] if block.version == 4 and block.num_addresses > 1 else block[0]
        record.setdefault("gateway_ip", str(first_host))
        _check_addresses(record)
        _check_ipv6_modes(record)
        if not record.get("allocation_pools"):
            record["allocation_pools"] = _default_pools(record)
        _check_pools(record)
        for other in self.table.where("network_id", record["network_id"]):
            if block.overlaps(ip_network(other["cidr"])):
                raise a.invalid_input(
                    f"Requested subnet with cidr: {block} for network: {record['network_id']} "
                    "overlaps with another subnet"
                )
        if ipam.is_automatic(record):
            for port in self.cloud["ports"].where("network_id", record["network_id"]):
                if port["device_owner"] not in (ipam.ROUTER_INTERFACE, ipam.FLOATING_IP):
                    fixed_ips = [*port["fixed_ips"], ipam.automatic_address(record, port)]
                    self.cloud["ports"].update(port["id"], {"fixed_ips": fixed_ips})
        networks.save(record["network_id"], {})
        return self.table.put(record)

    def revise(self, record: Record, changes: Record) -> Record:
        revised = {**record, **changes}
        _check_addresses(revised)
        gateway = record["gateway_ip"]
        port = gateway and ipam.holder(self.cloud, record["network_id"], gateway)
        if (
            port
            and revised["gateway_ip"] != gateway
            and port["device_owner"] == ipam.ROUTER_INTERFACE
        ):
            message = f"Current gateway ip {gateway} already in use by port {port['id']}."
            raise ApiError(409, f"{message} Unable to update.", "GatewayIpInUse")
        _check_pools(revised)
        return changes

    def remove(self, record: Record) -> None:
        id = record["id"]
        for port in self.cloud["ports"].where(ipam.by_subnet, id):
            if not ipam.is_automatic(record) or port["device_owner"] == ipam.ROUTER_INTERFACE:
                reason = "One or more ports have an IP allocation from this subnet."
                message = f"Unable to complete operation on subnet {id}: {reason}"
                raise ApiError(409, message, "SubnetInUse")
            others = [fixed for fixed in port["fixed_ips"] if fixed["subnet_id"] != id]
            self.cloud["ports"].update(port["id"], {"fixed_ips": others})
        self.cloud["ipam_cursors"].delete(id)
        super().remove(record)


def _check_addresses(subnet: Record) -> None:
    block, version, gateway = ip_network(subnet["cidr"]), subnet["ip_version"], subnet["gateway_ip"]
    for name, value in (("Cidr", subnet["cidr"]), ("gateway_ip", gateway)):
        if value and ip_network(value).version != version:
            raise a.invalid_input(f"{name} '{value}' does not match the ip_version '{version}'")
    if block.prefixlen == 0:
        raise a.invalid_input("0 is not allowed as CIDR prefix length")
    if subnet["enable_dhcp"] and block.num_addresses < 4:
        reason = "Subnet has a prefix length that is incompatible with DHCP service enabled"
        raise a.invalid_input(reason)
    inside = version == 4 and gateway and ipam.contains(subnet, gateway)
    if inside and not ipam.is_host_address(subnet, gateway):
        raise a.invalid_input("Gateway is not valid on subnet")
    if len(subnet["dns_nameservers"]) > 5:
        message = "The number of DNS nameservers exceeds the limit 5."
        raise ApiError(400, message, "DNSNameServersExhausted")


def _check_ipv6_modes(subnet: Record) -> None:
    modes = {subnet["ipv6_ra_mode"], subnet["ipv6_address_mode"]} - {None}
    if modes and subnet["ip_version"] == 4:
        raise a.invalid_input("ipv6_ra_mode and ipv6_address_mode are not valid for ip_version 4")
    if modes and not subnet["enable_dhcp"]:
        reason = "ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is set to False"
        raise a.invalid_input(reason)
    if len(modes) > 1:
        raise a.invalid_input("ipv6_ra_mode and ipv6_address_mode must be the same value")
    if ipam.is_automatic(subnet) and ip_network(subnet["cidr"]).prefixlen != 64:
        raise a.invalid_input(f"Invalid CIDR {subnet['cidr']} for IPv6 address mode")


def _default_pools(subnet: Record) -> list[Record]:
    block = ip_network(subnet["cidr"])
    low, high = int(block[0]), int(block[-1])
    if block.num_addresses > 2:
        low, high = low + 1, high - (block.version == 4)
    gateway = int(ip_address(subnet["gateway_ip"])) if subnet["gateway_ip"] else -1
    spans = [(low, gateway - 1), (gateway + 1, high)] if low <= gateway <= high else [(low, high)]
    family = type(block[0])
    return [{"start": str(family(x)), "end": str(family(y))} for x, y in spans if x <= y]


def _check_pools(subnet: Record) -> None:
    gateway = subnet["gateway_ip"]
    for pool in subnet["allocation_pools"]:
        span = f"{pool['start']}-{pool['end']}"
        ((low, high),) = ipam.pool_bounds([pool])
        if low > high:
            raise ApiError(
                400, f"The allocation pool {span} is not valid.", "InvalidAllocationPool"
            )
        if not all(ipam.is_host_address(subnet, end) for end in pool.values()):
            message = f"The allocation pool {span} spans beyond the subnet cidr {subnet['cidr']}."
            raise ApiError(400, message, "OutOfBoundsAllocationPool")
        if gateway and low <= int(ip_address(gateway)) <= high:
            message = f"Gateway ip {gateway} conflicts with allocation pool {span}."
            raise ApiError(409, message, "GatewayConflictWithAllocationPools")
    if any(x[1] >= y[0] for x, y in pairwise(ipam.pool_bounds(subnet["allocation_pools"]))):
        message = f"Found overlapping allocation pools for subnet {subnet['cidr']}."
        raise ApiError(409, message, "OverlappingAllocationPools")
