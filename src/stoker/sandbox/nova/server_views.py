"""A server as each microversion and each role sees it."""

import hashlib

from stoker.sandbox.cloud import Cloud, timestamp
from stoker.sandbox.nova.flavors import EPHEMERAL
from stoker.sandbox.nova.protocol import PRECISE_TIME, links
from stoker.sandbox.nova.wiring import ports_of
from stoker.sandbox.store import Record
from stoker.sandbox.web import Request

_STATUS_OF_TASK = {
    "rebuilding": "REBUILD",
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
    "rebooting": "REBOOT",
    "rebooting_hard": "HARD_REBOOT",
}
_STATUS_OF_STATE = {"building": "BUILD", "stopped": "SHUTOFF", "resized": "VERIFY_RESIZE"}
_POWER_STATES = {"active": 1, "resized": 1, "paused": 3, "stopped": 4, "suspended": 7}


def status(server: Record) -> str:
    state: str = server["vm_state"]
    return _STATUS_OF_TASK.get(server["task_state"]) or _STATUS_OF_STATE.get(state, state.upper())


def brief(request: Request, server: Record) -> Record:
    id = server["id"]
    return {"id": id, "name": server["name"], "links": links(request, "servers", id)}


def detailed(request: Request, server: Record, *, in_listing: bool = False) -> Record:
    cloud, version, host = request.cloud, request.version, server["host"]
    ports = ports_of(cloud, server)
    view = {
        **brief(request, server),
        "status": status(server),
        "tenant_id": server["project_id"],
        "user_id": server["user_id"],
        "metadata": server["metadata"],
        "hostId": hashlib.sha224((server["project_id"] + host).encode()).hexdigest()
        if host
        else "",
        "image": server["image_id"] and _image(request, server["image_id"]),
        "flavor": _flavor(request, server["flavor"]),
        "created": timestamp(server["created"]),
        "updated": timestamp(server["updated"]),
        "addresses": _addresses(cloud, ports),
        "accessIPv4": server["accessIPv4"],
        "accessIPv6": server["accessIPv6"],
        "key_name": server["key_name"],
        "config_drive": server["config_drive"],
        "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
        "OS-EXT-AZ:availability_zone": server["zone"] if host else server["pinned_zone"] or "",
        "OS-EXT-STS:task_state": server["task_state"],
        "OS-EXT-STS:vm_state": server["vm_state"],
        "OS-EXT-STS:power_state": _POWER_STATES.get(server["vm_state"], 0),
        "OS-SRV-USG:launched_at": server["launched"]
        and timestamp(server["launched"], PRECISE_TIME),
        "OS-SRV-USG:terminated_at": None,
        "os-extended-volumes:volumes_attached": [
            {"id": each["volume_id"], "delete_on_termination": each["delete_on_termination"]}
            for each in cloud["volume_attachments"].where("server_id", server["id"])
        ],
    }
    if view["status"] in ("ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE"):
        view["progress"] = 0
    if server["fault"] and view["status"] in ("ERROR", "DELETED"):
        view["fault"] = {"code": 500, "message": server["fault"], "created": view["updated"]}
    if groups := [cloud["security_groups"][id] for port in ports for id in port["security_groups"]]:
        view["security_groups"] = [{"name": group["name"]} for group in groups]
    later = [
        (9, "locked", server["locked"]),
        (19, "description", server["description"]),
        (26, "tags", server["tags"]),
        (63, "trusted_image_certificates", None),
        (73, "locked_reason", server["locked_reason"]),
        (90, "OS-EXT-SRV-ATTR:hostname", server["hostname"]),
        (96, "pinned_availability_zone", server["pinned_zone"]),
        (100, "scheduler_hints", server["scheduler_hints"]),
    ]
    if not in_listing:
        grouped = cloud["server_groups"].get(server["group_id"])
        later.append((71, "server_groups", [server["group_id"]] if grouped else []))
    if request.caller.is_admin:
        later += [
            (1, "OS-EXT-SRV-ATTR:host", host),
            (1, "OS-EXT-SRV-ATTR:hypervisor_hostname", host),
            (1, "OS-EXT-SRV-ATTR:instance_name", f"instance-{server['id'][:8]}"),
            (3, "OS-EXT-SRV-ATTR:hostname", server["hostname"]),
            (3, "OS-EXT-SRV-ATTR:user_data", server["user_data"]),
            (16, "host_status", "UP" if host else ""),
        ]
    return view | {key: value for since, key, value in later if version >= since}


def _image(request: Request, id: str) -> Record:
    image: Record = {"id": id, "links": links(request, "images", id)[1:]}
    return {**image, "properties": {}} if request.version >= 98 else image


def _flavor(request: Request, flavor: Record) -> Record:
    if request.version < 47:
        return {"id": flavor["id"], "links": links(request, "flavors", flavor["id"])[1:]}
    sizes = {key: flavor[key] for key in ("vcpus", "ram", "disk", "swap", "extra_specs")}
    return {**sizes, "ephemeral": flavor[EPHEMERAL], "original_name": flavor["name"]}


def _addresses(cloud: Cloud, ports: list[Record]) -> dict[str, list[Record]]:
    by_network: dict[str, list[Record]] = {}
    for port in ports:
        floating = cloud["floatingips"].where("port_id", port["id"])
        found = [(each["ip_address"], "fixed") for each in port["fixed_ips"]]
        found += [(each["floating_ip_address"], "floating") for each in floating]
        for address, type in found:
            entry = {
                "version": 6 if ":" in address else 4,
                "addr": address,
                "OS-EXT-IPS:type": type,
                "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
            }
            by_network.setdefault(cloud["networks"][port["network_id"]]["name"], []).append(entry)
    return by_network
