"""Gateways that bridge Neutron's networks to physical ones."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from stoker.cloud.errors import Absent, Conflict
from stoker.hot.constraints import Length, Range
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, List, Map, String
from stoker.model.steps import Steps, nothing
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType
from stoker.resources.rest import wire

INTERFACE = {
    "name": String("The interface's name.", required=True),
    "segmentation_id": List("The VLAN ids that it carries."),
}
SWITCH = {
    "device_name": String("The switch's name.", required=True),
    "interfaces": List("Its interfaces.", of=Map(of=INTERFACE), required=True),
}
DEVICE = {
    "id": String("The device's id.", required=True),
    "interface_name": String("Its interface.", required=True),
}
CONNECTION = {
    "network": declare.reference("network", "The network to connect.", required=True),
    "network_id": declare.older_spelling("network"),
    "segmentation_type": String("How it is tagged.", default="flat", choices=("flat", "vlan")),
    "segmentation_id": Integer("Its VLAN id.", constraints=[Range(0, 4094)]),
}


class L2Gateway(NeutronType):
    """Switch ports that networks can be bridged to."""

    name = "OS::Neutron::L2Gateway"
    path, key = "/l2-gateways", "l2_gateway"
    extension = "l2-gateway"
    marker_field = "name"
    properties = {
        "name": String("Its name.", required=True, update=True),
        "devices": List("The switches.", of=Map(of=SWITCH), required=True, update=True),
    }


class L2GatewayConnection(NeutronType):
    """Bridges a network to an L2 gateway."""

    name = "OS::Neutron::L2GatewayConnection"
    path, key = "/l2-gateway-connections", "l2_gateway_connection"
    extension = "l2-gateway-connection"
    unique = ("l2_gateway_id", "network_id")
    properties = {
        "l2_gateway_id": String("The id of the gateway.", required=True),
        "network_id": declare.reference("network", "The network.", required=True),
        "segmentation_id": String("The VLAN id, if the gateway's interfaces have none."),
    }


class NetworkGateway(NeutronType):
    """A gateway of VMware NSX, with the networks that it bridges."""

    name = "OS::Neutron::NetworkGateway"
    path, key = "/network-gateways", "network_gateway"
    marker_field = "name"
    properties = {
        "name": declare.NAME,
        "devices": List(
            "Its devices. Changing them makes a new gateway.",
            of=Map(of=DEVICE),
            required=True,
            update=True,
            constraints=[Length(min=1)],
        ),
        "connections": List(
            "The networks that it bridges.",
            of=Map(of=CONNECTION),
            default={},
            update=True,
            unordered=True,
            field="",
        ),
    }
    attributes = {"default": Attribute("string", "Whether it is the cloud's default gateway.")}

    def check(self, properties: Json) -> Iterable[str]:
        for connection in keys.entries(properties.get("connections")):
            kind = connection["segmentation_type"]
            if kind == "vlan" and "segmentation_id" not in connection:
                yield 'A vlan connection needs "segmentation_id"'
            if kind == "flat" and declare.is_given(connection, "segmentation_id"):
                yield 'A flat connection takes no "segmentation_id" but 0'

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        return {"devices"}.intersection(changed)

    def wants(self, properties: Json) -> Collection[str]:
        return {
            name
            for device in keys.entries(properties.get("devices"))
            for name in keys.holding("gateway-device", device["id"], device["interface_name"])
        }

    def furnish(self, context: Context, changed: Collection[str]) -> Steps:
        if "connections" in changed:
            self._connect_only(context, _connections(context.properties))
        return nothing()

    def delete(self, context: Context) -> Steps:
        self._connect_only(context, [])
        return super().delete(context)

    def _connect_only(self, context: Context, wanted: list[Json]) -> None:
        """Neutron does not show which network a connection is for, so repeats are borne with."""
        recorded, url = context.object, self.url(context.object)
        for version in (recorded.properties, *recorded.attempts):
            for connection in _connections(version):
                if connection not in wanted:
                    with suppress(Absent):
                        self.api(context).put(f"{url}/disconnect_network", connection)
        for connection in wanted:
            try:
                self.api(context).put(f"{url}/connect_network", connection)
            except Conflict as error:
                if error.kind != "GatewayConnectionInUse":
                    raise


def _connections(properties: Json) -> list[Json]:
    return [wire(CONNECTION, connection) for connection in properties.get("connections", ())]
