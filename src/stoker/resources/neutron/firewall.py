"""Version 1 of Neutron's firewall service."""

from collections.abc import Iterable
from dataclasses import replace

from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, List, String
from stoker.resources.neutron import declare
from stoker.resources.neutron.base import NeutronType

COMMON = {**declare.NAMED, "shared": declare.SHARED}


class Firewall(NeutronType):
    """Applies a firewall policy at a project's routers."""

    name = "OS::Neutron::Firewall"
    path, key = "/fw/firewalls", "firewall"
    extension = "fwaas"
    busy_states = ("PENDING_CREATE", "PENDING_UPDATE")
    properties = {
        **COMMON,
        "shared": replace(declare.SHARED, default=None),
        "admin_state_up": declare.ADMIN_STATE,
        "firewall_policy_id": String("The id of its policy.", required=True, update=True),
        "value_specs": declare.VALUE_SPECS,
    }
    attributes = {
        **declare.echoed(properties, *COMMON, "admin_state_up", "firewall_policy_id"),
        **declare.OWNED,
        "status": declare.STATUS_ATTRIBUTE,
    }

    def check(self, properties: Json) -> Iterable[str]:
        return self.banned_specs(properties)


class FirewallPolicy(NeutronType):
    """An ordered list of firewall rules."""

    name = "OS::Neutron::FirewallPolicy"
    path, key, list_key = "/fw/firewall_policies", "firewall_policy", "firewall_policies"
    extension = "fwaas"
    properties = {
        **COMMON,
        "audited": Boolean("Whether it has been reviewed.", default=False, update=True),
        "firewall_rules": List("The ids of its rules, in order.", update=True),
    }
    attributes = declare.echoed(properties) | declare.OWNED


class FirewallRule(NeutronType):
    """Allows or denies one kind of traffic."""

    name = "OS::Neutron::FirewallRule"
    path, key = "/fw/firewall_rules", "firewall_rule"
    extension = "fwaas"
    resets = {"source_port": None, "destination_port": None}
    properties = {
        **COMMON,
        "protocol": String(
            "The protocol.", default="any", choices=("tcp", "udp", "icmp", "any"), update=True
        ),
        "ip_version": String("4 or 6.", default="4", choices=("4", "6"), update=True),
        "source_ip_address": String("The sender's CIDR.", custom="net_cidr", update=True),
        "destination_ip_address": String("The receiver's CIDR.", custom="net_cidr", update=True),
        "source_port": String("The sender's port, or a range as LOW:HIGH.", update=True),
        "destination_port": String("The receiver's port, or a range as LOW:HIGH.", update=True),
        "action": String("What to do.", default="deny", choices=("allow", "deny"), update=True),
        "enabled": Boolean("Whether it is in force.", default=True, update=True),
    }
    attributes = {
        **declare.echoed(properties),
        **declare.OWNED,
        "firewall_policy_id": Attribute("string", "The policy that it is in."),
        "position": Attribute("string", "Its place in that policy."),
    }

    def body(self, recorded: Object, properties: Json) -> Json:
        body = super().body(recorded, properties)
        return body | {"protocol": None} if body.get("protocol") == "any" else body
