"""What operators set up: flavors, availability zones, and the profiles behind them."""

from typing import ClassVar

from stoker.sandbox import checks
from stoker.sandbox.cloud import new_id
from stoker.sandbox.octavia.kind import Kind, forbidden
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError
from stoker.sandbox.wsme import REQUIRED, Field, parse

_NEEDED = Field(checks.text, REQUIRED)
_DATA = Field(lambda text: checks.text(text, 4096), REQUIRED)
_PROFILE = Field(checks.identifier, REQUIRED, update=False)
_CHOICE = {"description": Field(checks.text), "enabled": Field(checks.boolean, True)}


class Offering(Kind):
    used_by: ClassVar[tuple[str, str]]  # the table and the field that can refer to it

    def create(self, given: Record) -> Record:
        self._require_admin()
        return self.table.put(self.check(parse(self.fields, given) | {"id": new_id()}))

    def update(self, record: Record, given: Record) -> Record:
        self._require_admin()
        return self.table.put(self.check(record | parse(self.fields, given, creating=False)))

    def delete(self, record: Record) -> None:
        self._require_admin()
        self._require_unused(record)
        self.table.delete(record["id"])

    def _require_admin(self) -> None:
        if not self.request.caller.is_admin:
            raise forbidden()

    def _require_unused(self, record: Record) -> None:
        table, field = self.used_by
        if self.cloud[table].count(field, record["id"]):
            raise ApiError(409, f"{self.title} {record['id']} is in use and cannot be modified.")


class Profile(Offering):
    def visible(self, record: Record) -> bool:
        return self.request.caller.is_admin

    def update(self, record: Record, given: Record) -> Record:
        if given.keys() - {"name"}:
            self._require_unused(record)
        return super().update(record, given)


class FlavorProfiles(Profile):
    key, plural, title = "flavorprofile", "lb_flavor_profiles", "Flavor profile"
    fields = {"name": _NEEDED, "provider_name": _NEEDED, "flavor_data": _DATA}
    used_by = ("lb_flavors", "flavor_profile_id")


class ZoneProfiles(Profile):
    key, plural = "availability_zone_profile", "lb_zone_profiles"
    title = "Availability Zone Profile"
    fields = {"name": _NEEDED, "provider_name": _NEEDED, "availability_zone_data": _DATA}
    used_by = ("lb_zones", "availability_zone_profile_id")


class Choice(Offering):
    profiles: ClassVar[type[Profile]]

    def visible(self, record: Record) -> bool:
        return True

    def check(self, record: Record) -> Record:
        self.profiles(self.request).find(record[self.profiles.used_by[1]])
        if (twin := self.table.first("name", record["name"])) and twin["id"] != record["id"]:
            raise ApiError(409, f"A {self.title.lower()} of {record['name']} already exists.")
        return record


class Flavors(Choice):
    key, plural, title = "flavor", "lb_flavors", "Flavor"
    fields = {**_CHOICE, "name": _NEEDED, "flavor_profile_id": _PROFILE}
    used_by, profiles = ("loadbalancers", "flavor_id"), FlavorProfiles


class Zones(Choice):
    key, plural, title = "availability_zone", "lb_zones", "Availability Zone"
    fields = {
        **_CHOICE,
        "name": Field(checks.text, REQUIRED, update=False),
        "availability_zone_profile_id": _PROFILE,
    }
    used_by, profiles = ("loadbalancers", "availability_zone"), ZoneProfiles

    def check(self, record: Record) -> Record:
        return super().check(record) | {"id": record["name"]}
