"""Attaching and detaching a server's ports, and the floating addresses that go with them."""

from collections.abc import Collection, Mapping

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.steps import Remember, Steps, Wait
from stoker.resources.nova.calls import is_idle, nova, patiently, server_url
from stoker.resources.nova.server_networks import (
    allocation,
    given_ports,
    interfaces,
    observed,
    part_names,
)
from stoker.resources.nova.server_view import network_labels, ports_of

UNBINDING_GRACE = 5  # seconds in which Nova may still free the ports of a deleted server


def wanted_ports(properties: Json, parts: Mapping[str, Object]) -> dict[str, Json]:
    """Each port's id, with the entry of `networks` that it serves."""
    entries = interfaces(properties)
    own = {at: parts.get(name) for at, name in part_names(entries, observed(parts)).items()}
    ids = {at: part.physical_id for at, part in own.items() if part}
    return {str(entry.get("port") or ids.get(at)): entry for at, entry in enumerate(entries)}


def boot_networks(context: Context) -> str | list[Json]:
    wanted = wanted_ports(context.properties, context.parts)
    entries = [{"port": port, **_tag(entry)} for port, entry in wanted.items()]
    return allocation(context.properties) or entries


def is_unplugged(recorded: Object, parts: Mapping[str, Object]) -> bool:
    attached = ports_of(recorded.seen)
    if allocation(recorded.properties) == "auto":
        return not attached
    return any(
        port not in attached or not _has_floating_ip(attached[port], entry)
        for port, entry in wanted_ports(recorded.properties, parts).items()
    )


def settle_ports(context: Context) -> Steps:
    if allocation(context.properties) == "auto" and context.data.get("picked_ports") is None:
        yield Remember({"picked_ports": list(ports_of(context.seen))})
    _associate_floating_ips(context)


def update_ports(context: Context) -> Steps:
    wanted = wanted_ports(context.properties, context.parts)
    picks = allocation(context.properties) == "auto"
    ours = _attached_by_us(context, with_picked=not picks)
    _dissociate_floating_ips(context)
    for port in [*(ours - wanted.keys()), *_mistagged(context, wanted)]:
        yield from detach_port(context, port)
    for port, entry in wanted.items():
        yield from attach_port(context, port, entry)
    if picks:
        yield from _let_nova_pick(context)
    _associate_floating_ips(context)


def attach_port(context: Context, port: str, entry: Json) -> Steps:
    if port not in ports_of(context.seen):
        _attach(context, {"port_id": port, **_tag(entry)})
        yield Wait(f"port {port} to be attached", lambda seen: _is_plugged(seen, port))


def detach_port(context: Context, port: str) -> Steps:
    if not (attached := ports_of(context.seen).get(port)):
        return
    with patiently():
        nova(context).delete(server_url(context.id, "os-interface", port))
    yield Wait(
        f"port {port} to be detached",
        lambda seen: (
            is_idle(seen)
            and port not in ports_of(seen)
            and attached["mac_address"] not in network_labels(seen)
        ),
    )


def free_ports(context: Context) -> Steps:
    """Unbind the ports that Nova leaves bound when it deletes a server that is still booting."""
    grace_ends = context.now + UNBINDING_GRACE
    # Mostly the server vanishes meanwhile, which ends its delete.
    yield Wait("Nova to free its ports", lambda seen: seen["ports"] and context.now > grace_ends)
    network = context.cloud.api("network")
    for port in list(network.list("/ports", "ports", params={"device_id": context.id})):
        url = f"/ports/{segment(port['id'])}"
        if port["id"] in _picked(context):
            network.delete(url)
            continue
        try:
            network.put(url, {"port": {"device_id": "", "device_owner": ""}})
        except Absent:
            continue


def _picked(context: Context) -> list[str]:
    """The ports that Nova made by itself."""
    return context.data.get("picked_ports") or []


def _tag(entry: Json) -> Json:
    return {"tag": entry["tag"]} if entry.get("tag") else {}


def _attach(context: Context, attachment: Json) -> None:
    with patiently():
        body = {"interfaceAttachment": attachment}
        nova(context).post(server_url(context.id, "os-interface"), body)


def _is_plugged(seen: Json, port_id: str) -> bool:
    port = ports_of(seen).get(port_id)
    if not (is_idle(seen) and port):
        return False
    return not port["fixed_ips"] or port["mac_address"] in network_labels(seen)


def _versions(context: Context) -> tuple[Json, ...]:
    return (context.object.properties, *context.object.attempts)


def _attached_by_us(context: Context, *, with_picked: bool) -> set[str]:
    ports = {port for version in _versions(context) for port in given_ports(version)}
    ports |= {part.physical_id for part in context.former_parts if part.physical_id}
    return ports | set(_picked(context) if with_picked else ())


def _mistagged(context: Context, wanted: Mapping[str, Json]) -> list[str]:
    """A tag can only be given while attaching."""
    versions = (context.properties, *_versions(context))
    tagged = any(_tag(entry) for version in versions for entry in interfaces(version))
    if not tagged or not nova(context).supports("2.70"):
        return []
    attached = nova(context).get(server_url(context.id, "os-interface"))["interfaceAttachments"]
    return [
        item["port_id"]
        for item in attached
        if item["port_id"] in wanted and _tag(item) != _tag(wanted[item["port_id"]])
    ]


def _let_nova_pick(context: Context) -> Steps:
    if ports_of(context.seen).keys() & set(_picked(context)):
        return
    # The new port has no marker: it is known by not having been there before.
    if context.data.get("ports_before_pick") is None:
        yield Remember({"ports_before_pick": list(ports_of(context.seen))})

    def picked(seen: Json) -> list[str]:
        new = ports_of(seen).keys() - set(context.data["ports_before_pick"])
        return [port for port in sorted(new) if _is_plugged(seen, port)]

    if ports_of(context.seen).keys() <= set(context.data["ports_before_pick"]):
        _attach(context, {})
    ports = yield Wait("Nova to attach a port", picked)
    for port in ports if context.properties["security_groups"] else ():
        groups = {"security_groups": context.properties["security_groups"]}
        context.cloud.api("network").put(f"/ports/{segment(port)}", {"port": groups})
    yield Remember({"picked_ports": ports, "ports_before_pick": None})


def _has_floating_ip(port: Json, entry: Json) -> bool:
    return entry.get("floating_ip") in (None, *(item["id"] for item in port["floating"]))


def _floating_ips(versions: Collection[Json]) -> set[str]:
    entries = (entry for version in versions for entry in interfaces(version))
    return {entry["floating_ip"] for entry in entries if "floating_ip" in entry}


def _associate_floating_ips(context: Context) -> None:
    attached = ports_of(context.seen)
    for port, entry in wanted_ports(context.properties, context.parts).items():
        if port in attached and not _has_floating_ip(attached[port], entry):
            pinned = {"fixed_ip_address": entry["fixed_ip"]} if "fixed_ip" in entry else {}
            point_floating_ip(context, entry["floating_ip"], {"port_id": port, **pinned})


def _dissociate_floating_ips(context: Context) -> None:
    unwanted = _floating_ips(_versions(context)) - _floating_ips([context.properties])
    for port in ports_of(context.seen).values():
        for address in port["floating"]:
            if address["id"] in unwanted:
                point_floating_ip(context, address["id"], {"port_id": None})


def point_floating_ip(context: Context, floating_id: str, target: Json) -> None:
    context.cloud.api("network").put(f"/floatingips/{segment(floating_id)}", {"floatingip": target})
