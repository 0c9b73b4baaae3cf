"""Elastic addresses, which are floating addresses on the cloud's one external network."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from stoker.cloud.api import segment
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, String
from stoker.model.steps import Remember, Steps
from stoker.resources.aws.declare import without_blanks
from stoker.resources.aws.vpc import main_router
from stoker.resources.neutron import keys
from stoker.resources.neutron.base import neutron
from stoker.resources.neutron.router_calls import GATEWAY, set_gateway
from stoker.resources.nova.floating_ip import FloatingIP, first_ipv4
from stoker.resources.nova.server_ports import point_floating_ip
from stoker.resources.nova.settings import Setting

INSTANCE = String("The server that it leads to.", custom="nova.server", update=True, field="")
NOWHERE = {"port_id": None}


def _read_address(cloud: Cloud, address_id: str) -> Json:
    """Empty if there is no such address."""
    reply = cloud.api("network").read(f"/floatingips/{segment(address_id)}")
    return dict(reply["floatingip"]) if reply else {}


def _target_holding(properties: Json) -> set[str]:
    if port := properties.get("NetworkInterfaceId"):
        return keys.holding("floated", port, "any")
    return keys.holding("floated-server", properties.get("InstanceId"))


class ElasticIp(FloatingIP):
    """A public address. A reference to it gives the address."""

    name = "AWS::EC2::EIP"
    support, successor = "SUPPORTED", None
    properties = {
        "InstanceId": INSTANCE,
        "Domain": String("Every address can be used in a VPC.", choices=("vpc",), field=""),
    }
    attributes = {"AllocationId": Attribute("string", "Its id in Neutron.", read="id")}

    def normalize(self, properties: Json) -> Json:
        return {name: value for name, value in properties.items() if name != "Domain"}

    def needs(self, properties: Json) -> Iterable[str]:
        return keys.ROUTED if "InstanceId" in properties else ()

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        return (
            [Disruption.NETWORK] if "InstanceId" in changed and recorded.seen.get("port_id") else []
        )

    def wants(self, properties: Json) -> Collection[str]:
        return _target_holding(properties)

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        lost = "InstanceId" in recorded.properties and not recorded.seen["port_id"]
        return ["InstanceId"] if lost else []

    def settle(self, context: Context) -> Steps:
        return self._lead_to(context, context.properties.get("InstanceId"))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        return self.settle(context)

    def release(self, context: Context, holding: str) -> Steps:
        return self._lead_to(context, None)

    def regain(self, context: Context, holding: str) -> Steps:
        return self._lead_to(context, context.object.properties.get("InstanceId"))

    def reference(self, context: Context) -> Any:
        return context.seen.get("floating_ip_address") or context.object.resource

    def _lead_to(self, context: Context, server: str | None) -> Steps:
        target = first_ipv4(context.cloud, server) if server else NOWHERE
        if context.seen["port_id"] != target["port_id"]:
            point_floating_ip(context, context.id, target)
        yield from ()


class ElasticIpAssociation(Setting):
    """Makes a public address lead to a server or a port.

    Given an AllocationId, it also connects the VPC's router to the outside.
    """

    name = "AWS::EC2::EIPAssociation"
    carries_traffic = True
    interrupted_by = ("EIP", "AllocationId", "InstanceId", "NetworkInterfaceId")
    properties = {
        "EIP": String("The address.", custom="ip_addr", update=True),
        "AllocationId": String("The address, by its id.", update=True),
        "InstanceId": INSTANCE,
        "NetworkInterfaceId": String("The port that it leads to.", update=True),
    }

    def check(self, properties: Json) -> Iterator[str]:
        given = without_blanks(properties)
        addresses = [given[name] for name in ("EIP", "AllocationId") if name in given]
        if not addresses or (len(addresses) > 1 and is_known(addresses)):
            yield "Either 'EIP' or 'AllocationId' must be provided."
        elif "InstanceId" not in given and "AllocationId" not in given:
            yield "Must specify 'InstanceId' if you specify 'EIP'."
        elif not given.keys() & {"InstanceId", "NetworkInterfaceId"}:
            yield "At least one of InstanceId and NetworkInterfaceId must be specified."

    def normalize(self, properties: Json) -> Json:
        return without_blanks(properties)

    def needs(self, properties: Json) -> Iterable[str]:
        return keys.ROUTED

    def wants(self, properties: Json) -> Collection[str]:
        address = properties.get("AllocationId") or properties.get("EIP")
        return keys.holding("floating", address) | _target_holding(properties)

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        names = recorded.properties.keys() & {"EIP", "AllocationId"}
        return () if recorded.seen["in_force"] else names

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        """Its data lists each address and port that it has joined, or was about to."""
        links = recorded.data.get("links", ())
        found = [it for it, port in links if _read_address(cloud, it).get("port_id") == port]
        return {"in_force": found}

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        cloud, wanted = context.cloud, context.properties
        address_id = wanted.get("AllocationId") or cloud.look_up(
            "neutron.floatingip", wanted["EIP"]
        )
        address = neutron(context).get(f"/floatingips/{segment(address_id)}")["floatingip"]
        port = wanted.get("NetworkInterfaceId")
        target = {"port_id": port} if port else first_ipv4(cloud, wanted["InstanceId"])
        link = [address_id, target["port_id"]]
        yield Remember({"links": [*context.data.get("links", ()), link]})
        self._withdraw(context, keep=address_id)
        if address["port_id"] != target["port_id"]:
            if "AllocationId" in wanted:
                _open_vpc(context, target["port_id"], address["floating_network_id"])
            point_floating_ip(context, address_id, target)
        yield Remember({"links": [link]})

    def delete(self, context: Context) -> Steps:
        self._withdraw(context)
        yield self.let_go()

    def _withdraw(self, context: Context, keep: str | None = None) -> None:
        """An address that someone has since pointed elsewhere is left alone."""
        in_force = (self.read(context.cloud, context.object) or {})["in_force"]
        for address_id in set(in_force) - {keep}:
            point_floating_ip(context, address_id, NOWHERE)


def _open_vpc(context: Context, port_id: str, outside: str) -> None:
    port = neutron(context).get(f"/ports/{segment(port_id)}")["port"]
    router = main_router(context.cloud, port["network_id"])
    if router and not router[GATEWAY]:
        set_gateway(context, router["id"], {"network_id": outside})
