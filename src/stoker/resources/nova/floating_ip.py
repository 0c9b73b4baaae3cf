"""The floating addresses that Nova once managed. Today they are Neutron's."""

import ipaddress
from collections.abc import Collection, Mapping

from stoker.cloud.api import segment
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, of_losing_address
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, String
from stoker.model.steps import Failure, Steps
from stoker.model.types import Created
from stoker.resources.neutron.keys import ROUTED
from stoker.resources.nova.server_ports import point_floating_ip
from stoker.resources.nova.server_view import observe_server, ports_of
from stoker.resources.nova.settings import Setting, unique_name
from stoker.resources.rest import RestType


class FloatingIP(RestType):
    """A public address."""

    name = "OS::Nova::FloatingIP"
    quota = "network/floatingip"
    support = "HIDDEN"
    successor: str | None = "OS::Neutron::FloatingIP"
    service = "network"
    path = "/floatingips"
    key = "floatingip"
    lists_by_id = True
    properties = {
        "pool": String(
            "The external network. It may be omitted if there is only one.",
            lookup="neutron.network",
            field="floating_network_id",
        )
    }
    attributes = {
        "pool": Attribute("string", "The external network's id.", read="floating_network_id"),
        "ip": Attribute("string", "The address.", read="floating_ip_address"),
    }

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        return of_losing_address(None, wanted, "")

    def create(self, context: Context) -> Created:
        pool = context.properties.get("pool") or only_external_network(context.cloud)
        body = {"floating_network_id": pool} | self.marking(context)
        seen = self.api(context).post(self.path, {self.key: body})[self.key]
        return Created(seen["id"], seen)


class FloatingIPAssociation(Setting):
    """Points a floating address at a server's first IPv4 address."""

    name = "OS::Nova::FloatingIPAssociation"
    carries_traffic = True
    interrupted_by = ("server_id", "floating_ip")
    support = "HIDDEN"
    successor = "OS::Neutron::FloatingIPAssociation"
    service = "network"
    properties = {
        "server_id": String("The server.", required=True, custom="nova.server", update=True),
        "floating_ip": String("The floating address's id.", required=True, update=True),
    }

    def needs(self, properties: Json) -> Collection[str]:
        return ROUTED

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("floating", properties.get("floating_ip"))

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return (
            ()
            if recorded.seen.get("server_id") == recorded.properties["server_id"]
            else ["server_id"]
        )

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        return _pointing(cloud, recorded.properties.get("floating_ip") or str(recorded.physical_id))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        address, server = context.properties["floating_ip"], context.properties["server_id"]
        self._withdraw(context, keep=address)
        if (_pointing(context.cloud, address) or {}).get("server_id") != server:
            point_floating_ip(context, address, first_ipv4(context.cloud, server))
        yield from ()

    def delete(self, context: Context) -> Steps:
        self._withdraw(context)
        yield self.let_go()

    def _withdraw(self, context: Context, keep: str | None = None) -> None:
        """An address that someone has since pointed elsewhere is left alone."""
        for version in (context.object.properties, *context.object.attempts):
            address = version["floating_ip"]
            pointing = address != keep and _pointing(context.cloud, address)
            if pointing and pointing["server_id"] == version["server_id"]:
                point_floating_ip(context, address, {"port_id": None})


def only_external_network(cloud: Cloud) -> str:
    external = {"router:external": True}
    found = list(cloud.api("network").list("/networks", "networks", params=external))
    if len(found) != 1:
        raise Failure(f"Expected 1 external network, found {len(found)}")
    return str(found[0]["id"])


def _pointing(cloud: Cloud, floating_id: str) -> Json | None:
    """The floating address, with the server that it leads to."""
    network = cloud.api("network")
    if not (reply := network.read(f"/floatingips/{segment(floating_id)}")):
        return None
    address: Json = reply["floatingip"]
    port = address["port_id"] and network.read(f"/ports/{address['port_id']}")
    return address | {"server_id": port["port"]["device_id"] if port else None}


def first_ipv4(cloud: Cloud, server_id: str) -> Json:
    for port in ports_of(observe_server(cloud, server_id) or {}).values():
        for item in port["fixed_ips"]:
            if ipaddress.ip_address(item["ip_address"]).version == 4:
                return {"port_id": port["id"], "fixed_ip_address": item["ip_address"]}
    raise Failure(f"Server {server_id} has no interface with an IPv4 address")
