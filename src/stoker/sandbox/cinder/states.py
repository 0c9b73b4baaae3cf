"""The states of volumes, snapshots and backups, and a volume's attachments."""

from stoker.sandbox.cinder.protocol import now
from stoker.sandbox.cloud import Cloud, forget, new_id, step
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError


def change(cloud: Cloud, kind: str, id: str, **changes: object) -> Record:
    return cloud[kind].update(id, {**changes, "updated_at": now()})


def begin(cloud: Cloud, kind: str, id: str, status: str, **outcome: object) -> Record:
    """Shows the status now, and after `build_seconds` is available with the outcome."""
    cloud.soon(finish_storage_task, kind, id, status, outcome)
    return change(cloud, kind, id, status=status)


@step
def finish_storage_task(cloud: Cloud, kind: str, id: str, status: str, outcome: Record) -> None:
    if (record := cloud[kind].get(id)) and record["status"] == status:
        change(cloud, kind, id, status="available", **outcome)


def begin_delete(cloud: Cloud, kind: str, id: str) -> None:
    change(cloud, kind, id, status="deleting")
    cloud.soon(forget, kind, id)


def attachments_of(cloud: Cloud, volume_id: str) -> list[Record]:
    return cloud["volume_attachments"].where("volume_id", volume_id)


def status_of(cloud: Cloud, volume: Record) -> str:
    """A volume at rest is stored as available, and shows the state of its attachments."""
    states = {each["state"] for each in attachments_of(cloud, volume["id"])}
    shown = (state for state in ("detaching", "in-use", "reserved") if state in states)
    return next(shown, "available") if volume["status"] == "available" else str(volume["status"])


def require_status(cloud: Cloud, volume: Record, *allowed: str) -> None:
    if (status := status_of(cloud, volume)) not in allowed:
        wanted = f"Volume {volume['id']} status must be {' or '.join(allowed)}"
        raise ApiError(400, f"Invalid volume: {wanted}, but current status is: {status}.")


def reserve(cloud: Cloud, volume: Record, server_id: str, details: Record) -> Record:
    """Nova and Cinder share the record, whose state goes from reserved to in-use to detaching."""
    if any(each["server_id"] == server_id for each in attachments_of(cloud, volume["id"])):
        raise ApiError(400, f"Invalid volume: volume {volume['id']} already attached")
    shared = ("in-use", "reserved") if volume["multiattach"] else ()
    require_status(cloud, volume, "available", *shared)
    ends = {"id": new_id(), "volume_id": volume["id"], "server_id": server_id}
    return cloud["volume_attachments"].put({**ends, **details, "state": "reserved"})


@step
def finish_volume_attach(cloud: Cloud, id: str) -> None:
    if (attachment := cloud["volume_attachments"].get(id)) and attachment["state"] == "reserved":
        cloud["volume_attachments"].update(id, {"state": "in-use", "attached_at": now()})


def attach_all(cloud: Cloud, server_id: str) -> None:
    for attachment in cloud["volume_attachments"].where("server_id", server_id):
        finish_volume_attach(cloud, attachment["id"])


def release_all(cloud: Cloud, server_id: str) -> None:
    """As the server is deleted. Cinder keeps a volume that is shared, or has snapshots."""
    for attachment in cloud["volume_attachments"].where("server_id", server_id):
        cloud["volume_attachments"].delete(attachment["id"])
        id = attachment["volume_id"]
        needed = attachments_of(cloud, id) or cloud["snapshots"].count("volume_id", id)
        if attachment["delete_on_termination"] and not needed:
            begin_delete(cloud, "volumes", id)
