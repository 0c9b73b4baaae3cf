"""OS::Neutron::Router."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, List, Map, String
from stoker.model.steps import Steps
from stoker.resources.neutron import agents, declare, keys
from stoker.resources.neutron.base import NeutronType
from stoker.resources.neutron.router_calls import GATEWAY, read_router, router_url, set_gateway
from stoker.resources.neutron.router_links import RouterGateway, RouterInterface

__all__ = [
    "GATEWAY",
    "Router",
    "RouterGateway",
    "RouterInterface",
    "read_router",
    "router_url",
    "set_gateway",
]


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
