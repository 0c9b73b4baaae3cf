"""The properties and attributes of OS::Neutron::Port."""

from typing import Any

from stoker.cloud.api import segment
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Boolean, List, Map, String
from stoker.resources.neutron import declare
from stoker.resources.neutron.base import neutron

VNIC_TYPES = (
    "normal",
    "direct",
    "macvtap",
    "direct-physical",
    "baremetal",
    "virtio-forwarder",
    "smart-nic",
)


def network_of(context: Context) -> Any:
    reply = neutron(context).read(f"/networks/{segment(context.seen['network_id'])}")
    return reply and reply["network"]


def _subnets(context: Context) -> list[Json]:
    ids = [entry["subnet_id"] for entry in context.seen["fixed_ips"]]
    listed = neutron(context).list("/subnets", "subnets", params={"id": ids}) if ids else ()
    found = {subnet["id"]: subnet for subnet in listed}
    return [found[subnet_id] for subnet_id in ids if subnet_id in found]


PROPERTIES = {
    "name": declare.NAME,
    "network": declare.reference("network", "The network to connect to.", required=True),
    "network_id": declare.older_spelling("network"),
    "device_id": String("The device that uses the port.", default="", update=True),
    "device_owner": String("The kind of that device.", default="", update=True),
    "fixed_ips": List(
        "Its addresses. By default, Neutron picks them.",
        update=True,
        unordered=True,
        of=Map(
            of={
                "subnet": declare.reference("subnet", "The subnet to take an address from."),
                "subnet_id": declare.older_spelling("subnet"),
                "ip_address": String("The address to take.", custom="ip_addr"),
            }
        ),
    ),
    "no_fixed_ips": Boolean("Give it no address.", default=False, update=True, field=""),
    "security_groups": List(
        "Its security groups. By default, the project's default group.",
        lookup="neutron.security_group",
        update=True,
        unordered=True,
        keep_null=True,
    ),
    "dns_name": String("Its host name in DNS.", custom="dns_name", update=True),
    "tags": declare.TAGS,
    "value_specs": declare.VALUE_SPECS,
    "admin_state_up": declare.ADMIN_STATE,
    "mac_address": String("Its MAC address. By default, Neutron picks one.", custom="mac_addr"),
    "allowed_address_pairs": List(
        "Further addresses that may send through the port.",
        update=True,
        unordered=True,
        of=Map(
            of={
                "mac_address": String("By default, the port's own.", custom="mac_addr"),
                "ip_address": String("An address or a CIDR.", required=True, custom="ip_or_cidr"),
            }
        ),
    ),
    "binding:vnic_type": String(
        "The kind of interface to bind.", default="normal", choices=VNIC_TYPES, update=True
    ),
    "port_security_enabled": Boolean(
        "Whether traffic is filtered. By default, as on its network.", update=True
    ),
    "qos_policy": declare.QOS_POLICY,
    "propagate_uplink_status": Boolean(
        "Whether the link follows that of the physical interface.", update=True
    ),
    "replacement_policy": String(
        "REPLACE_ALWAYS makes a new port on each update of the stack.",
        default="AUTO",
        choices=("REPLACE_ALWAYS", "AUTO"),
        update=True,
        hidden=True,
        field="",
    ),
}
ATTRIBUTES = {
    **declare.echoed(
        PROPERTIES,
        "allowed_address_pairs",
        "device_id",
        "device_owner",
        "port_security_enabled",
        "propagate_uplink_status",
    ),
    "name": declare.NAME_ATTRIBUTE,
    "status": declare.STATUS_ATTRIBUTE,
    "tenant_id": declare.TENANT_ATTRIBUTE,
    "admin_state_up": declare.ADMIN_STATE_ATTRIBUTE,
    "mac_address": Attribute("string", "Its MAC address."),
    "network_id": Attribute("string", "The id of its network."),
    "fixed_ips": Attribute(
        "list", "Its addresses, each with ip_address and subnet_id.", follows=("no_fixed_ips",)
    ),
    "security_groups": Attribute(
        "list", "The ids of its security groups.", follows=("port_security_enabled",)
    ),
    "qos_policy_id": Attribute("string", "The id of its QoS policy.", follows=("qos_policy",)),
    "dns_assignment": Attribute(
        "list", "Its names in DNS.", follows=("dns_name", "fixed_ips", "no_fixed_ips")
    ),
    "network": Attribute("map", "Its network, as Neutron shows it.", network_of),
    "subnets": Attribute(
        "list", "The subnet of each address.", _subnets, follows=("fixed_ips", "no_fixed_ips")
    ),
}
