"""Floating addresses, and the ways in which they lead to ports."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.cloud.api import segment
from stoker.hot.constraints import Range
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, of_losing_address
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Integer, String
from stoker.model.steps import Steps
from stoker.model.types import Created
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType, neutron, satisfies
from stoker.resources.neutron.link import LinkType
from stoker.resources.rest import listed_by

TARGET = ("port_id", "fixed_ip_address")
PORT = String("The port that it leads to.", custom="neutron.port", update=True)
FIXED_IP = String("Which of that port's addresses.", custom="ip_addr", update=True)
PORT_NUMBERS = [Range(1, 65535)]


def _url(floating_ip: str) -> str:
    return f"/floatingips/{segment(floating_ip)}"


def _target(properties: Json) -> Json:
    return {name: properties[name] for name in TARGET if name in properties}


def _target_holding(properties: Json) -> set[str]:
    """An address of a port takes one floating address from each external network."""
    return keys.holding("floated", properties.get("port_id"), properties.get(TARGET[1], "any"))


def _point(context: Context, floating_ip: str, target: Json) -> Json:
    body = {"floatingip": {"port_id": None, **target}}
    return dict(neutron(context).put(_url(floating_ip), body)["floatingip"])


class FloatingIP(NeutronType):
    """An address on an external network, which can lead to a port."""

    name = "OS::Neutron::FloatingIP"
    quota = "network/floatingip"
    path, key = "/floatingips", "floatingip"
    lists_by_project = True
    properties = {
        "floating_network": String(
            "The external network.",
            required=True,
            custom="neutron.network",
            field="floating_network_id",
        ),
        "floating_network_id": declare.older_spelling("floating_network", "network"),
        "floating_subnet": declare.reference("subnet", "The subnet to take the address from."),
        "floating_ip_address": String("The address to take. For admins.", custom="ip_addr"),
        "port_id": PORT,
        "fixed_ip_address": FIXED_IP,
        "dns_name": String("Its host name in DNS.", custom="rel_dns_name", update=True),
        "dns_domain": String("The domain of that name.", custom="dns_domain", update=True),
        "value_specs": declare.fixed(declare.VALUE_SPECS),
    }
    resets = {"dns_name": "", "dns_domain": ""}
    attributes = {
        "floating_ip_address": Attribute("string", "The address."),
        "floating_network_id": Attribute("string", "The id of its network."),
        "port_id": Attribute("string", "The port that it leads to."),
        "fixed_ip_address": Attribute("string", "The address that it leads to.", follows=TARGET),
        "router_id": Attribute("string", "The router that carries it.", follows=TARGET),
        "tenant_id": declare.TENANT_ATTRIBUTE,
    }

    def check(self, properties: Json) -> Iterable[str]:
        if declare.is_given(properties, "fixed_ip_address") and "port_id" not in properties:
            yield '"fixed_ip_address" needs "port_id"'

    def needs(self, properties: Json) -> Iterable[str]:
        # Even with no port of its own: it may be given one by hand, and must then be deleted first.
        return [keys.subnets_of(properties.get("floating_network")), *keys.ROUTED]

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        moves = recorded.seen.get("port_id") and any(name in changed for name in TARGET)
        return [Disruption.NETWORK] if moves else []

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        return of_losing_address(
            recorded.seen.get("floating_ip_address"), wanted, "floating_ip_address"
        )

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        lost = "port_id" in recorded.properties and not recorded.seen["port_id"]
        return ["port_id"] if lost else []

    def wants(self, properties: Json) -> Collection[str]:
        return _own_address(properties, "floating_network") | _target_holding(properties)

    def holds(self, recorded: Object) -> Collection[str]:
        return _own_address(recorded.seen, "floating_network_id").union(super().holds(recorded))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        fields = self.changes(context, changed)
        if naming := {key: value for key, value in fields.items() if key not in TARGET}:
            self.send_update(context, naming)
        if fields.keys() & TARGET:
            self._lead_to(context, _target(context.properties))
        yield from ()

    def release(self, context: Context, holding: str) -> Steps | None:
        return self._unplug(context) if holding.startswith("floated/") else None

    def regain(self, context: Context, holding: str) -> Steps:
        self._lead_to(context, _target(context.object.properties))
        yield from ()

    def _unplug(self, context: Context) -> Steps:
        self._lead_to(context, {})
        yield from ()

    def _lead_to(self, context: Context, target: Json) -> None:
        if not satisfies(context.seen, target or {"port_id": None}):
            _point(context, context.id, target)


def _own_address(values: Json, network_key: str) -> set[str]:
    entry = {"ip_address": values.get("floating_ip_address")}
    return keys.addresses(values.get(network_key), [entry])


class FloatingIPAssociation(LinkType):
    """Makes an existing floating address lead to a port."""

    name = "OS::Neutron::FloatingIPAssociation"
    carries_traffic = True
    interrupted_by = ("floatingip_id", "port_id", "fixed_ip_address")
    properties = {
        "floatingip_id": String("The id of the floating address.", required=True, update=True),
        "port_id": replace(PORT, required=True),
        "fixed_ip_address": FIXED_IP,
    }

    def needs(self, properties: Json) -> Iterable[str]:
        return keys.ROUTED

    def wants(self, properties: Json) -> Collection[str]:
        address = keys.holding("floating", properties.get("floatingip_id"))
        return address | _target_holding(properties)

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        """It exists only while the address leads to its port, so it never undoes a newer one."""
        if recorded.released:  # it leads nowhere for now, and may take its address back
            reply = cloud.api("network").read(_url(recorded.properties["floatingip_id"]))
            return reply["floatingip"] if reply else None
        return next(iter(self._in_force(cloud, recorded)), None)

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        ids = {item.properties["floatingip_id"] for item in recorded if item.properties}
        listed = listed_by(cloud.api("network"), "/floatingips", "floatingips", "id", sorted(ids))
        addresses = {address["id"]: address for address in listed}
        found = {}
        for item in recorded:
            address = addresses.get(item.properties.get("floatingip_id"))
            if address and not item.data and satisfies(address, _target(item.properties)):
                found[str(item.physical_id)] = address
        return found

    def create(self, context: Context) -> Created:
        wanted = context.properties
        seen = _point(context, wanted["floatingip_id"], _target(wanted))
        return Created(self.link_id(context), seen)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        wanted, done = context.properties, False
        for address in self._in_force(context.cloud, context.object):
            if address["id"] == wanted["floatingip_id"]:
                done = satisfies(address, _target(wanted))
            else:
                _point(context, address["id"], {})
        if not done:
            _point(context, wanted["floatingip_id"], _target(wanted))
        yield from ()

    def delete(self, context: Context) -> Steps:
        self._undo(context, context.object)
        if context.object.released:
            yield self.let_go()

    def release(self, context: Context, holding: str) -> Steps:
        self._undo(context, replace(context.object, released=context.object.released - {holding}))
        yield from ()

    def regain(self, context: Context, holding: str) -> Steps:
        recorded = context.object
        if not satisfies(context.seen, _target(recorded.properties)):
            _point(context, recorded.properties["floatingip_id"], _target(recorded.properties))
        yield from ()

    def _undo(self, context: Context, recorded: Object) -> None:
        for address in self._in_force(context.cloud, recorded):
            _point(context, address["id"], {})

    def _in_force(self, cloud: Cloud, recorded: Object) -> list[Json]:
        """The floating addresses that lead where it has asked, and that it has not handed over."""
        found = {}
        for version in (recorded.properties, *recorded.attempts):
            if not version or recorded.released.intersection(self.wants(version)):
                continue
            reply = cloud.api("network").read(_url(version["floatingip_id"]))
            if reply and satisfies(reply["floatingip"], _target(version)):
                found[version["floatingip_id"]] = reply["floatingip"]
        return list(found.values())


class FloatingIPPortForward(NeutronType):
    """Forwards one port number of a floating address to a Neutron port."""

    name = "OS::Neutron::FloatingIPPortForward"
    carries_traffic = True
    interrupted_by = (
        "protocol",
        "external_port",
        "internal_port",
        "internal_ip_address",
        "internal_port_number",
    )
    key = "port_forwarding"
    extension = "floating-ip-port-forwarding"
    lists_by_id = False
    unique = ("floating_ip", "protocol", "external_port")
    properties = {
        "floating_ip": String(
            "The floating address, or its id.", required=True, lookup="neutron.floatingip", field=""
        ),
        "protocol": String(
            "The protocol to forward.",
            required=True,
            update=True,
            choices=("tcp", "udp", "icmp", "icmp6", "sctp", "dccp"),
        ),
        "external_port": Integer(
            "The port number outside.", required=True, update=True, constraints=PORT_NUMBERS
        ),
        "internal_port": replace(PORT, required=True, field="internal_port_id"),
        "internal_ip_address": replace(FIXED_IP, required=True),
        "internal_port_number": Integer(
            "The port number inside.", update=True, constraints=PORT_NUMBERS, field="internal_port"
        ),
    }

    def needs(self, properties: Json) -> Iterable[str]:
        return keys.ROUTED

    def wants(self, properties: Json) -> Collection[str]:
        inside = ("internal_port", "internal_ip_address", "protocol", "internal_port_number")
        values: list[Any] = [properties.get(name) for name in inside]
        return keys.holding("forwarded", *values).union(super().wants(properties))

    def collection(self, properties: Json) -> str:
        return f"{_url(properties['floating_ip'])}/port_forwardings"
