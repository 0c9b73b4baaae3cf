"""Limits on volumes' input and output, and the volume types that they apply to."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from stoker.cloud.api import segment
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import List, Map, String
from stoker.model.steps import Steps
from stoker.resources.nova.settings import Setting, edits, moves, strayed, stringified, unique_name
from stoker.resources.rest import RestType

MARKER_KEY = "stoker_marker"  # among the specs, until the create has settled
DEFAULT_CONSUMER = {"consumer": "back-end"}


class QoSSpecs(RestType):
    """A named set of limits on volumes' input and output."""

    name = "OS::Cinder::QoSSpecs"
    service = "block-storage"
    path = "/qos-specs"
    key = list_key = "qos_specs"
    admin_only = True
    properties = {
        "name": String("Its unique name. By default one is generated."),
        "specs": Map("The limits, and the consumer that applies them.", required=True, update=True),
    }

    def normalize(self, properties: Json) -> Json:
        return stringified(
            {key: value for key, value in properties.items() if value != ""}, "specs"
        )

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("qos-specs", properties.get("name"))

    def body(self, recorded: Object, properties: Json) -> Json:
        return {**properties["specs"], "name": properties.get("name", recorded.name)}

    def marking(self, context: Context) -> Json:
        return {MARKER_KEY: context.object.marker}

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        wanted = {"specs": DEFAULT_CONSUMER | recorded.properties["specs"]}
        return strayed(wanted, {"specs": _specs(recorded.seen)})

    def find(self, context: Context) -> Sequence[str]:
        listed = self.api(context).list(self.path, self.list_key)
        return [
            item["id"] for item in listed if item["specs"].get(MARKER_KEY) == context.object.marker
        ]

    def settle(self, context: Context) -> Steps:
        return self.update(context, ("specs",))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        wanted = DEFAULT_CONSUMER | context.properties["specs"]
        to_write, to_remove = edits(_specs(context.seen), wanted)
        if to_write:
            self.send_update(context, to_write)
        if to_remove:
            self.api(context).put(f"{self.url(context.object)}/delete_keys", {"keys": to_remove})
        yield from ()

    def delete(self, context: Context) -> Steps:
        self.api(context).delete(self.url(context.object), params={"force": "True"})
        yield from ()


class QoSAssociation(Setting):
    """Applies QoS specs to volume types."""

    name = "OS::Cinder::QoSAssociation"
    service = "block-storage"
    admin_only = True
    properties = {
        "qos_specs": String("The specs.", required=True, custom="cinder.qos_specs"),
        "volume_types": List(
            "The types.",
            required=True,
            of=String(custom="cinder.vtype"),
            update=True,
            unordered=True,
        ),
    }

    def wants(self, properties: Json) -> Collection[str]:
        kinds = properties.get("volume_types", UNKNOWN)
        return (
            []
            if kinds is UNKNOWN
            else [key for kind in kinds for key in unique_name("qos-of", kind)]
        )

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        missing = set(recorded.properties["volume_types"]) - set(recorded.seen["volume_types"])
        return ["volume_types"] if missing else []

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        return _associations(
            cloud, recorded.properties.get("qos_specs") or str(recorded.physical_id)
        )

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        return self._apply(context, context.properties["volume_types"])

    def delete(self, context: Context) -> Steps:
        yield from self._apply(context, ())
        yield self.let_go()

    def release(self, context: Context, holding: str) -> Steps:
        kind = holding.partition("/")[2]
        return self._apply(context, (), among=[kind])

    def regain(self, context: Context, holding: str) -> Steps:
        kind = holding.partition("/")[2]
        return self._apply(context, [kind], among=[kind])

    def _apply(
        self, context: Context, wanted: Collection[str], among: Collection[str] = ()
    ) -> Steps:
        """Types that it has never named belong to someone else."""
        recorded = context.object
        versions = (recorded.properties, *recorded.attempts)
        ours = set(among or (kind for version in versions for kind in version["volume_types"]))
        specs = recorded.properties["qos_specs"]
        present = (_associations(context.cloud, specs) or {}).get("volume_types", ())
        for joins, kind in moves((ours | set(wanted)) & set(present), wanted):
            url = f"/qos-specs/{segment(specs)}/{'associate' if joins else 'disassociate'}"
            context.cloud.api(self.service).get(url, params={"vol_type_id": kind})  # Cinder's way
        yield from ()


def _specs(seen: Json) -> Json:
    return {**seen["specs"], "consumer": seen["consumer"]}


def _associations(cloud: Cloud, specs: str) -> Json | None:
    reply = cloud.api("block-storage").read(f"/qos-specs/{segment(specs)}/associations")
    return {"volume_types": [item["id"] for item in reply["qos_associations"]]} if reply else None
