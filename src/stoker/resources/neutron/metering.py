"""Counters for the traffic through a project's routers."""

from stoker.model.schema import Boolean, String
from stoker.resources.neutron import declare
from stoker.resources.neutron.base import NeutronType, SealedType


class MeteringLabel(SealedType):
    """A counter of the traffic that its rules match."""

    name = "OS::Neutron::MeteringLabel"
    path, key = "/metering/metering-labels", "metering_label"
    properties = {
        "name": declare.fixed(declare.NAME),
        "description": declare.fixed(declare.DESCRIPTION),
        "shared": Boolean("Whether it counts for every project.", default=False),
    }
    attributes = declare.echoed(properties)


class MeteringRule(NeutronType):
    """Says which traffic a metering label counts."""

    name = "OS::Neutron::MeteringRule"
    path, key = "/metering/metering-label-rules", "metering_label_rule"
    unique = ("metering_label_id", "direction", "remote_ip_prefix")
    properties = {
        "metering_label_id": String("The id of its label.", required=True),
        "remote_ip_prefix": String("The CIDR to match.", required=True),
        "direction": String("Which way.", default="ingress", choices=("ingress", "egress")),
        "excluded": Boolean("Whether matching traffic is left out of the count.", default="False"),
    }
    attributes = declare.echoed(properties)
