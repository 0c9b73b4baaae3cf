"""What all of Neutron's kinds of object have in common."""

from collections.abc import Mapping
from typing import ClassVar

from stoker.sandbox.cloud import Cloud, new_id, timestamp
from stoker.sandbox.neutron.attributes import COMMON, Attribute, not_authorized, parse
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Caller

# Kinds that an attribute can name, but of which the sandbox never has any.
_ABSENT = {
    "qos_policy_id": ("QoS policy", "QosPolicyNotFound"),
    "subnetpool_id": ("Subnet pool", "SubnetPoolNotFound"),
    "segment_id": ("Segment", "SegmentNotFound"),
    "flavor_id": ("Flavor", "FlavorNotFound"),
    "remote_address_group_id": ("Address group", "AddressGroupNotFound"),
}


class Collection:
    """One kind of object, as one caller may see and change it."""

    name: ClassVar[str]
    attributes: ClassVar[Mapping[str, Attribute]]
    missing: ClassVar[tuple[str, str]]  # the 404's message and type
    admin_fields: ClassVar[frozenset[str]] = frozenset()
    extra_filters: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, cloud: Cloud, caller: Caller) -> None:
        self.cloud = cloud
        self.caller = caller
        self.table = cloud[f"{self.name}s"]

    def build(self, record: Record) -> Record:
        """Checks a new record against the rest of the cloud, and stores it."""
        return self.table.put(record)

    def revise(self, record: Record, changes: Record) -> Record:
        """Checks an update, and gives the changes in their stored form."""
        return changes

    def remove(self, record: Record) -> None:
        self.table.delete(record["id"])

    def derived(self, record: Record) -> Record:
        """The fields that are computed when the object is shown."""
        return {}

    def visible(self, record: Record) -> bool:
        return self.caller.owns(record)

    def before_listing(self) -> None:
        """Makes whatever Neutron makes on first sight."""

    def not_found(self, id: str) -> ApiError:
        return ApiError(404, self.missing[0].format(id), self.missing[1])

    def find(self, id: str) -> Record:
        record = self.table.get(id)
        if record is None or not self.visible(record):
            raise self.not_found(id)
        return record

    def find_own(self, id: str, verb: str) -> Record:
        record = self.find(id)
        if not self.caller.owns(record):
            raise not_authorized(f"{verb}_{self.name}")
        return record

    def view(self, record: Record) -> Record:
        view = {**record, "tenant_id": record["project_id"], **self.derived(record)}
        if not self.caller.is_admin:
            for name in self.admin_fields:
                view.pop(name, None)
        return view

    def create(self, given: Record) -> Record:
        values = self._parse(given, "create")
        tenant_id = values.pop("tenant_id", self.caller.project_id)
        values.setdefault("project_id", tenant_id)
        if not self.caller.owns(values):
            reason = "other than the authenticated project in request requires admin privileges"
            raise ApiError(400, f"Specifying 'project_id' or 'tenant_id' {reason}")
        self.check_quota(values["project_id"], 1)
        return self.build(self.stamped(values))

    def update(self, id: str, given: Record) -> Record:
        record = self.find_own(id, "update")
        return self.save(id, self.revise(record, self._parse(given, "update")))

    def save(self, id: str, changes: Record) -> Record:
        record = self.table[id]
        revised = {"updated_at": timestamp(), "revision_number": record["revision_number"] + 1}
        return self.table.update(id, {**changes, **revised})

    def stamped(self, values: Record) -> Record:
        now = timestamp()
        stamps = {"created_at": now, "updated_at": now, "revision_number": 1}
        return {"id": new_id(), "tags": [], **stamps, **values}

    def check_quota(self, project_id: str, adding: int) -> None:
        wanted = self.table.count("project_id", project_id) + adding
        if project_id and self.cloud.exceeds_quota(project_id, self.name, wanted):
            raise ApiError(409, f"Quota exceeded for resources: ['{self.name}'].", "OverQuota")

    def _parse(self, given: Record, verb: str) -> Record:
        attributes = {**COMMON, **self.attributes}
        values = parse(attributes, given, creating=verb == "create")
        for name in given:
            attribute = attributes[name]
            unusual = verb == "update" or values[name] != attribute.default
            if attribute.admin and unusual and not self.caller.is_admin:
                raise not_authorized(f"{verb}_{self.name}:{name}")
            if name in _ABSENT and values[name]:
                title, type = _ABSENT[name]
                raise ApiError(404, f"{title} {values[name]} could not be found.", type)
        return values


def as_service(caller: Caller) -> Caller:
    """The same project, with the rights that services use for work on its behalf."""
    return Caller(caller.user_id, caller.project_id, caller.roles | {"admin"})
