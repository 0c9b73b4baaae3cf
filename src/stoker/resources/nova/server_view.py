"""Observing servers, together with their ports and floating addresses."""

import ipaddress
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from stoker.cloud.errors import CloudError
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.resources.nova.calls import TASK, nova, server_url
from stoker.resources.rest import listed_by

WITH_FLAVOR_ID = "2.46"  # later microversions describe a server's flavor without saying which it is
MAC = "OS-EXT-IPS-MAC:mac_addr"
FORESEEN_PORTS = "ports_to_come"
PORT_FIELDS = ("id", "network_id", "mac_address", "fixed_ips")
FLOATING_FIELDS = ("id", "floating_ip_address", "fixed_ip_address")
CONSOLE_PROTOCOLS = {
    "novnc": "vnc",
    "xvpvnc": "vnc",
    "spice-html5": "spice",
    "rdp-html5": "rdp",
    "serial": "serial",
    "webmks": "mks",
}


def observe_server(cloud: Cloud, server_id: str, recorded: Object | None = None) -> Json | None:
    """A server that Nova has forgotten still shows, as DELETED, while ports are bound to it."""
    reply = cloud.api("compute").read(server_url(server_id), microversion=WITH_FLAVOR_ID)
    server = reply["server"] if reply else {"id": server_id, "status": "DELETED"}
    seen = _with_ports(cloud, [server], {server_id: recorded.seen if recorded else {}})[server_id]
    return seen if reply or seen["ports"] else None


def observe_servers(cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
    return with_ports(cloud, servers_named(cloud, shared_prefix(recorded)), recorded)


def shared_prefix(recorded: Iterable[Object]) -> str:
    names = [item.properties.get("name") or item.name for item in recorded]
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in shared)


def name_filter(prefix: str) -> Json:
    """For at least the names that start so. Nova takes a pattern, in its database's dialect."""
    return {"name": "^" + re.sub(r"[^\w-]", ".", prefix)} if prefix else {}


def servers_named(cloud: Cloud, prefix: str) -> Iterator[Json]:
    api, params = cloud.api("compute"), name_filter(prefix)
    return api.list("/servers/detail", "servers", params=params, microversion=WITH_FLAVOR_ID)


def ports_of(seen: Json) -> dict[str, Json]:
    return {port["id"]: port for port in seen.get("ports", ())}


def brief_port(port: Json) -> Json:
    return {field: port[field] for field in PORT_FIELDS} | {"floating": []}


def with_ports(cloud: Cloud, listed: Iterable[Json], recorded: Sequence[Object]) -> dict[str, Json]:
    """The observations of those of the listed servers that are recorded."""
    before = {str(item.physical_id): item.seen for item in recorded}
    return _with_ports(cloud, [server for server in listed if server["id"] in before], before)


def _with_ports(
    cloud: Cloud, servers: Sequence[Json], before: Mapping[str, Json]
) -> dict[str, Json]:
    """Servers that are being built or deleted are only waited for, so they cost Neutron nothing."""
    found = {it["id"]: {**it, "ports": _confirmed_ports(it, before[it["id"]])} for it in servers}
    asked = [key for key, it in found.items() if not it["ports"] and not _in_passing(it)]
    ports: dict[str, Json] = {}
    for port in _matching(cloud, "ports", "device_id", asked, *PORT_FIELDS):
        ports[port["id"]] = brief_port(port)
        found[port["device_id"]]["ports"].append(ports[port["id"]])
    for address in _matching(cloud, "floatingips", "port_id", list(ports), *FLOATING_FIELDS):
        ports[address["port_id"]]["floating"].append({key: address[key] for key in FLOATING_FIELDS})
    for server in found.values():
        _sort_ports(server)
    return found


def _confirmed_ports(server: Json, before: Json) -> list[Json]:
    """The ports that it was booted with, if Nova shows all their addresses and no other."""
    ports = before.get(FORESEEN_PORTS, [])
    ours = {(it["mac_address"], each["ip_address"]) for it in ports for each in it["fixed_ips"]}
    shown = {
        (it.get(MAC), it["addr"]) for each in server.get("addresses", {}).values() for it in each
    }
    return list(ports) if shown and ours == shown and server["status"] == "ACTIVE" else []


def _sort_ports(server: Json) -> None:
    order = {mac: at for at, mac in enumerate(network_labels(server))}
    server["ports"].sort(key=lambda port: order.get(port["mac_address"], len(order)))


def _in_passing(server: Json) -> bool:
    return server["status"] == "BUILD" or server.get(TASK) == "deleting"


def _matching(
    cloud: Cloud, collection: str, field: str, values: Sequence[str], *only: str
) -> Iterator[Json]:
    """Neutron checks its policy for each field that it shows, so asking for few saves it time."""
    return listed_by(
        cloud.api("network"),
        f"/{collection}",
        collection,
        field,
        values,
        fields=(*only, field) if only else (),
        project_id=cloud.project_id if only else None,  # networks and subnets may be shared ones
    )


def network_labels(seen: Json) -> dict[str, str]:
    """The name of the network of each MAC address that Nova knows, in the guest's order."""
    labelled = seen.get("addresses", {}).items()
    return {address.get(MAC): label for label, addresses in labelled for address in addresses}


def addresses(seen: Json) -> dict[str, list[Json]]:
    """By network name and by network id. Each port's fixed addresses precede its floating ones."""
    labels = network_labels(seen)
    found: dict[str, list[Json]] = {}
    for port in ports_of(seen).values():
        own = [_address(port, item["ip_address"], "fixed") for item in port["fixed_ips"]]
        own += [
            _address(port, item["floating_ip_address"], "floating") for item in port["floating"]
        ]
        for key in (labels.get(port["mac_address"]), port["network_id"]):
            if key:
                found.setdefault(key, []).extend(own)
    return found


def _address(port: Json, address: str, kind: str) -> Json:
    return {
        "addr": address,
        "version": ipaddress.ip_address(address).version,
        MAC: port["mac_address"],
        "OS-EXT-IPS:type": kind,
        "port": port["id"] if kind == "fixed" else None,
    }


def detailed_addresses(context: Context) -> dict[str, list[Json]]:
    """`addresses`, with Neutron's whole account of each one's network and subnets."""
    ports = ports_of(context.seen)
    network_ids = sorted({port["network_id"] for port in ports.values()})
    networks = {
        item["id"]: item for item in _matching(context.cloud, "networks", "id", network_ids)
    }
    subnets = list(_matching(context.cloud, "subnets", "network_id", network_ids))

    def details(port: Json) -> Json:
        ids = [item["subnet_id"] for item in port["fixed_ips"]]
        own = [subnet for key in ids for subnet in subnets if subnet["id"] == key]
        return {"network": networks.get(port["network_id"]), "subnets": own}

    return {
        key: [item | details(ports[item["port"]]) if item["port"] else item for item in items]
        for key, items in addresses(context.seen).items()
    }


def networks(context: Context) -> dict[str, list[str]]:
    return {key: [item["addr"] for item in items] for key, items in addresses(context.seen).items()}


def first_address(context: Context) -> str:
    found = networks(context)
    labels = sorted(set(network_labels(context.seen).values()), reverse=True)
    return next((found[label][0] for label in labels if found.get(label)), "")


def console_urls(context: Context, kinds: Sequence[Any] = tuple(CONSOLE_PROTOCOLS)) -> Json:
    return {kind: _console_url(context, kind) for kind in CONSOLE_PROTOCOLS if kind in kinds}


def _console_url(context: Context, kind: str) -> str:
    body = {"remote_console": {"protocol": CONSOLE_PROTOCOLS[kind], "type": kind}}
    try:
        reply = nova(context).post(server_url(context.id, "remote-consoles"), body)
    except CloudError as error:
        return f"Cannot get console url: {error}"
    return str(reply["remote_console"]["url"])
