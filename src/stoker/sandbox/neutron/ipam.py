"""Hands out addresses. An address is taken for exactly as long as a port holds it."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import chain

from stoker.sandbox.cloud import Cloud
from stoker.sandbox.neutron.attributes import invalid_input
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

ROUTER_INTERFACE = "network:router_interface"
ROUTER_GATEWAY = "network:router_gateway"
FLOATING_IP = "network:floatingip"


def by_subnet(port: Record) -> list[str]:
    return [fixed["subnet_id"] for fixed in port["fixed_ips"]]


def by_address(port: Record) -> list[tuple[str, str]]:
    return [(port["network_id"], fixed["ip_address"]) for fixed in port["fixed_ips"]]


def holder(cloud: Cloud, network_id: str, address: str) -> Record | None:
    return cloud["ports"].first(by_address, (network_id, address))


def contains(subnet: Record, address: str) -> bool:
    return ip_address(address) in ip_network(subnet["cidr"])


def is_host_address(subnet: Record, address: str) -> bool:
    network, host = ip_network(subnet["cidr"]), ip_address(address)
    if host not in network:
        return False
    reserved = (network[0], network[-1]) if network.version == 4 else (network[0],)
    return network.num_addresses <= 2 or host not in reserved


def is_automatic(subnet: Record) -> bool:
    """Whether every port gets an address here that follows from its MAC."""
    return bool(
        {subnet["ipv6_address_mode"], subnet["ipv6_ra_mode"]} & {"slaac", "dhcpv6-stateless"}
    )


def automatic_address(subnet: Record, port: Record) -> Record:
    octets = bytes.fromhex(port["mac_address"].replace(":", ""))
    eui64 = bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:]
    return _fixed(subnet, str(ip_network(subnet["cidr"])[int.from_bytes(eui64)]))


def assign(cloud: Cloud, port: Record, wanted: list[Record] | None) -> list[Record]:
    """The port's fixed IPs after asking for `wanted`; None leaves the choice to Neutron."""
    subnets = cloud["subnets"].where("network_id", port["network_id"])
    if wanted is None:
        return _choose(cloud, port, subnets)
    resolved = [
        (_subnet_for(cloud, port, subnets, each), each.get("ip_address")) for each in wanted
    ]
    named = [_fixed(subnet, address) for subnet, address in resolved if address]
    keepable = [each for each in port.get("fixed_ips", ()) if each not in named]
    assigned: list[Record] = []
    for subnet, address in resolved:
        if address:
            fixed = _claim(cloud, port, subnet, address, assigned)
        elif kept := next((each for each in keepable if each["subnet_id"] == subnet["id"]), None):
            keepable.remove(kept)
            fixed = kept
        elif is_automatic(subnet):
            fixed = automatic_address(subnet, port)
        else:
            fixed = _allocate(cloud, [subnet], [*named, *assigned])
        assigned.append(fixed)
    return assigned


def _fixed(subnet: Record, address: str) -> Record:
    return {"subnet_id": subnet["id"], "ip_address": address}


def _choose(cloud: Cloud, port: Record, subnets: list[Record]) -> list[Record]:
    pooled = [subnet for subnet in subnets if not is_automatic(subnet)]
    families = [[each for each in pooled if each["ip_version"] == version] for version in (4, 6)]
    allocated = [_allocate(cloud, family, []) for family in families if family]
    return allocated + [automatic_address(each, port) for each in subnets if is_automatic(each)]


def _subnet_for(cloud: Cloud, port: Record, subnets: list[Record], wanted: Record) -> Record:
    if id := wanted.get("subnet_id"):
        subnet = cloud["subnets"].get(id)
        if subnet is None:
            raise ApiError(404, f"Subnet {id} could not be found.", "SubnetNotFound")
        if subnet["network_id"] != port["network_id"]:
            raise invalid_input(
                f"Failed to create port on network {port['network_id']}, "
                f"because fixed_ips included invalid subnet {id}"
            )
        return subnet
    if not (address := wanted.get("ip_address")):
        raise invalid_input("IP allocation requires subnet_id or ip_address")
    for subnet in subnets:
        if is_host_address(subnet, address):
            return subnet
    message = (
        f"IP address {address} is not a valid IP for any of the subnets on the specified network."
    )
    raise ApiError(400, message, "InvalidIpForNetwork")


def _claim(cloud: Cloud, port: Record, subnet: Record, address: str, mine: list[Record]) -> Record:
    fixed = _fixed(subnet, address)
    if not is_host_address(subnet, address):
        message = f"IP address {address} is not a valid IP for the specified subnet."
        raise ApiError(400, message, "InvalidIpForSubnet")
    other = holder(cloud, subnet["network_id"], address)
    if fixed in mine or (other and other["id"] != port["id"]):
        message = f"IP address {address} already allocated in subnet {subnet['id']}"
        raise ApiError(409, message, "IpAddressAlreadyAllocated")
    chosen_freely = not other and port["device_owner"] != ROUTER_INTERFACE
    if is_automatic(subnet) and chosen_freely and fixed != automatic_address(subnet, port):
        raise invalid_input(
            f"IPv6 address {address} cannot be directly assigned to a port on subnet "
            f"{subnet['id']} as the subnet is configured for automatic addresses"
        )
    return fixed


def _allocate(cloud: Cloud, subnets: list[Record], reserved: list[Record]) -> Record:
    for subnet in subnets:
        cursor = cloud["ipam_cursors"].get(subnet["id"])
        family = IPv4Address if subnet["ip_version"] == 4 else IPv6Address
        for number in _candidates(subnet, cursor["next"] if cursor else 0):
            fixed = _fixed(subnet, str(family(number)))
            if fixed not in reserved and not holder(
                cloud, subnet["network_id"], fixed["ip_address"]
            ):
                cloud["ipam_cursors"].put({"id": subnet["id"], "next": number + 1})
                return fixed
    message = f"No more IP addresses available on network {subnets[0]['network_id']}."
    raise ApiError(409, message, "IpAddressGenerationFailure")


def pool_bounds(pools: list[Record]) -> list[tuple[int, int]]:
    return sorted((int(ip_address(each["start"])), int(ip_address(each["end"]))) for each in pools)


def _candidates(subnet: Record, start: int) -> Iterator[int]:
    """Once around the pools. A freed address comes last, so nothing gets it back by luck."""
    bounds = pool_bounds(subnet["allocation_pools"])
    ahead = (range(max(low, start), high + 1) for low, high in bounds)
    behind = (range(low, min(high + 1, start)) for low, high in bounds)
    return chain(*ahead, *behind)
