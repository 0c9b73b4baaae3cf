"""The life of a volume, whichever template type describes it."""

from collections.abc import Collection, Mapping, Sequence

from stoker.cloud.api import segment
from stoker.cloud.errors import Busy
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object, Role
from stoker.model.steps import Failure, Steps, Wait
from stoker.resources.cinder.backups import back_up
from stoker.resources.rest import FEW, RestType


class VolumeBase(RestType):
    """A subclass gives the schema, and `body` where its properties are not Cinder's fields."""

    service = "block-storage"
    path = "/volumes"
    key = "volume"
    marker_field = "name"
    keeps_data = True
    snapshots_on_delete = True
    busy_states = (
        "creating",
        "downloading",
        "restoring-backup",
        "backing-up",
        "extending",
        "retyping",
        "uploading",
        "attaching",
        "detaching",
    )
    broken_states = ("error", "deleting", "error_deleting")

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        return list_volumes(cloud, {str(item.physical_id) for item in recorded})

    def failure(self, context: Context, what: str) -> Failure:
        """With Cinder's reason, which a volume's own record never gives."""
        said = self.api(context).get("/messages", params={"resource_uuid": context.id, "limit": 1})
        reasons = (item["user_message"] for item in said["messages"])
        return Failure(": ".join((what, *reasons)), "ResourceInError")

    def until_ready(self, context: Context, *, just_written: bool = False) -> Steps:
        if just_written or not self._is_idle(context.seen):
            yield Wait("Cinder to finish with the volume", self._is_idle)
        if fault := self.fault(context.seen):
            raise self.failure(context, fault)

    def delete(self, context: Context) -> Steps:
        yield Wait("Cinder to finish with the volume", self._is_idle)
        if servers := [str(item["server_id"]) for item in context.seen["attachments"]]:
            raise Failure(f"Volume in use by server {', '.join(servers)}")
        recorded = context.object
        whole = recorded.role != Role.PENDING and context.seen["status"] == "available"
        if recorded.deletion_policy == "Snapshot" and whole:
            yield from back_up(context, "deletion")
            yield Wait("Cinder to finish with the volume", self._is_idle)
        if context.seen["status"] != "deleting":
            yield from super().delete(context)
        yield Wait("the volume to be deleted", lambda seen: seen["status"] != "deleting")
        raise self.failure(context, f"Went to status {context.seen['status']} when deleted")

    def snapshot(self, context: Context) -> Steps:
        yield from self.until_ready(context)
        return {"backup_id": (yield from back_up(context, context.operation.id))}

    def delete_snapshot(self, cloud: Cloud, data: Json) -> None:
        if backup := data.get("backup_id"):
            cinder, url = cloud.api(self.service), f"/backups/{segment(backup)}"
            status = (cinder.read(url) or {}).get("backup", {}).get("status")
            if status == "creating":
                raise Busy(f"The backup {backup} is still being made")
            if status not in (None, "deleting"):
                cinder.delete(url)

    def _is_idle(self, seen: Json) -> bool:
        return seen["status"] not in self.busy_states


def list_volumes(cloud: Cloud, ids: Collection[str]) -> dict[str, Json]:
    listed = cloud.api("block-storage").list("/volumes/detail", "volumes") if len(ids) > FEW else ()
    return {volume["id"]: volume for volume in listed if volume["id"] in ids}
