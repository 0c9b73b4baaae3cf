"""Networks and their segments."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from stoker.cloud.api import segment
from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Boolean, Integer, List, String
from stoker.model.steps import Steps
from stoker.resources.neutron import agents, declare, keys
from stoker.resources.neutron.base import NeutronType, neutron

TUNNELS = ("vxlan", "gre", "geneve")
LAST_VLAN = 4094
NETWORK_TYPE = String("How it is carried.", required=True, choices=declare.NETWORK_TYPES)
PHYSICAL_NETWORK = String("The physical network that carries it.")


def _subnets(context: Context) -> Any:
    """Read live, since subnets come after their network."""
    reply = neutron(context).read(f"/networks/{segment(context.id)}")
    return reply and reply["network"]["subnets"]


def _segments(context: Context) -> list[Json]:
    listed = neutron(context).list("/segments", "segments", params={"network_id": context.id})
    # The segment that came with the network has no name, and templates expect it first.
    return sorted(listed, key=lambda found: found["name"] is not None)


def _carrier(properties: Json) -> set[str]:
    kind = properties.get("network_type")
    number = 0 if kind == "flat" else properties.get("segmentation_id")
    return keys.holding("segment", kind, properties.get("physical_network", ""), number)


def _misfits(properties: Json, name: str, network_types: Collection[str]) -> Iterable[str]:
    if declare.is_given(properties, name) and properties.get("network_type") in network_types:
        yield f'A {properties["network_type"]} network takes no "{name}"'


class Net(NeutronType):
    """A layer-2 network."""

    name = "OS::Neutron::Net"
    quota = "network/network"
    carries_traffic = True
    path, key = "/networks", "network"
    busy_states = ("BUILD",)
    resets = {"dns_domain": "", "port_security_enabled": True}
    properties = {
        "name": declare.NAME,
        "value_specs": declare.VALUE_SPECS,
        "admin_state_up": declare.ADMIN_STATE,
        "tenant_id": declare.TENANT,
        "shared": declare.SHARED,
        "dhcp_agent_ids": List(
            "The DHCP agents to serve it. For admins.", update=True, unordered=True, field=""
        ),
        "port_security_enabled": Boolean("Whether new ports filter traffic.", update=True),
        "qos_policy": declare.QOS_POLICY,
        "dns_domain": String("The DNS domain of its ports.", custom="dns_domain", update=True),
        "availability_zone_hints": declare.ZONE_HINTS,
        "tags": declare.TAGS,
    }
    attributes = {
        **declare.echoed(properties, "port_security_enabled"),
        "name": declare.NAME_ATTRIBUTE,
        "status": declare.STATUS_ATTRIBUTE,
        "tenant_id": declare.TENANT_ATTRIBUTE,
        "admin_state_up": declare.ADMIN_STATE_ATTRIBUTE,
        "subnets": Attribute("list", "The ids of its subnets.", _subnets),
        "segments": Attribute("list", "Its segments.", _segments),
        "mtu": Attribute("integer", "The largest packet, in bytes.", follows=("value_specs",)),
        "qos_policy_id": Attribute("string", "The id of its QoS policy.", follows=("qos_policy",)),
        "l2_adjacency": Attribute("boolean", "Whether all its ports share one layer-2 domain."),
    }

    def check(self, properties: Json) -> Iterable[str]:
        return self.banned_specs(properties)

    def furnish(self, context: Context, changed: Collection[str]) -> Steps:
        if "dhcp_agent_ids" in changed:
            agents.schedule(context, "dhcp", self.key, context.properties.get("dhcp_agent_ids", ()))
        return super().furnish(context, changed)


class ProviderNet(Net):
    """A network that is mapped onto the data centre's own."""

    name = "OS::Neutron::ProviderNet"
    extension = "provider"
    interrupted_by = ("network_type", "physical_network", "segmentation_id")
    admin_only = True
    resets = Net.resets | {"provider:physical_network": ..., "provider:segmentation_id": ...}
    properties = {
        **{
            name: Net.properties[name]
            for name in ("name", "admin_state_up", "port_security_enabled", "dns_domain", "tags")
        },
        "network_type": replace(NETWORK_TYPE, update=True, field="provider:network_type"),
        "physical_network": replace(
            PHYSICAL_NETWORK, update=True, field="provider:physical_network"
        ),
        "segmentation_id": String(
            "Its VLAN or tunnel id.", update=True, field="provider:segmentation_id"
        ),
        "shared": replace(declare.SHARED, default=True),
        "router_external": Boolean(
            "Whether routers may use it as their way out.",
            default=False,
            update=True,
            field="router:external",
        ),
        "availability_zone_hints": replace(declare.ZONE_HINTS, update=True),
        "tenant_id": declare.TENANT,
    }
    attributes = {name: Net.attributes[name] for name in ("status", "subnets", "segments")}

    def check(self, properties: Json) -> Iterable[str]:
        yield from _misfits(properties, "segmentation_id", ("local", "flat"))
        yield from _misfits(properties, "physical_network", ("local", *TUNNELS))

    def wants(self, properties: Json) -> Collection[str]:
        return _carrier(properties)


class Segment(NeutronType):
    """One layer-2 stretch of a routed network."""

    name = "OS::Neutron::Segment"
    carries_traffic = True
    path, key = "/segments", "segment"
    extension = "segment"
    admin_only = True
    properties = {
        "name": declare.NAME,
        "description": declare.DESCRIPTION,
        "network": declare.reference("network", "The network that it is part of.", required=True),
        "network_type": NETWORK_TYPE,
        "physical_network": PHYSICAL_NETWORK,
        "segmentation_id": Integer("Its VLAN or tunnel id.", constraints=[Range(min=1)]),
    }

    def check(self, properties: Json) -> Iterable[str]:
        yield from _misfits(properties, "segmentation_id", ("local", "flat"))
        yield from _misfits(properties, "physical_network", TUNNELS)
        kind, number = properties.get("network_type"), properties.get("segmentation_id")
        if kind in ("flat", "vlan") and "physical_network" not in properties:
            yield f'A {kind} network needs "physical_network"'
        if kind == "vlan" and number is None:
            yield 'A vlan network needs "segmentation_id"'
        if kind == "vlan" and isinstance(number, int) and number > LAST_VLAN:
            yield f"A VLAN id is at most {LAST_VLAN}"

    def wants(self, properties: Json) -> Collection[str]:
        return _carrier(properties)
