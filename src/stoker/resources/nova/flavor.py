"""OS::Nova::Flavor."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from stoker.cloud.api import segment
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, Integer, List, Map, Number, String
from stoker.model.steps import Steps
from stoker.resources.nova.settings import edits, moves, strayed, stringified, unique_name
from stoker.resources.rest import RestType

PUBLIC = "os-flavor-access:is_public"


class Flavor(RestType):
    """A size that servers can have."""

    name = "OS::Nova::Flavor"
    service = "compute"
    path = "/flavors"
    key = "flavor"
    admin_only = True
    properties = {
        "name": String("Its unique name. By default one is generated."),
        "flavorid": String("Its id. By default Nova picks one.", field="id"),
        "ram": Integer("Memory, in MiB.", required=True),
        "vcpus": Integer("The number of virtual CPUs.", required=True),
        "disk": Integer("The root disk, in GiB. 0 means the image's own size.", default=0),
        "swap": Integer("The swap disk, in MiB.", default=0),
        "ephemeral": Integer(
            "A second disk, in GiB.", default=0, field="OS-FLV-EXT-DATA:ephemeral"
        ),
        "rxtx_factor": Number("Its share of network bandwidth.", default=1.0),
        "extra_specs": Map("Settings for the scheduler and hypervisor.", update=True, field=""),
        "is_public": Boolean("Whether every project may use it.", default=True, field=PUBLIC),
        "tenants": List(
            "The projects that may use a private flavor. By default it is the stack's own.",
            default=[],
            of=String(custom="keystone.project"),
            update=True,
            unordered=True,
            field="",
        ),
    }
    attributes = {
        "is_public": Attribute("boolean", "Whether every project may use it.", read=PUBLIC),
        "extra_specs": Attribute("map", "Its settings."),
    }

    def normalize(self, properties: Json) -> Json:
        given = {key: value for key, value in properties.items() if value != ""}
        if given.get("flavorid") == "auto":
            del given["flavorid"]
        return stringified(given, "extra_specs")

    def wants(self, properties: Json) -> Collection[str]:
        by_id = unique_name("flavor-id", properties.get("flavorid"))
        return by_id + unique_name("flavor", properties.get("name"))

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        return strayed(recorded.properties, {"extra_specs": recorded.seen["extra_specs"]})

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        seen = super().observe(cloud, recorded)
        if seen and "extra_specs" not in seen:
            seen |= cloud.api(self.service).get(f"{self.url(recorded)}/os-extra_specs")
        return seen

    def find(self, context: Context) -> Sequence[str]:
        flavors = self.api(context).list(self.path, self.list_key, params={"is_public": "none"})
        return [item["id"] for item in flavors if item.get("description") == context.object.marker]

    def settle(self, context: Context) -> Steps:
        return self.update(context, ("extra_specs", "tenants"))

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        api, url, wanted = self.api(context), self.url(context.object), context.properties
        if "extra_specs" in changed:
            to_write, to_remove = edits(context.seen.get("extra_specs", {}), wanted["extra_specs"])
            for key in to_remove:
                api.delete(f"{url}/os-extra_specs/{segment(key)}")
            if to_write:
                api.post(f"{url}/os-extra_specs", {"extra_specs": to_write})
        if "tenants" in changed and not wanted["is_public"]:
            present = [
                item["tenant_id"] for item in api.get(f"{url}/os-flavor-access")["flavor_access"]
            ]
            for joins, project in moves(present, wanted["tenants"] or [context.cloud.project_id]):
                action = "addTenantAccess" if joins else "removeTenantAccess"
                api.post(f"{url}/action", {action: {"tenant": project}})
        yield from ()
