"""A server's states, and the delayed steps that move it between them."""

import base64
import time
from collections.abc import Container

from stoker.sandbox.cinder.states import attach_all, release_all
from stoker.sandbox.cloud import BootedServer, Cloud, forget, step
from stoker.sandbox.nova import wiring
from stoker.sandbox.nova.server_groups import choose_host
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Request

AT_REST = ("active", "stopped", "paused", "suspended")
TOMBSTONE_SECONDS = 3600  # how long `changes-since` can still report a deletion


def find_server(request: Request, id: str) -> Record:
    server = request.cloud["servers"].get(id)
    if server and request.caller.owns(server):
        return server
    raise ApiError(404, f"Instance {id} could not be found.")


def require_unlocked(request: Request, server: Record) -> None:
    if server["locked"] and not request.caller.is_admin:
        raise ApiError(409, f"Instance {server['id']} is locked")


def require_state(request: Request, server: Record, action: str, states: Container[str]) -> None:
    require_unlocked(request, server)
    if server["vm_state"] not in states:
        state = f"vm_state {server['vm_state']}"
    elif server["task_state"]:
        state = f"task_state {server['task_state']}"
    elif not server["launched"]:
        raise ApiError(409, f"Instance {server['id']} is not ready")
    else:
        return
    raise ApiError(409, f"Cannot '{action}' instance {server['id']} while it is in {state}")


def change(cloud: Cloud, id: str, **changes: object) -> Record:
    return cloud["servers"].update(id, {**changes, "updated": time.time()})


def begin(cloud: Cloud, id: str, task: str, **outcome: object) -> None:
    """Shows the task now, and its outcome after `build_seconds`."""
    change(cloud, id, task_state=task)
    cloud.soon(finish_server_task, id, task, outcome)


@step
def finish_server_task(cloud: Cloud, id: str, task: str, outcome: Record) -> None:
    if _doing(cloud, id, task):
        server = change(cloud, id, task_state=None, **outcome)
        if task == "rebuilding" and server["vm_state"] == "active":
            _announce(cloud, server)


@step
def finish_server_build(
    cloud: Cloud, id: str, nics: list[Record], groups: list[str], by_admin: bool, doomed: bool
) -> None:
    if not _doing(cloud, id, "spawning"):
        return
    host = None if doomed else choose_host(cloud, cloud["servers"][id])
    if host is None:
        _fail(cloud, id, "No valid host was found. There are not enough hosts available.")
        return
    change(cloud, id, host=host)
    try:
        for nic in nics:
            wiring.plug(cloud, id, nic, groups, by_admin=by_admin)
    except ApiError:
        _unplug_all(cloud, id)
        reason = "Failed to allocate the network(s), not rescheduling."
        _fail(cloud, id, f"Build of instance {id} aborted: {reason}")
        return
    attach_all(cloud, id)
    _announce(cloud, change(cloud, id, vm_state="active", task_state=None, launched=time.time()))


@step
def finish_server_delete(cloud: Cloud, id: str) -> None:
    if id in cloud["servers"]:
        _unplug_all(cloud, id)
        release_all(cloud, id)
        cloud["deleted_servers"].put(change(cloud, id, vm_state="deleted", task_state=None))
        cloud["servers"].delete(id)
        cloud.after(TOMBSTONE_SECONDS, forget, "deleted_servers", id)


@step
def finish_interface_detach(cloud: Cloud, id: str, port_id: str) -> None:
    if id in cloud["servers"]:
        wiring.unplug(cloud, id, port_id)


def _doing(cloud: Cloud, id: str, task: str) -> bool:
    """False once a delete has overtaken the task."""
    server = cloud["servers"].get(id)
    return server is not None and server["task_state"] == task


def _unplug_all(cloud: Cloud, id: str) -> None:
    for port in wiring.ports_of(cloud, cloud["servers"][id]):
        wiring.unplug(cloud, id, port["id"])


def _fail(cloud: Cloud, id: str, message: str) -> None:
    change(cloud, id, vm_state="error", task_state=None, host=None, fault=message)


def _announce(cloud: Cloud, server: Record) -> None:
    user_data = base64.b64decode(server["user_data"] or "")
    identity = (server["id"], server["name"], server["project_id"])
    cloud.announce_boot(BootedServer(*identity, user_data, dict(server["metadata"])))
