"""DNS zones and their records."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.hot.constraints import Length, Range
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Integer, List, Map, String
from stoker.model.steps import Failure, Steps, Wait
from stoker.model.types import Created
from stoker.resources.nova.settings import stringified
from stoker.resources.rest import RestType

DNS = "dns"
PAGE = {"limit": "max"}
RECORD_TYPES = "A AAAA CNAME MX SRV TXT SPF NS PTR SSHFP SOA CAA CERT NAPTR"
IDLE = {"PRIMARY": ("primaries",), "SECONDARY": ("email", "ttl")}  # by the type of zone
TTL = Integer(
    "How long it may be cached, in seconds.", update=True, constraints=[Range(1, 2**31 - 1)]
)
DESCRIPTION = String("What it is for.", update=True, constraints=[Length(max=160)])


class DesignateType(RestType):
    service = DNS
    key = ""
    busy_states = ("PENDING",)
    broken_states = ("ERROR", "DELETED")

    def normalize(self, properties: Json) -> Json:
        return {name: value for name, value in properties.items() if value not in ("", [], {})}

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        collections = {self.collection(item.properties) for item in recorded}
        if len(collections) == len(recorded):
            return {}
        api = cloud.api(self.service)
        found: dict[str, Json] = {}
        for path in sorted(collections):
            try:
                found |= {it["id"]: it for it in api.list(path, self.list_key, params=PAGE)}
            except Absent:  # its zone is gone
                continue
        return found

    def delete(self, context: Context) -> Steps:
        def has_failed(seen: Json) -> bool:
            if seen["status"] == "ERROR":
                raise Failure("Went to status ERROR while being deleted", "ResourceInError")
            return False

        if (context.seen.get("action"), context.seen.get("status")) != ("DELETE", "PENDING"):
            yield from super().delete(context)
        yield Wait("Designate to delete it", has_failed)


def _serial(context: Context) -> Any:
    """It is read live, as each change to a record moves it."""
    return context.cloud.api(DNS).get(f"/zones/{segment(context.id)}")["serial"]


class Zone(DesignateType):
    """A DNS zone."""

    name = "OS::Designate::Zone"
    path = "/zones"
    list_key = "zones"
    update_method = "patch"
    resets = {"email": ..., "masters": ...}
    properties = {
        "name": String("With a final dot.", required=True, constraints=[Length(max=255)]),
        "type": String(
            "A secondary zone is copied from other servers.",
            default="PRIMARY",
            choices=("PRIMARY", "SECONDARY"),
        ),
        "email": String("Who looks after it. A primary zone needs one.", update=True),
        "ttl": TTL,
        "description": DESCRIPTION,
        "primaries": List(
            "The servers that a secondary zone is copied from.",
            update=True,
            unordered=True,
            field="masters",
        ),
        "masters": List("The former name of primaries.", update=True, alias_of="primaries"),
        "attributes": Map("Hints for choosing its pool."),
    }
    attributes = {
        "serial": Attribute("string", "Its serial number.", _serial, follows=("ttl", "email"))
    }

    def check(self, properties: Json) -> Iterable[str]:
        for zone_type, needed in (("PRIMARY", "email"), ("SECONDARY", "primaries")):
            if properties["type"] == zone_type and properties.get(needed, "") in ("", []):
                yield f"Property {needed} is required for zone type {zone_type}"

    def normalize(self, properties: Json) -> Json:
        """Designate refuses what is for the other type of zone, which Heat ignores."""
        idle = IDLE.get(str(properties.get("type")), ())
        given = {name: value for name, value in properties.items() if name not in idle}
        return super().normalize(stringified(given, "attributes"))

    def wants(self, properties: Json) -> Collection[str]:
        name = properties.get("name")
        return [f"zone/{name.lower()}"] if isinstance(name, str) else []


class RecordSet(DesignateType):
    """The DNS records of one name and type."""

    name = "OS::Designate::RecordSet"
    list_key = "recordsets"
    name_limit = 63
    resets = {"ttl": None}
    properties = {
        "zone": String("Its zone.", required=True, custom="designate.zone", field=""),
        "name": String(
            "Without a final dot, it is relative to the zone. By default one is generated.",
            constraints=[Length(max=255)],
        ),
        "type": String("The type of its records.", required=True, choices=RECORD_TYPES.split()),
        "records": List("Their data.", required=True, update=True, unordered=True),
        "ttl": replace(TTL, description=f"{TTL.description} By default it is the zone's."),
        "description": DESCRIPTION,
    }

    def collection(self, properties: Json) -> str:
        if "zone" not in properties:  # an external one: Designate redirects to its zone
            return "/recordsets"
        return f"/zones/{segment(properties['zone'])}/recordsets"

    def wants(self, properties: Json) -> Collection[str]:
        key = [properties.get(name) for name in ("zone", "name", "type")]
        if not is_known(key) or None in key:
            return ()
        # A CNAME shares its name with no other type, so a change of type must let go first.
        zone, name, record_type = key
        types = RECORD_TYPES.split() if record_type == "CNAME" else [record_type]
        return [f"recordset/{zone}/{str(name).lower()}/{each}" for each in types]

    def holds(self, recorded: Object) -> Collection[str]:
        """Under both spellings of its name."""
        full = recorded.seen.get("name", "")
        names = {full, full.removesuffix(f".{recorded.seen.get('zone_name')}")} - {""}
        spellings = (self.wants(recorded.properties | {"name": name}) for name in names)
        return set(super().holds(recorded)).union(*spellings)

    def create(self, context: Context) -> Created:
        api, wanted = self.api(context), context.properties
        body = self.body(context.object, wanted) | self.marking(context)
        if not body["name"].endswith("."):
            body["name"] += "." + api.get(f"/zones/{segment(wanted['zone'])}")["name"]
        seen = api.post(self.collection(wanted), body)
        return Created(seen["id"], seen)
