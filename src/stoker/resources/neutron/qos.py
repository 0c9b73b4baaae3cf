"""QoS policies and their rules."""

from typing import Any

from stoker.cloud.api import segment
from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, Property, String
from stoker.resources.neutron import declare
from stoker.resources.neutron.base import NeutronType, neutron

DSCP_MARKS = (0, *range(8, 41, 2), 46, 48, 56)
RULE = {
    "policy": String("Its policy.", required=True, custom="neutron.qos_policy", field=""),
    "tenant_id": declare.TENANT,
}


def _rules(context: Context) -> Any:
    """Read live, since rules come after their policy."""
    reply = neutron(context).read(f"/qos/policies/{segment(context.id)}")
    return reply and reply["policy"]["rules"]


def _rate(description: str, default: int | None = None) -> Property:
    required = default is None
    return Integer(
        description, required=required, default=default, update=True, constraints=[Range(min=0)]
    )


def _direction(*others: str) -> Property:
    return String(
        "Which traffic, as the server sees it.",
        default="egress",
        choices=("egress", "ingress", *others),
        update=True,
    )


class QoSPolicy(NeutronType):
    """A set of rules for the quality of service of ports and networks."""

    name = "OS::Neutron::QoSPolicy"
    path, key, list_key = "/qos/policies", "policy", "policies"
    extension = "qos"
    admin_only = True
    properties = {
        "name": declare.NAME,
        "description": declare.DESCRIPTION,
        "shared": declare.SHARED,
        "tenant_id": declare.TENANT,
    }
    attributes = {"rules": Attribute("list", "Its rules.", _rules)}


class QoSRule(NeutronType):
    extension = "qos"
    admin_only = True
    lists_by_id = False
    unique: tuple[str, ...] = ("policy", "direction")

    def collection(self, properties: Json) -> str:
        return f"/qos/policies/{segment(properties['policy'])}/{self.list_key}"


class QoSBandwidthLimitRule(QoSRule):
    """Caps the bandwidth of a port."""

    name = "OS::Neutron::QoSBandwidthLimitRule"
    key = "bandwidth_limit_rule"
    properties = {
        **RULE,
        "max_kbps": _rate("The limit, in kilobits a second."),
        "max_burst_kbps": _rate("The largest burst, in kilobits.", default=0),
        "direction": _direction(),
    }


class QoSDscpMarkingRule(QoSRule):
    """Marks outgoing packets with a DSCP value."""

    name = "OS::Neutron::QoSDscpMarkingRule"
    key = "dscp_marking_rule"
    unique = ("policy",)
    properties = {
        **RULE,
        "dscp_mark": Integer("The value.", required=True, update=True, choices=DSCP_MARKS),
    }


class QoSMinimumBandwidthRule(QoSRule):
    """Guarantees a port some bandwidth."""

    name = "OS::Neutron::QoSMinimumBandwidthRule"
    key = "minimum_bandwidth_rule"
    extension = "qos-bw-minimum-ingress"
    properties = {
        **RULE,
        "min_kbps": _rate("The guarantee, in kilobits a second."),
        "direction": _direction(),
    }


class QoSMinimumPacketRateRule(QoSRule):
    """Guarantees a port a packet rate."""

    name = "OS::Neutron::QoSMinimumPacketRateRule"
    key = "minimum_packet_rate_rule"
    extension = "qos-pps-minimum"
    properties = {
        **RULE,
        "min_kpps": _rate("The guarantee, in thousands of packets a second."),
        "direction": _direction("any"),
    }
