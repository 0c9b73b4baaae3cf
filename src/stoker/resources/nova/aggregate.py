"""OS::Nova::HostAggregate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.schema import List, Map, String
from stoker.model.steps import Steps, Wait
from stoker.model.types import Created
from stoker.resources.nova.settings import edits, moves, strayed, stringified, unique_name
from stoker.resources.rest import RestType

ZONE = "availability_zone"


class HostAggregate(RestType):
    """A set of compute hosts that the scheduler can tell from others."""

    name = "OS::Nova::HostAggregate"
    service = "compute"
    path = "/os-aggregates"
    key = "aggregate"
    marker_field = "name"
    admin_only = True
    properties = {
        "name": String("Its unique name.", required=True, update=True),
        ZONE: String("The zone that its hosts are to form.", update=True),
        "hosts": List(
            "Its hosts.", of=String(custom="nova.host"), update=True, unordered=True, field=""
        ),
        "metadata": Map("Settings that flavors can match.", default={}, update=True, field=""),
    }

    def normalize(self, properties: Json) -> Json:
        given = {key: value for key, value in properties.items() if value != ""}
        return stringified({"hosts": []} | given, "metadata")

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        """Nova can rename an aggregate's zone, but never take it away."""
        return [ZONE] if ZONE in old and ZONE not in new else []

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("aggregate", properties.get("name"))

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        present = {name: recorded.seen.get(name) for name in ("name", "hosts")}
        present["metadata"] = recorded.seen.get("metadata", {})
        return strayed(recorded.properties | {"metadata": _settings(recorded.properties)}, present)

    def find(self, context: Context) -> Sequence[str]:
        return [str(number) for number in super().find(context)]

    def create(self, context: Context) -> Created:
        created = super().create(context)
        return replace(created, physical_id=str(created.physical_id))

    def settle(self, context: Context) -> Steps:
        return self.update(context, self.properties)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        wanted, seen = context.properties, context.seen
        if "name" in changed and seen["name"] != wanted["name"]:
            self.send_update(context, {"name": wanted["name"]})
        if "metadata" in changed or ZONE in changed:
            present = seen.get("metadata") or _settings(seen)
            to_write, to_remove = edits(present, _settings(wanted))
            to_remove = [key for key in to_remove if key != ZONE]
            if settings := to_write | dict.fromkeys(to_remove):
                self._act(context, "set_metadata", {"metadata": settings})
        if "hosts" in changed:
            self._keep_hosts(context, wanted["hosts"])
        yield from ()

    def delete(self, context: Context) -> Steps:
        yield Wait("its hosts to be listed", lambda _: True)
        self._keep_hosts(context, ())
        yield from super().delete(context)

    def _keep_hosts(self, context: Context, hosts: Collection[str]) -> None:
        for joins, host in moves(context.seen.get("hosts") or (), hosts):
            self._act(context, "add_host" if joins else "remove_host", {"host": host})

    def _act(self, context: Context, action: str, arguments: Json) -> None:
        self.api(context).post(f"{self.url(context.object)}/action", {action: arguments})


def _settings(aggregate: Json) -> Json:
    """Nova keeps the zone among the metadata."""
    zone = {ZONE: aggregate[ZONE]} if aggregate.get(ZONE) else {}
    return {**aggregate.get("metadata", {}), **zone}
