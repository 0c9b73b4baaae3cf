"""What a server's `networks` entries mean, and which of its own ports serves each.

An entry that names a network or a subnet gets a port that is a part of the server. When the entry
is edited, a port that still fits it is kept, and with it the address.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from itertools import count

from stoker.cloud.names import NETWORK_OF
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.records import Json, Object
from stoker.model.types import Part
from stoker.resources.neutron import keys

OWN_PORT = "OS::Neutron::Port"
EXTRAS = "port_extra_properties"


def listed(properties: Json, name: str) -> list[Json]:
    """The entries of a list of maps, apart from those that are wholly unknown."""
    entries = properties.get(name, [])
    return [] if entries is UNKNOWN else [entry for entry in entries if entry is not UNKNOWN]


def allocation(properties: Json) -> str | None:
    """Either "auto", where Nova is to pick the network, or "none", or nothing."""
    entries = listed(properties, "networks")
    return entries[0].get("allocate_network") if entries else "auto"


def interfaces(properties: Json) -> list[Json]:
    return [entry for entry in listed(properties, "networks") if "allocate_network" not in entry]


def given_ports(properties: Json) -> list[str]:
    ports = (entry.get("port") for entry in interfaces(properties))
    return [port for port in ports if isinstance(port, str)]


def check_networks(properties: Json) -> Iterator[str]:
    entries = listed(properties, "networks")
    for entry in entries:
        if not entry.keys() & {"network", "port", "subnet", "allocate_network"}:
            yield 'Each of "networks" needs "network", "port", "subnet" or "allocate_network".'
        if "allocate_network" in entry and (len(entry) > 1 or len(entries) > 1):
            yield '"allocate_network" cannot be combined with anything else in "networks".'
        if "port" in entry and entry.get("fixed_ip"):
            yield conflict("networks/fixed_ip", "networks/port")
    if properties.get("security_groups") and any("port" in entry for entry in entries):
        yield conflict("security_groups", "networks/port")


def network_needs(properties: Json) -> Iterator[str]:
    for entry in interfaces(properties):
        if "network" in entry:
            yield keys.subnets_of(entry["network"])
        elif "subnet" not in entry:  # a port that is given by id may be on any of them
            yield keys.ANY_SUBNET
        if "floating_ip" in entry:
            yield from keys.ROUTED


def conflict(*names: str) -> str:
    return f"Cannot define the following properties at the same time: {', '.join(names)}"


def own_ports(properties: Json, existing: Mapping[str, Object]) -> dict[str, Part]:
    entries = interfaces(properties)
    parts = {
        name: Part(OWN_PORT, _port(properties, entries[at], existing.get(name)), "networks")
        for at, name in part_names(entries, observed(existing)).items()
    }
    if not is_known(properties.get("networks")):  # any of them may turn out to be wanted
        kept = {
            name: Part(port.type, port.properties, "networks") for name, port in existing.items()
        }
        return kept | parts
    return parts


def only_unpins(old: Json, new: Json) -> bool:
    """A port keeps its address when its entry no longer asks for that one."""
    before, after = interfaces(old), interfaces(new)
    if not is_known(new.get("networks")) or before == after or len(before) != len(after):
        return False
    return all(
        now in (was, {key: value for key, value in was.items() if key != "fixed_ip"})
        for was, now in zip(before, after, strict=True)
    )


def observed(parts: Mapping[str, Object]) -> dict[str, Json]:
    return {name: port.seen for name, port in parts.items() if not port.gone}


def part_names(entries: list[Json], ports: Mapping[str, Json]) -> dict[int, str]:
    """The part for each entry that has one. Asking again once they all exist gives the same."""
    names = match(entries, ports)
    for at, entry in enumerate(entries):
        if at not in names and "port" not in entry:
            candidates = (f"{_stem(entry)}{number}" for number in count())
            names[at] = next(name for name in candidates if name not in names.values())
    return names


def attached_parts(properties: Json, attached: Mapping[str, Json]) -> dict[str, str]:
    """For a server that is taken over: which of its ports, by id, is to be which part."""
    entries = interfaces(properties)
    matches = match(entries, attached)
    return {name: matches[at] for at, name in part_names(entries, {}).items() if at in matches}


def match(entries: list[Json], ports: Mapping[str, Json]) -> dict[int, str]:
    """An entry that asks for one very port or address chooses first, and unedited ones next."""
    free, names = dict(sorted(ports.items())), dict[int, str]()
    rounds: tuple[Callable[[Json, str], bool], ...] = (
        lambda entry, name: _is_pinned(entry) and _fits(entry, free[name]),
        lambda entry, name: name.startswith(_stem(entry)),
        lambda entry, name: _fits(entry, free[name]),
    )
    for suits in rounds:
        for at, entry in sorted(enumerate(entries), key=lambda pair: -len(pair[1])):
            if at not in names and (name := next((key for key in free if suits(entry, key)), "")):
                names[at] = name
                del free[name]
    return names


def _stem(entry: Json) -> str:
    text = json.dumps(entry, sort_keys=True, default=repr)
    return f"port-{hashlib.sha256(text.encode()).hexdigest()[:8]}-"


def _is_pinned(entry: Json) -> bool:
    return "port" in entry or "fixed_ip" in entry


def _fits(entry: Json, port: Json) -> bool:
    wanted = {key: entry[key] for key in ("port", "network", "subnet", "fixed_ip") if key in entry}
    if not is_known(wanted) or not port:
        return False
    if "port" in wanted:
        return bool(wanted["port"] == port["id"])
    return any(
        wanted.items() <= ({"network": port["network_id"]} | address).items()
        for address in [{}, *map(_as_entry, port["fixed_ips"])]
    )


def _as_entry(address: Json) -> Json:
    return {"subnet": address["subnet_id"], "fixed_ip": address["ip_address"]}


def _port(properties: Json, entry: Json, kept: Object | None) -> Json:
    if kept and "port" in entry:
        return kept.properties
    extras, subnet = entry.get(EXTRAS, {}), entry.get("subnet")
    port = {"value_specs": UNKNOWN} if extras is UNKNOWN else dict(extras)
    port["network"] = entry.get("network", subnet if subnet is UNKNOWN else f"{NETWORK_OF}{subnet}")
    address = {"subnet": subnet, "ip_address": entry.get("fixed_ip")}
    if any(address.values()):
        port["fixed_ips"] = [{key: value for key, value in address.items() if value}]
    if properties.get("security_groups"):
        port["security_groups"] = properties["security_groups"]
    return port
