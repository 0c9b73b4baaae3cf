"""What operators offer: flavors and zones, the profiles behind them, and quotas."""

from collections.abc import Collection

from stoker.cloud.api import segment
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, Schema, String
from stoker.model.steps import Steps
from stoker.resources.nova.quota import QuotaSet, quota_properties
from stoker.resources.nova.settings import unique_name
from stoker.resources.octavia.base import DESCRIPTION, NAME, SERVICE, without_blanks
from stoker.resources.rest import RestType

ENABLED = Boolean("Whether new load balancers may use it.", default=True, update=True)
_QUOTA_FIELDS = {"loadbalancer": "load_balancer", "healthmonitor": "health_monitor"}


def _profile_properties(data: str) -> Schema:
    return {
        "name": NAME,
        "provider_name": String("The driver that it is for, such as amphora.", update=True),
        data: String(
            "The driver's settings, as JSON.", required=True, custom="json_string", update=True
        ),
    }


class Offering(RestType):
    service = SERVICE
    admin_only = True

    def normalize(self, properties: Json) -> Json:
        return without_blanks(properties)


class Profile(Offering):
    marker_field = "name"
    resets = {"provider_name": ...}  # Octavia cannot do without one


class FlavorProfile(Profile):
    """A driver's settings for a flavor."""

    name = "OS::Octavia::FlavorProfile"
    path, key = "/lbaas/flavorprofiles", "flavorprofile"
    properties = _profile_properties("flavor_data")


class AvailabilityZoneProfile(Profile):
    """A driver's settings for an availability zone."""

    name = "OS::Octavia::AvailabilityZoneProfile"
    path, key = "/lbaas/availabilityzoneprofiles", "availability_zone_profile"
    properties = _profile_properties("availability_zone_data")


class Flavor(Offering):
    """A kind of load balancer that users can ask for."""

    name = "OS::Octavia::Flavor"
    path, key = "/lbaas/flavors", "flavor"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "enabled": ENABLED,
        "flavor_profile": String(
            "Its profile.", required=True, custom="octavia.flavorprofile", field="flavor_profile_id"
        ),
    }
    attributes = {"flavor_profile_id": Attribute("string", "Its profile's id.")}

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("octavia-flavor", properties.get("name"))


class AvailabilityZone(Offering):
    """A place for load balancers that users can ask for. A new name makes a new zone."""

    name = "OS::Octavia::AvailabilityZone"
    path, key, id_field = "/lbaas/availabilityzones", "availability_zone", "name"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "enabled": ENABLED,
        "availability_zone_profile": String(
            "Its profile.",
            required=True,
            custom="octavia.availabilityzoneprofile",
            field="availability_zone_profile_id",
        ),
    }
    attributes = {"availability_zone_profile_id": Attribute("string", "Its profile's id.")}

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        return {*super().replaced_by(changed, old, new), *({"name"} & set(changed))}

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name("octavia-zone", properties.get("name"))


class Quota(QuotaSet):
    """A project's limits in Octavia. Deleting it restores all the defaults."""

    name = "OS::Octavia::Quota"
    service = SERVICE
    properties = quota_properties(
        loadbalancer="Load balancers.",
        listener="Listeners.",
        pool="Pools.",
        member="Pool members.",
        healthmonitor="Health monitors.",
    )

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        project = recorded.properties.get("project") or str(recorded.physical_id)
        defaults = _limits(cloud, f"{_quota_url(project)}/default")
        return _limits(cloud, _quota_url(project)) | {"defaults": defaults}

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        """A null limit is the default again."""
        wanted = context.properties
        if limits := {name: wanted.get(name) for name in changed if name != "project"}:
            fields = {_QUOTA_FIELDS.get(name, name): limit for name, limit in limits.items()}
            context.cloud.api(SERVICE).put(_quota_url(wanted["project"]), {"quota": fields})
        yield from ()

    def delete(self, context: Context) -> Steps:
        context.cloud.api(SERVICE).delete(_quota_url(context.object.properties["project"]))
        yield self.let_go()


def _limits(cloud: Cloud, url: str) -> Json:
    quota = cloud.api(SERVICE).get(url)["quota"]
    names = Quota.properties.keys() - {"project"}
    return {name: quota.get(_QUOTA_FIELDS.get(name, name)) for name in names}


def _quota_url(project: str) -> str:
    return f"/lbaas/quotas/{segment(project)}"
