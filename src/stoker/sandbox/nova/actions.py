"""The actions on a server."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

from stoker.sandbox import glance
from stoker.sandbox.cloud import Cloud, step
from stoker.sandbox.neutron.ports import Ports
from stoker.sandbox.nova import disks, quotas, server_views, servers, wiring
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.flavors import find_flavor
from stoker.sandbox.nova.lifecycle import AT_REST, begin, change, find_server, require_state
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

# Action: its name in a refusal, the state that it needs, its task, and the state that it leaves.
_POWER = {
    "os-stop": ("stop", ("active", "error"), "powering-off", "stopped"),
    "os-start": ("start", ("stopped",), "powering-on", "active"),
    "suspend": ("suspend", ("active",), "suspending", "suspended"),
    "resume": ("resume", ("suspended",), "resuming", "active"),
    "pause": ("pause", ("active",), "pausing", "paused"),
    "unpause": ("unpause", ("paused",), "unpausing", "active"),
}
_REBUILD = {
    **servers.EDITABLE,
    **servers.BOOT_OPTIONS,
    "imageRef": Field(p.identifier, required=True),
    "preserve_ephemeral": Field(p.boolean),
    "key_name": Field(p.optional(p.name), since=54),
    "user_data": Field(p.optional(p.user_data), since=57),
}

routes = Routes("/v2.1/servers")


@routes.on("POST", "/{id}/action")
def act(request: Request, id: str) -> Reply:
    name, given = p.single_action(request)
    if name not in _ACTIONS:
        raise ApiError(400, f"There is no such action: {name}")
    return _ACTIONS[name](request, find_server(request, id), given) or Reply(status=202)


def _power(action: str, request: Request, server: Record, given: Any) -> None:
    verb, states, task, outcome = _POWER[action]
    require_state(request, server, verb, states)
    begin(request.cloud, server["id"], task, vm_state=outcome)


def _reboot(request: Request, server: Record, given: Any) -> None:
    schema = {"type": Field(p.one_of("HARD", "hard", "SOFT", "soft"), required=True)}
    hard = p.checked(request, "reboot", given, schema)["type"].upper() == "HARD"
    require_state(request, server, "reboot", (*AT_REST, "error") if hard else ("active",))
    begin(request.cloud, server["id"], "rebooting_hard" if hard else "rebooting", vm_state="active")


def _resize(request: Request, server: Record, given: Any) -> None:
    schema = {"flavorRef": Field(p.anything, required=True), "OS-DCF:diskConfig": Field(p.text)}
    wanted = p.checked(request, "resize", given, schema)["flavorRef"]
    require_state(request, server, "resize", ("active", "stopped"))
    old, new = server["flavor"], find_flavor(request, wanted, 400)
    if new["id"] == old["id"]:
        raise ApiError(400, "When resizing, instances must change flavor!")
    growth = {"cores": new["vcpus"] - old["vcpus"], "ram": new["ram"] - old["ram"]}
    quotas.require_room(request.cloud, server["project_id"], **growth)
    before = {"flavor": old, "vm_state": server["vm_state"]}
    outcome = {"vm_state": "resized", "flavor": new, "before_resize": before}
    begin(request.cloud, server["id"], "resize_prep", **outcome)


def _confirm_resize(request: Request, server: Record, given: Any) -> Reply:
    require_state(request, server, "confirmResize", ("resized",))
    before = _take_resize(request, server)
    request.cloud.soon(finish_resize_confirmation, server["id"], before["vm_state"])
    return Reply(status=204)


@step
def finish_resize_confirmation(cloud: Cloud, id: str, vm_state: str) -> None:
    if id in cloud["servers"]:
        change(cloud, id, vm_state=vm_state)


def _revert_resize(request: Request, server: Record, given: Any) -> None:
    require_state(request, server, "revertResize", ("resized",))
    begin(request.cloud, server["id"], "resize_reverting", **_take_resize(request, server))


def _take_resize(request: Request, server: Record) -> Record:
    """A resize can be settled once, although the server shows VERIFY_RESIZE a little longer."""
    before: Record | None = server["before_resize"]
    if before is None:
        raise ApiError(400, "Instance has not been resized.")
    change(request.cloud, server["id"], before_resize=None)
    return before


def _rebuild(request: Request, server: Record, given: Any) -> Reply:
    cloud, id = request.cloud, server["id"]
    given = p.checked(request, "rebuild", given, _REBUILD)
    require_state(request, server, "rebuild", ("active", "stopped", "error"))
    missing = "Cannot find image for rebuild"
    servers.require_bootable(request, given["imageRef"], server["flavor"], missing)
    servers.require_keypair(request, given.get("key_name"))
    quotas.require_metadata_room(cloud, server["project_id"], given.get("metadata", {}))
    image_id = server["image_id"] and given["imageRef"]  # a server on a volume shows none
    change(cloud, id, image_id=image_id, **{k: given[k] for k in given if k in server})
    begin(
        cloud, id, "rebuilding", vm_state="stopped" if server["vm_state"] == "stopped" else "active"
    )
    view = server_views.detailed(request, cloud["servers"][id])
    view["adminPass"] = given.get("adminPass") or secrets.token_hex(6)
    if request.version >= 57:
        view["user_data"] = cloud["servers"][id]["user_data"]
    return Reply({"server": view}, 202)


def _create_image(request: Request, server: Record, given: Any) -> Reply:
    cloud = request.cloud
    schema = {"name": Field(p.name, required=True), "metadata": Field(p.metadata)}
    given = p.checked(request, "createImage", given, schema)
    require_state(request, server, "createImage", AT_REST)
    values = {
        "name": given["name"],
        "visibility": "private",
        "disk_format": "raw",
        "container_format": "bare",
        "image_type": "snapshot",
        "instance_uuid": server["id"],
        "base_image_ref": server["image_id"],
        **disks.image_properties(request, server),
    }
    id = glance.add_image(cloud, server["project_id"], values)["id"]
    cloud["images"].put({**given.get("metadata", {}), **cloud["images"][id]})
    begin(cloud, server["id"], "image_uploading")
    cloud.soon(finish_snapshot, id)
    if request.version >= 45:
        return Reply({"image_id": id}, 202, ids=[id])
    return Reply(None, 202, {"Location": f"{cloud.url}/image/images/{id}"}, [id])


@step
def finish_snapshot(cloud: Cloud, image_id: str) -> None:
    if image_id in cloud["images"]:
        glance.activate_image(cloud, image_id, glance.BLANK_DISK)


def _change_security_group(adding: bool, request: Request, server: Record, given: Any) -> None:
    cloud = request.cloud
    name = p.checked(request, "body", given, {"name": Field(p.name, required=True)})["name"]
    id = wiring.security_group_id(cloud, request.caller, name, missing=404)
    ports = wiring.ports_of(cloud, server)
    if not adding and not any(id in port["security_groups"] for port in ports):
        raise ApiError(
            404, f"Security group {name} not associated with the instance {server['id']}"
        )
    for port in ports:
        if adding and not (port["port_security_enabled"] and port["fixed_ips"]):
            message = "Network requires port_security_enabled and subnet associated"
            raise ApiError(400, f"{message} in order to apply security groups.")
        others = [each for each in port["security_groups"] if each != id]
        groups = [*others, id] if adding else others
        Ports(cloud, request.caller).save(port["id"], {"security_groups": groups})


def _set_lock(locked: bool, request: Request, server: Record, given: Any) -> None:
    reason = given.get("locked_reason") if locked and isinstance(given, dict) else None
    change(request.cloud, server["id"], locked=locked, locked_reason=reason)


def _console_output(request: Request, server: Record, given: Any) -> Reply:
    return Reply({"output": "This server is simulated, and runs nothing.\n"})


_ACTIONS: dict[str, Callable[[Request, Record, Any], Reply | None]] = {
    **{action: partial(_power, action) for action in _POWER},
    "reboot": _reboot,
    "resize": _resize,
    "confirmResize": _confirm_resize,
    "revertResize": _revert_resize,
    "rebuild": _rebuild,
    "createImage": _create_image,
    "addSecurityGroup": partial(_change_security_group, True),
    "removeSecurityGroup": partial(_change_security_group, False),
    "lock": partial(_set_lock, True),
    "unlock": partial(_set_lock, False),
    "os-getConsoleOutput": _console_output,
}
