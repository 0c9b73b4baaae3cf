"""OS::Neutron::Trunk."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, Integer, List, Map, String
from stoker.model.steps import Steps
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType


class Trunk(NeutronType):
    """Carries several networks, each on its own VLAN, through one port of a server."""

    name = "OS::Neutron::Trunk"
    quota = "network/trunk"
    path, key = "/trunks", "trunk"
    extension = "trunk"
    busy_states = ("BUILD",)
    resets = {"admin_state_up": True}
    properties = {
        "name": declare.NAME,
        "description": declare.DESCRIPTION,
        "admin_state_up": Boolean("Whether its subports may be changed.", update=True),
        "port": replace(
            declare.reference("port", "The port that carries the others.", required=True),
            immutable=True,
        ),
        "sub_ports": List(
            "The ports that are carried.",
            update=True,
            unordered=True,
            of=Map(
                of={
                    "port": declare.reference("port", "The port.", required=True),
                    "segmentation_type": String(
                        "How it is tagged.", required=True, choices=["vlan"]
                    ),
                    "segmentation_id": Integer(
                        "Its VLAN id.", required=True, constraints=[Range(1, 4094)]
                    ),
                }
            ),
        ),
    }
    attributes = {"port_id": Attribute("string", "The id of the port that carries the others.")}

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        staying = keys.entries(wanted.get("sub_ports"))
        dropped = [it for it in recorded.properties.get("sub_ports", ()) if it not in staying]
        return [Disruption.NETWORK] if dropped else []

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        return [Disruption.NETWORK] if recorded.properties.get("sub_ports") else []

    def wants(self, properties: Json) -> Collection[str]:
        found = keys.holding("trunk", properties.get("port"))
        for entry in keys.entries(properties.get("sub_ports")):
            found |= keys.holding("port", entry["port"])
        return found

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        wanted = self._sub_ports(recorded, recorded.properties)
        return ["sub_ports"] if any(e not in recorded.seen["sub_ports"] for e in wanted) else []

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        fields = super().changes(context, changed)
        fields.pop("sub_ports", None)
        return fields

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        # Neutron changes the subports only of a trunk that is switched on.
        if was_on := context.seen["admin_state_up"]:
            self._apply_sub_ports(context, changed)
        yield from super().update(context, changed)
        if not was_on:
            self._apply_sub_ports(context, changed)
        yield from self.until_ready(context, just_written="sub_ports" in changed)

    def release(self, context: Context, holding: str) -> Steps | None:
        return self._drop(context, keys.last_part(holding)) if holding.startswith("port/") else None

    def regain(self, context: Context, holding: str) -> Steps:
        wanted = self._sub_ports(context.object, context.object.properties)
        lost = [entry for entry in wanted if entry not in context.seen["sub_ports"]]
        self._send(context, "add", [e for e in lost if e["port_id"] == keys.last_part(holding)])
        yield from ()

    def _drop(self, context: Context, port: str) -> Steps:
        self._send(
            context, "remove", [e for e in context.seen["sub_ports"] if e["port_id"] == port]
        )
        yield from ()

    def _apply_sub_ports(self, context: Context, changed: Collection[str]) -> None:
        if "sub_ports" in changed:
            wanted = self._sub_ports(context.object, context.properties)
            present = context.seen["sub_ports"]
            self._send(context, "remove", [entry for entry in present if entry not in wanted])
            self._send(context, "add", [entry for entry in wanted if entry not in present])

    def _sub_ports(self, recorded: Object, properties: Json) -> list[Json]:
        return list(self.body(recorded, properties).get("sub_ports", ()))

    def _send(self, context: Context, verb: str, sub_ports: list[Json]) -> None:
        if sub_ports:
            url = f"{self.url(context.object)}/{verb}_subports"
            self.api(context).put(url, {"sub_ports": sub_ports})
