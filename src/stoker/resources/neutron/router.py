"""Routers, and their connections to subnets and to the outside."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, List, Map, String
from stoker.model.steps import Steps
from stoker.model.types import Created
from stoker.resources import lookalikes
from stoker.resources.neutron import agents, declare, keys
from stoker.resources.neutron.base import NeutronType, neutron
from stoker.resources.neutron.link import LinkType
from stoker.resources.neutron.port import ROUTER_OWNERS
from stoker.resources.rest import listed_by

GATEWAY = "external_gateway_info"


def router_url(router: str) -> str:
    return f"/routers/{segment(router)}"


def read_router(cloud: Cloud, router: str) -> Json:
    """Empty if there is no such router."""
    reply = cloud.api("network").read(router_url(router))
    return dict(reply["router"]) if reply else {}


def set_gateway(context: Context, router: str, gateway: Json) -> None:
    neutron(context).put(router_url(router), {"router": {GATEWAY: gateway}})


def _gateway_addresses(gateway: object, network_key: str) -> set[str]:
    if not isinstance(gateway, dict):
        return set()
    return keys.addresses(gateway.get(network_key), gateway.get("external_fixed_ips"))


def _moves(present: Json, asked: Json) -> bool:
    pinned = _gateway_addresses(asked, "network")
    others = pinned - _gateway_addresses(present, "network_id")
    return asked.get("network") != present.get("network_id") or bool(others)


class Router(NeutronType):
    """Forwards packets between subnets, and to an external network."""

    name = "OS::Neutron::Router"
    quota = "network/router"
    carries_traffic = True
    interrupted_by = ("l3_agent_ids",)
    path, key = "/routers", "router"
    extension = "router"
    busy_states = ("BUILD", "ALLOCATING")
    properties = {
        "name": declare.NAME,
        GATEWAY: Map(
            "Its way to the outside.",
            update=True,
            of={
                "network": String(
                    "The external network.",
                    required=True,
                    update=True,
                    lookup="neutron.network",
                    field="network_id",
                ),
                "enable_snat": Boolean("Whether it rewrites source addresses.", update=True),
                "external_fixed_ips": List(
                    "Its addresses on that network.",
                    update=True,
                    unordered=True,
                    of=Map(
                        of={
                            "ip_address": String("The address to take.", custom="ip_addr"),
                            "subnet": declare.reference("subnet", "The subnet to take it from."),
                        }
                    ),
                ),
            },
        ),
        "value_specs": declare.VALUE_SPECS,
        "admin_state_up": declare.ADMIN_STATE,
        "l3_agent_ids": List(
            "The agents to host it. For admins.", of=String(), update=True, unordered=True, field=""
        ),
        "l3_agent_id": String(update=True, hidden=True, deprecated='Use "l3_agent_ids".', field=""),
        "distributed": Boolean("Whether it runs on every compute host. For admins."),
        "ha": Boolean("Whether it has standbys. For admins."),
        "availability_zone_hints": replace(declare.ZONE_HINTS, update=True),
        "tags": declare.TAGS,
        "tenant_id": declare.TENANT,
    }
    attributes = {
        "name": declare.NAME_ATTRIBUTE,
        "status": declare.STATUS_ATTRIBUTE,
        "tenant_id": declare.TENANT_ATTRIBUTE,
        "admin_state_up": declare.ADMIN_STATE_ATTRIBUTE,
        GATEWAY: Attribute("map", "Its external network, and its addresses there."),
    }

    def check(self, properties: Json) -> Iterable[str]:
        yield from declare.not_both(properties, "l3_agent_id", "l3_agent_ids")
        for other in ("l3_agent_id", "l3_agent_ids", "ha"):
            yield from declare.not_both(properties, "distributed", other)
        hosts = properties.get("l3_agent_ids")
        if isinstance(hosts, list) and len(hosts) > 1 and not properties.get("ha"):
            yield 'Only a router with "ha" can have more than one L3 agent'

    def normalize(self, properties: Json) -> Json:
        found = super().normalize(properties)
        if "l3_agent_id" in found and "l3_agent_ids" not in found:
            found["l3_agent_ids"] = [found.pop("l3_agent_id")]
        if isinstance(gateway := found.get(GATEWAY), dict):
            found[GATEWAY] = {key: value for key, value in gateway.items() if value != []}
        return found

    def needs(self, properties: Json) -> Iterable[str]:
        gateway = properties.get(GATEWAY)
        return [keys.subnets_of(gateway.get("network"))] if isinstance(gateway, dict) else []

    def offers(self, properties: Json) -> Iterable[str]:
        return [keys.ANY_GATEWAY] if properties.get(GATEWAY) else []

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        found, gateway = (
            set(super().disruption(recorded, changed, wanted)),
            recorded.seen.get(GATEWAY),
        )
        if GATEWAY in changed and gateway:
            found.add(Disruption.NETWORK)
            asked = wanted.get(GATEWAY)
            if asked is UNKNOWN or (asked and _moves(gateway, asked)):
                found.add(Disruption.NEW_ADDRESS)
        return found

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        present = _gateway_addresses(recorded.seen.get(GATEWAY), "network_id")
        moves = wanted and GATEWAY in wanted and present - set(self.wants(wanted))
        return [Disruption.NETWORK, *([Disruption.NEW_ADDRESS] if moves else [])]

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return [GATEWAY] if GATEWAY in recorded.properties and not recorded.seen[GATEWAY] else []

    def wants(self, properties: Json) -> Collection[str]:
        return _gateway_addresses(properties.get(GATEWAY), "network")

    def release(self, context: Context, holding: str) -> Steps:
        if holding in _gateway_addresses(context.seen[GATEWAY], "network_id"):
            set_gateway(context, context.id, {})
        yield from ()

    def regain(self, context: Context, holding: str) -> Steps:
        if not context.seen[GATEWAY]:
            gateway = self.body(context.object, context.object.properties).get(GATEWAY, {})
            set_gateway(context, context.id, gateway)
        yield from ()

    def furnish(self, context: Context, changed: Collection[str]) -> Steps:
        if "l3_agent_ids" in changed:
            agents.schedule(context, "l3", self.key, context.properties.get("l3_agent_ids", ()))
        return super().furnish(context, changed)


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
        neutron(context).put(f"{router_url(router)}/add_router_interface", {field: value})
        return Created(link_id)

    def delete(self, context: Context) -> Steps:
        router, field, value = _ends(context.id)
        with suppress(Absent):
            neutron(context).put(f"{router_url(router)}/remove_router_interface", {field: value})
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
