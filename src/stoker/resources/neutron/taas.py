"""Mirroring of one port's traffic to another."""

from dataclasses import replace

from stoker.hot.constraints import AllowedPattern
from stoker.model.schema import String
from stoker.resources.neutron import declare
from stoker.resources.neutron.base import NeutronType

NAMED = {name: replace(declared, default="") for name, declared in declare.NAMED.items()}


class TapType(NeutronType):
    extension = "taas"
    busy_states = ("DOWN", "BUILD", "CREATED", "PENDING_CREATE", "PENDING_UPDATE")


class TapService(TapType):
    """A port that receives mirrored traffic."""

    name = "OS::Neutron::TaaS::TapService"
    path, key = "/taas/tap_services", "tap_service"
    properties = {**NAMED, "port": declare.reference("port", "The receiving port.", required=True)}


class TapFlow(TapType):
    """Mirrors a port's traffic to a tap service."""

    name = "OS::Neutron::TaaS::TapFlow"
    path, key = "/taas/tap_flows", "tap_flow"
    properties = {
        **NAMED,
        "port": String(
            "The port to mirror.", required=True, custom="neutron.port", field="source_port"
        ),
        "tap_service": String(
            "Where the copies go.",
            required=True,
            custom="neutron.taas.tap_service",
            field="tap_service_id",
        ),
        "direction": String("Which traffic.", default="BOTH", choices=("IN", "OUT", "BOTH")),
        "vlan_filter": String(
            "The VLAN ids to mirror, such as 10,20-25.",
            constraints=[AllowedPattern("^([0-9]+(-[0-9]+)?)(,([0-9]+(-[0-9]+)?))*$")],
        ),
    }
