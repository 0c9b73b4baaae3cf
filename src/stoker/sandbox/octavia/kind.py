"""What Octavia's objects share: a load balancer that takes one change at a time."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from stoker.sandbox import checks
from stoker.sandbox.cloud import Cloud, new_id, step, timestamp
from stoker.sandbox.neutron.ports import Ports
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Caller, Request
from stoker.sandbox.wsme import Field, parse

STATUS = "provisioning_status"
TIME = "%Y-%m-%dT%H:%M:%S"
OCTAVIA_ITSELF = Caller(roles=frozenset({"admin"}))
TEXT = Field(checks.text, "")
FIXED_ID = Field(checks.identifier, update=False)
COMMON = {
    "admin_state_up": Field(checks.boolean, True),
    "tags": Field(checks.list_of(checks.text), []),
    "project_id": Field(checks.text, update=False),
}

# By table, the tables whose records go when one of its own does, and the field that ties them.
_DEPENDENTS = {
    "loadbalancers": {"listeners": "balancer_id", "pools": "balancer_id"},
    "listeners": {"l7policies": "listener_id"},
    "l7policies": {"rules": "l7policy_id"},
    "pools": {"members": "pool_id", "healthmonitors": "pool_id"},
}


class Kind(ABC):
    """One kind of object, as one request may see and change it."""

    key: ClassVar[str]
    plural: ClassVar[str]
    title: ClassVar[str]
    fields: ClassVar[Mapping[str, Field]]

    def __init__(self, request: Request) -> None:
        self.request, self.cloud = request, request.cloud
        self.table = self.cloud[self.plural]

    def check(self, record: Record) -> Record:
        """Judges the object as a create or an update would leave it, and gives its stored form."""
        return record

    def derived(self, record: Record) -> Record:
        return {}

    def visible(self, record: Record) -> bool:
        return self.request.caller.owns(record)

    def find(self, id: str) -> Record:
        if (record := self.table.get(id)) is None:
            raise ApiError(404, f"{self.title} {id} not found.")
        if not self.visible(record):
            raise forbidden()
        return record

    def view(self, record: Record) -> Record:
        return {key: record[key] for key in record if key != "balancer_id"} | self.derived(record)

    @abstractmethod
    def create(self, given: Record) -> Record: ...

    @abstractmethod
    def update(self, record: Record, given: Record) -> Record: ...

    @abstractmethod
    def delete(self, record: Record) -> None: ...

    def ids(self, plural: str, field: str, value: str) -> list[Record]:
        return [{"id": each["id"]} for each in self.cloud[plural].where(field, value)]


class Provisioned(Kind):
    """A load balancer, or something that hangs on one."""

    quota: ClassVar[str]

    @abstractmethod
    def place(self, record: Record) -> Record:
        """Finds what a new object hangs on, and gives its load balancer."""

    def added(self, record: Record) -> None:
        """Changes whatever else a create does."""

    def view(self, record: Record) -> Record:
        return super().view(record) | {"tenant_id": record["project_id"]}

    def create(self, given: Record) -> Record:
        record = parse(COMMON | dict(self.fields), given) | {"id": new_id()}
        balancer = self.place(record)
        project_id = balancer["project_id"]
        if self.cloud.exceeds_quota(
            project_id, self.quota, self.table.count("project_id", project_id) + 1
        ):
            raise ApiError(403, f"Quota has been met for resources: {self.title}")
        record |= {"balancer_id": balancer["id"], "project_id": project_id, "updated_at": None}
        record |= {"created_at": timestamp(pattern=TIME), "operating_status": "OFFLINE"}
        if balancer["id"] != record["id"]:
            self._lock(balancer["id"])
        record = self._begin(self.check(record), "PENDING_CREATE")
        self.added(record)
        return record

    def update(self, record: Record, given: Record) -> Record:
        changes = parse(COMMON | dict(self.fields), given, creating=False)
        self._lock(record["balancer_id"])
        changed = record | changes | {"updated_at": timestamp(pattern=TIME)}
        return self._begin(self.check(changed), "PENDING_UPDATE")

    def delete(self, record: Record) -> None:
        self._lock(record["balancer_id"])
        self._begin(record, "PENDING_DELETE")

    def _lock(self, balancer_id: str) -> None:
        if self.cloud["loadbalancers"][balancer_id][STATUS] != "ACTIVE":
            raise ApiError(409, f"Load Balancer {balancer_id} is immutable and cannot be updated.")
        self.cloud["loadbalancers"].update(balancer_id, {STATUS: "PENDING_UPDATE"})

    def _begin(self, record: Record, status: str) -> Record:
        self.cloud.soon(finish_provisioning, self.plural, record["id"])
        return self.table.put(record | {STATUS: status})


def forbidden() -> ApiError:
    return ApiError(403, "Policy does not allow this request to be performed.")


def rejected(detail: str) -> ApiError:
    return ApiError(400, f"Validation failure: {detail}")


@step
def finish_provisioning(cloud: Cloud, plural: str, id: str) -> None:
    if (record := cloud[plural].get(id)) is None:
        return
    if record[STATUS] == "PENDING_DELETE":
        _remove(cloud, plural, record)
    elif record[STATUS] != "ERROR":
        cloud[plural].update(id, {STATUS: "ACTIVE"})
    balancer = cloud["loadbalancers"].get(record["balancer_id"])
    if balancer and balancer[STATUS] == "PENDING_UPDATE":
        cloud["loadbalancers"].update(balancer["id"], {STATUS: "ACTIVE"})


def _remove(cloud: Cloud, plural: str, record: Record) -> None:
    for table, field in _DEPENDENTS.get(plural, {}).items():
        for dependent in cloud[table].where(field, record["id"]):
            _remove(cloud, table, dependent)
    for listener in cloud["listeners"].where("default_pool_id", record["id"]):
        cloud["listeners"].update(listener["id"], {"default_pool_id": None})
    if record.get("vip_port_id"):
        Ports(cloud, OCTAVIA_ITSELF).discard(record["vip_port_id"])
    cloud[plural].delete(record["id"])
