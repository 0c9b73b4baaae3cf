"""Attaching ports to a server that exists, and detaching them."""

from typing import Any

from stoker.sandbox.neutron.ports import port_status
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova import wiring
from stoker.sandbox.nova.lifecycle import find_server, finish_interface_detach, require_state
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

_PLUGGABLE = ("active", "paused", "stopped")


def _fixed_ip(value: Any) -> str | None:
    return wiring.address(value.get("ip_address") if isinstance(value, dict) else None)


_ATTACH = {
    "net_id": Field(p.identifier),
    "port_id": Field(p.identifier),
    "fixed_ips": Field(p.list_of(_fixed_ip, 1)),
    "tag": Field(p.tag, since=49),
}

routes = Routes("/v2.1/servers/{id}/os-interface")


@routes.on("GET", "")
def index(request: Request, id: str) -> Reply:
    ports = wiring.ports_of(request.cloud, find_server(request, id))
    return Reply({"interfaceAttachments": [_view(request, port) for port in ports]})


@routes.on("GET", "/{id}")
def show(request: Request, id: str, port_id: str) -> Reply:
    find_server(request, id)
    return Reply({"interfaceAttachment": _view(request, _attached(request, id, port_id))})


@routes.on("POST", "")
def attach(request: Request, id: str) -> Reply:
    cloud, caller = request.cloud, request.caller
    given = p.payload(request, "interfaceAttachment", _ATTACH) if request.body else {}
    if "net_id" in given and "port_id" in given:
        raise ApiError(400, "Must not input both network_id and port_id")
    if "fixed_ips" in given and "net_id" not in given:
        raise ApiError(400, "Must input network_id when request IP address")
    server = find_server(request, id)
    require_state(request, server, "attach_interface", _PLUGGABLE)
    nic = {"uuid": given.get("net_id"), "port": given.get("port_id"), "tag": given.get("tag")}
    for fixed in given.get("fixed_ips", ()):
        nic["fixed_ip"] = fixed["ip_address"]
    if not (nic["uuid"] or nic["port"]):
        nic.update(*wiring.default_nic(cloud, server["project_id"]))
    wiring.check_nic(cloud, caller, nic, missing=404)
    try:
        port = wiring.plug(cloud, id, nic, [], by_admin=caller.is_admin)
    except ApiError as error:
        if error.type == "OverQuota":
            raise ApiError(403, "Maximum number of ports exceeded") from error
        raise
    return Reply({"interfaceAttachment": _view(request, port)}, ids=[port["id"]])


@routes.on("DELETE", "/{id}")
def detach(request: Request, id: str, port_id: str) -> Reply:
    require_state(request, find_server(request, id), "detach_interface", _PLUGGABLE)
    port = request.cloud["ports"].get(port_id)
    if port and port["device_id"] == id:  # Nova accepts any other port too, and does nothing
        request.cloud.soon(finish_interface_detach, id, port_id)
    return Reply(status=202)


def _attached(request: Request, id: str, port_id: str) -> Record:
    port = request.cloud["ports"].get(port_id)
    if port is None:
        raise ApiError(404, f"Port id {port_id} could not be found.")
    if port["device_id"] != id:
        raise ApiError(404, f"Instance {id} does not have a port with id {port_id}")
    return port


def _view(request: Request, port: Record) -> Record:
    view = {
        "net_id": port["network_id"],
        "port_id": port["id"],
        "mac_addr": port["mac_address"],
        "port_state": port_status(port),
        "fixed_ips": port["fixed_ips"],
    }
    if request.version >= 70:
        notes = request.cloud["servers"][port["device_id"]]["interfaces"]
        view["tag"] = notes.get(port["id"], {}).get("tag")
    return view
