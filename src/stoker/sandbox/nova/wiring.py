"""What Nova asks of Neutron: checking a requested interface, plugging it and unplugging it."""

from typing import Any

from stoker.sandbox.checks import address as address
from stoker.sandbox.cloud import Cloud
from stoker.sandbox.neutron import ipam
from stoker.sandbox.neutron.networks import Networks
from stoker.sandbox.neutron.ports import Ports
from stoker.sandbox.neutron.security_groups import SecurityGroups
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Caller, Request

_NIC = {
    "uuid": p.Field(p.identifier),
    "port": p.Field(p.optional(p.identifier)),
    "fixed_ip": p.Field(address),
    "tag": p.Field(p.tag, since=42),
}


def ports_of(cloud: Cloud, server: Record) -> list[Record]:
    return cloud["ports"].where("device_id", server["id"])


def requested_nics(request: Request, networks: Any) -> list[Record]:
    """A new server's interfaces, once each has been found usable."""
    cloud, project_id = request.cloud, request.caller.project_id
    if networks in ("auto", "none") and request.version >= 37:
        nics = default_nic(cloud, project_id) if networks == "auto" else []
        if networks == "auto" and not nics:
            raise ApiError(
                400, f"Unable to automatically allocate a network for project {project_id}"
            )
    elif isinstance(networks, list):
        nics = [p.checked(request, "networks", nic, _NIC) for nic in networks]
        nics = nics or default_nic(cloud, project_id)
    else:
        raise p.invalid("networks", networks, f"{networks!r} is not of type 'array'")
    for nic in nics:
        check_nic(cloud, request.caller, nic, missing=400)
    named = [nic["port"] for nic in nics if nic.get("port")]
    if len(set(named)) < len(named):
        raise ApiError(400, f"Duplicate ports ({named[-1]}) are not allowed")
    wanted = cloud["ports"].count("project_id", project_id) + len(nics) - len(named)
    if len(nics) > len(named) and cloud.exceeds_quota(project_id, "port", wanted):
        raise ApiError(403, "Maximum number of ports exceeded")
    return nics


def default_nic(cloud: Cloud, project_id: str) -> list[Record]:
    table = cloud["networks"]
    usable = {
        each["id"] for each in table.where("project_id", project_id) + table.where("shared", True)
    }
    if len(usable) > 1:
        message = "Multiple possible networks found, use a Network ID to be more specific."
        raise ApiError(409, message)
    return [{"uuid": id} for id in usable]


def check_nic(cloud: Cloud, caller: Caller, nic: Record, *, missing: int) -> None:
    if id := nic.get("port"):
        if nic.get("fixed_ip"):
            reason = "Two IP addresses cannot be specified together with a port."
            raise ApiError(400, f"Specified Fixed IP '{nic['fixed_ip']}' cannot be used: {reason}")
        port = cloud["ports"].get(id)
        if port is None or not Ports(cloud, caller).visible(port):
            raise ApiError(missing, f"Port id {id} could not be found.")
        if port["device_id"]:
            raise ApiError(409, f"Port {id} is still in use.")
        if not port["fixed_ips"] and port["ip_allocation"] != "none":
            raise ApiError(400, f"Port {id} requires a FixedIP in order to be used.")
        return
    if not (id := nic.get("uuid")):
        raise ApiError(400, "Bad network format: missing 'uuid'")
    network = cloud["networks"].get(id)
    if network is None or not Networks(cloud, caller).visible(network):
        raise ApiError(missing, f"Network {id} could not be found.")
    if not cloud["subnets"].count("network_id", id):
        raise ApiError(400, f"Network {id} requires a subnet in order to boot instances on.")
    if nic.get("fixed_ip") and (port := ipam.holder(cloud, id, nic["fixed_ip"])):
        message = f"Fixed IP address {nic['fixed_ip']} is already in use on instance"
        raise ApiError(400 if missing == 400 else 409, f"{message} {port['device_id']}.")


def security_group_id(cloud: Cloud, caller: Caller, name: str, *, missing: int) -> str:
    groups = SecurityGroups(cloud, caller)
    if (group := groups.table.get(name)) and groups.visible(group):
        return name
    found = groups.named(caller.project_id, name)
    if len(found) > 1:
        message = (
            f"Multiple security groups found matching '{name}'. Use an ID to be more specific."
        )
        raise ApiError(409, message)
    if not found:
        raise ApiError(missing, f"Security group {name} not found.")
    return str(found[0]["id"])


def plug(cloud: Cloud, server_id: str, nic: Record, groups: list[str], *, by_admin: bool) -> Record:
    """Binds the named port or makes one, and notes which of the two it did."""
    server = cloud["servers"][server_id]
    ports = _ports(cloud, server)
    bound = {
        "device_id": server_id,
        "device_owner": f"compute:{server['zone']}",
        "binding:host_id": server["host"],
    }
    if nic.get("port"):
        if ports.find(nic["port"])["device_id"]:
            raise ApiError(409, f"Port {nic['port']} is still in use.")
        port = ports.save(nic["port"], bound)
    else:
        network = Networks(cloud, ports.caller).find(nic["uuid"])
        if network["router:external"] and not (network["shared"] or by_admin):
            message = f"It is not allowed to create an interface on external network {nic['uuid']}"
            raise ApiError(403, message)
        wanted: Record = {"security_groups": groups} if groups else {}
        if nic.get("fixed_ip"):
            wanted["fixed_ips"] = [{"ip_address": nic["fixed_ip"]}]
        port = ports.create({"network_id": network["id"], **bound, **wanted})
    note = {"made_by_nova": not nic.get("port"), "tag": nic.get("tag")}
    cloud["servers"].update(server_id, {"interfaces": {**server["interfaces"], port["id"]: note}})
    return port


def unplug(cloud: Cloud, server_id: str, port_id: str) -> None:
    server = cloud["servers"][server_id]
    ports, interfaces = _ports(cloud, server), dict(server["interfaces"])
    note = interfaces.pop(port_id, None)
    cloud["servers"].update(server_id, {"interfaces": interfaces})
    port = ports.table.get(port_id)
    if port is None or port["device_id"] != server_id:
        return
    if note and note["made_by_nova"]:
        ports.discard(port_id)
    else:
        ports.save(port_id, {"device_id": "", "device_owner": "", "binding:host_id": ""})


def _ports(cloud: Cloud, server: Record) -> Ports:
    return Ports(cloud, Caller(server["user_id"], server["project_id"], frozenset({"admin"})))
