"""A router's connections to subnets and to the outside, as resources of their own."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from stoker.model.context import Cloud, Context
from stoker.model.impact import Footprint
from stoker.model.records import Json, Object
from stoker.model.steps import Steps
from stoker.model.types import Created
from stoker.resources import lookalikes
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.link import LinkType
from stoker.resources.neutron.router_calls import (
    GATEWAY,
    ROUTER_OWNERS,
    add_interface,
    read_router,
    remove_interface,
    set_gateway,
)
from stoker.resources.rest import listed_by


class RouterInterface(LinkType):
    """Connects a router to a subnet, at the subnet's gateway address or through a given port."""

    name = "OS::Neutron::RouterInterface"
    carries_traffic = True
    extension = "router"
    properties = {
        "router": declare.reference("router", "The router.", required=True),
        "subnet": declare.reference("subnet", "The subnet to connect."),
        "port": declare.reference(
            "port", "The port to connect. Neutron deletes it whenever the interface goes."
        ),
        "router_id": declare.older_spelling("router"),
        "subnet_id": declare.older_spelling("subnet"),
        "port_id": declare.older_spelling("port"),
    }

    def check(self, properties: Json) -> Iterable[str]:
        return declare.exactly_one(properties, "subnet", "port")

    def offers(self, properties: Json) -> Iterable[str]:
        return [keys.ANY_INTERFACE, keys.interfaces_of(properties.get("router"))]

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        return {"network/port": 1} if "subnet" in properties else {}

    def wants(self, properties: Json) -> Collection[str]:
        router, subnet = properties.get("router"), properties.get("subnet")
        if subnet:
            return keys.holding("gateway", subnet) | keys.holding("interface", router, subnet)
        # A router takes one port on each subnet, and which subnet this port is on cannot be told.
        return keys.holding("port", properties.get("port")) | keys.holding("interfaces", router)

    def holds(self, recorded: Object) -> Collection[str]:
        port, router = recorded.seen, recorded.properties.get("router")
        found = keys.holding("interfaces", router).union(super().holds(recorded))
        for entry in port.get("fixed_ips", ()):
            found |= keys.holding("interface", router, entry["subnet_id"])
        if "subnet" in recorded.properties:  # otherwise the addresses are the given port's
            found |= keys.addresses(port.get("network_id"), port.get("fixed_ips"))
        return found

    def link_id(self, context: Context) -> str:
        properties = context.properties
        end = "subnet" if "subnet" in properties else "port"
        return f"{properties['router']}:{end}_id={properties[end]}"

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        return self.observe_many(cloud, [recorded]).get(str(recorded.physical_id))

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        ends = {str(item.physical_id): _ends(str(item.physical_id)) for item in recorded}
        routers = {router for router, _, _ in ends.values()}
        found = {}
        for port in listed_by(cloud.api("network"), "/ports", "ports", "device_id", routers):
            if port["device_owner"].startswith(ROUTER_OWNERS):
                found[port["device_id"], "port_id", port["id"]] = port
                for entry in port["fixed_ips"]:
                    found[port["device_id"], "subnet_id", entry["subnet_id"]] = port
        return {link_id: found[end] for link_id, end in ends.items() if end in found}

    def before_create(self, context: Context) -> Json:
        return lookalikes.noted(context, self.alike(context))

    def create(self, context: Context) -> Created:
        link_id = self.link_id(context)
        router, field, value = _ends(link_id)
        add_interface(context, router, {field: value})
        return Created(link_id)

    def delete(self, context: Context) -> Steps:
        router, field, value = _ends(context.id)
        remove_interface(context, router, {field: value})
        yield from ()


def _ends(link_id: str) -> tuple[str, str, str]:
    """Of "ROUTER:subnet_id=ID", "ROUTER:port_id=ID", or early Heat's "ROUTER:SUBNET"."""
    router, _, rest = link_id.partition(":")
    field, _, value = rest.rpartition("=")
    return router, field or "subnet_id", value


class RouterGateway(LinkType):
    """Connects a router to an external network."""

    name = "OS::Neutron::RouterGateway"
    carries_traffic = True
    support, successor = "HIDDEN", "OS::Neutron::Router"
    properties = {
        "router_id": declare.reference("router", "The router.", required=True),
        "network": declare.reference("network", "The external network."),
        "network_id": declare.older_spelling("network"),
    }

    def check(self, properties: Json) -> Iterable[str]:
        if "network" not in properties:
            yield "Property network not assigned"

    def needs(self, properties: Json) -> Iterable[str]:
        yield keys.interfaces_of(properties.get("router_id"))
        yield keys.subnets_of(properties.get("network"))

    def offers(self, properties: Json) -> Iterable[str]:
        yield keys.ANY_GATEWAY
        yield keys.gateway_of(properties.get("router_id"))

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("router-gateway", properties.get("router_id"))

    def link_id(self, context: Context) -> str:
        properties = context.properties
        return f"{properties['router_id']}:{properties['network']}"

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        router, _, network = str(recorded.physical_id).partition(":")
        gateway = read_router(cloud, router).get(GATEWAY) or {}
        return gateway if gateway.get("network_id") == network else None

    def create(self, context: Context) -> Created:
        properties = context.properties
        set_gateway(context, properties["router_id"], {"network_id": properties["network"]})
        return Created(self.link_id(context))

    def delete(self, context: Context) -> Steps:
        router = context.id.partition(":")[0]
        owner = context.home.find(router)
        if owner is not None and GATEWAY in owner.object.properties:
            yield self.let_go()  # the router's own property has taken the gateway over
        elif self.observe(context.cloud, context.object) is not None:
            set_gateway(context, router, {})
