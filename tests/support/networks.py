"""Pieces of templates for tests that need networks of their own."""

from support.templates import ref, resource


def neutron(kind, **properties):
    return resource(f"OS::Neutron::{kind}", **properties)


def pinned(address, **properties):
    return neutron("Port", network=ref("net"), fixed_ips=[{"ip_address": address}], **properties)


NET = {"net": neutron("Net")}
LAN = NET | {"subnet": neutron("Subnet", network=ref("net"), cidr="10.9.0.0/24")}
ROUTER = {"router": neutron("Router", external_gateway_info={"network": "public"})}
ROUTED = (
    LAN
    | ROUTER
    | {"interface": neutron("RouterInterface", router=ref("router"), subnet=ref("subnet"))}
)
PORTS = {"one": pinned("10.9.0.11"), "two": pinned("10.9.0.12")}
ADDRESS = {"address": neutron("FloatingIP", floating_network="public")}


def shown(world, stack, name, key):
    """A resource's object, straight from Neutron."""
    return world.cloud.api("network").get(f"/{key.replace('_', '-')}s/{stack.id_of(name)}")[key]
