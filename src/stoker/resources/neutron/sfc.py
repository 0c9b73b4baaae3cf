"""Service function chains, which steer traffic through a series of ports."""

from collections.abc import Collection
from typing import Any

from stoker.hot.constraints import Range
from stoker.model.records import Json
from stoker.model.schema import Integer, List, Map, Property, String
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType


def _members(kind: str, description: str, **options: Any) -> Property:
    return List(description, of=String(custom=f"neutron.{kind}"), update=True, **options)


def _end(end: str) -> dict[str, Property]:
    numbers = [Range(1, 65535)]
    return {
        f"{end}_ip_prefix": String(f"The CIDR of the {end}.", custom="net_cidr"),
        f"{end}_port_range_min": Integer(f"The first {end} port number.", constraints=numbers),
        f"{end}_port_range_max": Integer(f"The last {end} port number.", constraints=numbers),
        f"logical_{end}_port": String(f"The Neutron port of the {end}.", custom="neutron.port"),
    }


class ChainPart(NeutronType):
    support = "UNSUPPORTED"


class FlowClassifier(ChainPart):
    """Picks the traffic that enters a port chain."""

    name = "OS::Neutron::FlowClassifier"
    path, key = "/sfc/flow_classifiers", "flow_classifier"
    properties = {
        **declare.NAMED,
        **_end("source"),
        **_end("destination"),
        "protocol": String("The protocol.", choices=("tcp", "udp", "icmp")),
        "ethertype": String("The IP version.", default="IPv4", choices=("IPv4", "IPv6")),
        "l7_parameters": Map("What to match at the application layer."),
    }


class PortPair(ChainPart):
    """The ports through which traffic enters and leaves one service function."""

    name = "OS::Neutron::PortPair"
    path, key = "/sfc/port_pairs", "port_pair"
    properties = {
        **declare.NAMED,
        "ingress": String("The port in.", required=True, custom="neutron.port"),
        "egress": String("The port out.", required=True, custom="neutron.port"),
        "service_function_parameters": Map("Its options.", default={"correlation": None}),
    }

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding(self.key, properties.get("ingress"), properties.get("egress"))


class PortPairGroup(ChainPart):
    """Port pairs that do the same job and share the load."""

    name = "OS::Neutron::PortPairGroup"
    path, key = "/sfc/port_pair_groups", "port_pair_group"
    extension = "sfc"
    properties = {
        **declare.NAMED,
        "port_pairs": _members("port_pair", "Its pairs.", required=True, unordered=True),
    }


class PortChain(ChainPart):
    """Sends classified traffic through groups of port pairs."""

    name = "OS::Neutron::PortChain"
    path, key = "/sfc/port_chains", "port_chain"
    extension = "sfc"
    properties = {
        **declare.NAMED,
        "port_pair_groups": _members("port_pair_group", "The groups, in order.", required=True),
        "flow_classifiers": _members(
            "flow_classifier", "What enters the chain.", default=[], unordered=True
        ),
        "chain_parameters": Map("Its options.", default={"correlation": "mpls"}),
    }

    def wants(self, properties: Json) -> Collection[str]:
        groups = properties.get("port_pair_groups")
        return keys.holding(self.key, *groups) if isinstance(groups, list) else ()
