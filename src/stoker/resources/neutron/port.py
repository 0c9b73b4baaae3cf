"""OS::Neutron::Port."""

from collections.abc import Collection, Iterable
from typing import Any

from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.steps import Steps, nothing
from stoker.model.types import AS_SEEN
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType, neutron
from stoker.resources.neutron.port_schema import ATTRIBUTES, PROPERTIES, VNIC_TYPES, network_of
from stoker.resources.neutron.router_calls import ROUTER_OWNERS, remove_interface
from stoker.resources.rest import wire

__all__ = ["PROFILE", "ROUTER_OWNERS", "VNIC_TYPES", "Port"]

PROFILE = "binding:profile"


class Port(NeutronType):
    """A connection to a network, with its addresses and security groups."""

    name = "OS::Neutron::Port"
    quota = "network/port"
    carries_traffic = True
    interrupted_by = ("binding:vnic_type",)
    path, key = "/ports", "port"
    lists_by_project = True
    busy_states = ("BUILD",)
    meaningful_when_empty = ("security_groups",)
    resets = {"dns_name": "", "fixed_ips": ...}
    properties, attributes = PROPERTIES, ATTRIBUTES

    def check(self, properties: Json) -> Iterable[str]:
        return declare.not_both(properties, "fixed_ips", "no_fixed_ips")

    def normalize(self, properties: Json) -> Json:
        found = _spelled_as_neutron(properties)
        for name in ("fixed_ips", "allowed_address_pairs"):
            if isinstance(found.get(name), list):
                found[name] = [_spelled_as_neutron(entry) for entry in found[name] if entry]
        return super().normalize(found)

    def needs(self, properties: Json) -> Iterable[str]:
        return [keys.subnets_of(properties.get("network"))]

    def only_recorded(self, recorded: Object, wanted: Json) -> Collection[str]:
        present, asked = recorded.seen.get("fixed_ips"), self._asked(recorded, wanted)
        suits = present and (
            asked is None or (is_known(asked) and _keeping(present, asked) == present)
        )
        return ["replacement_policy", *(["fixed_ips"] if suits else [])]

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        found = set(super().disruption(recorded, changed, wanted))
        if _narrows(recorded.seen, changed, wanted):
            found.add(Disruption.NETWORK)
        if not {"fixed_ips", "no_fixed_ips"} & set(changed):
            return found
        present = recorded.seen.get("fixed_ips", [])
        asked = [] if wanted.get("no_fixed_ips") else wanted.get("fixed_ips")
        if set(self.wants(recorded.properties)).intersection(self.lingering(recorded, wanted)):
            return {Disruption.NETWORK, Disruption.NEW_ADDRESS}  # if another resource asks for it
        if asked is None or not present:
            return found
        if not is_known(asked):
            return {Disruption.NETWORK, Disruption.NEW_ADDRESS}
        after = _keeping(present, wire(self.properties, {"fixed_ips": asked})["fixed_ips"])
        if any(entry not in after for entry in present):
            found.add(Disruption.NETWORK)
            if any(entry not in present for entry in after):
                found.add(Disruption.NEW_ADDRESS)
        return found

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        present = {entry["ip_address"] for entry in recorded.seen.get("fixed_ips", ())}
        pinned = {
            entry.get("ip_address") for entry in keys.entries((wanted or {}).get("fixed_ips"))
        }
        moves = wanted is not None and present - pinned
        return [Disruption.NETWORK, *([Disruption.NEW_ADDRESS] if moves else [])]

    def always_replaced(self, properties: Json) -> bool:
        return properties.get("replacement_policy") == "REPLACE_ALWAYS"

    def wants(self, properties: Json) -> Collection[str]:
        return _holdings(properties.get("network"), properties)

    def holds(self, recorded: Object) -> Collection[str]:
        assigned = _holdings(recorded.seen.get("network_id"), recorded.seen)
        return assigned.union(super().holds(recorded))

    def body(self, recorded: Object, properties: Json) -> Json:
        body = super().body(recorded, properties)
        return body | {"fixed_ips": []} if properties.get("no_fixed_ips") is True else body

    def settle(self, context: Context) -> Steps:
        yield from super().settle(context)
        wanted = context.properties
        is_edited = "tags" in wanted or self.marker_field in wanted.get("value_specs", ())
        return None if is_edited else AS_SEEN

    def changes(self, context: Context, changed: Collection[str]) -> Json:
        fields = super().changes(context, changed)
        wanted = self.body(context.object, context.properties)
        before = [
            self.body(context.object, version)
            for version in (context.object.properties, *context.object.attempts)
        ]
        for field in ("device_id", "device_owner"):
            ours = any(body.get(field) == context.seen.get(field) for body in before)
            if field not in wanted and not ours:  # Nova has set it since
                fields.pop(field, None)
        if PROFILE in fields:
            fields[PROFILE] = _merged_profile(context.seen, before, fields[PROFILE])
        if "fixed_ips" in fields:
            fields["fixed_ips"] = _keeping(context.seen["fixed_ips"], fields["fixed_ips"])
        elif {"fixed_ips", "no_fixed_ips"} & set(changed) and "fixed_ips" not in wanted:
            fields["fixed_ips"] = context.seen["fixed_ips"] or _any_addresses(context)
        if {"port_security_enabled", "security_groups"} & set(changed):
            fields |= _default_security(context, changed, wanted)
        return fields

    def delete(self, context: Context) -> Steps:
        if context.object.released and _is_a_routers(context.seen):
            # It makes way for its successor while its interface is still there. Both go as one.
            remove_interface(context, context.seen["device_id"], {"port_id": context.id})
        yield from super().delete(context)

    def release(self, context: Context, holding: str) -> Steps | None:
        # Neutron lets a user change neither a MAC address nor the address of a router's port.
        if holding.startswith("mac/") or _is_a_routers(context.seen):
            return None
        address = keys.last_part(holding)
        kept = [entry for entry in context.seen["fixed_ips"] if entry["ip_address"] != address]
        return self._set_addresses(context, kept)

    def regain(self, context: Context, holding: str) -> Steps:
        address, present = keys.last_part(holding), context.seen["fixed_ips"]
        if any(entry["ip_address"] == address for entry in present):
            return nothing()
        return self._set_addresses(context, [*present, {"ip_address": address}])

    def lingering(self, recorded: Object, wanted: Json) -> Collection[str]:
        present = recorded.seen.get("fixed_ips", [])
        asked = self._asked(recorded, wanted)
        if _is_a_routers(recorded.seen) or not is_known(asked):
            return ()
        kept = present if asked is None else _keeping(present, asked)
        return keys.addresses(recorded.seen.get("network_id"), kept) - set(self.wants(wanted))

    def exchange(self, context: Context, holding: str) -> Steps:
        """The new address comes first, or Neutron could pick the old one again."""
        address, present = keys.last_part(holding), context.seen["fixed_ips"]
        if not (leaving := next((it for it in present if it["ip_address"] == address), None)):
            return
        others = [entry for entry in present if entry != leaving]
        asked = self._asked(context.object, context.properties)
        after = _keeping(others, asked or [{"subnet_id": leaving["subnet_id"]}])
        if lacking := [entry for entry in after if "ip_address" not in entry]:
            both = self._wrap({"fixed_ips": [*present, *lacking]})
            widened = self._unwrap(neutron(context).put(self.url(context.object), both))
            present = widened["fixed_ips"]
        kept = [entry for entry in present if entry["ip_address"] != address]
        yield from self._set_addresses(context, kept)

    def _asked(self, recorded: Object, wanted: Json) -> Any:
        """The `fixed_ips` to send, which may be UNKNOWN. None leaves the choice to Neutron."""
        names = ("fixed_ips", "no_fixed_ips", "value_specs")
        given = {name: wanted[name] for name in names if name in wanted}
        return self.body(recorded, given).get("fixed_ips") if is_known(given) else UNKNOWN

    def _set_addresses(self, context: Context, fixed_ips: list[Json]) -> Steps:
        if fixed_ips != context.seen["fixed_ips"]:
            self.send_update(context, {"fixed_ips": fixed_ips})
        yield from ()


def _is_a_routers(port: Json) -> bool:
    return str(port.get("device_owner")).startswith(ROUTER_OWNERS)


def _narrows(seen: Json, changed: Collection[str], wanted: Json) -> bool:
    """Whether traffic that passes the port now may be filtered out afterwards."""
    groups = wanted.get("security_groups", [])
    leaves_group = "security_groups" in changed and (
        groups is UNKNOWN or any(it not in groups for it in seen.get("security_groups", ()))
    )
    if wanted.get("port_security_enabled") is False:
        return False
    return leaves_group or (
        "port_security_enabled" in changed and not seen.get("port_security_enabled", True)
    )


def _spelled_as_neutron(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    found = dict(values)
    if isinstance(found.get("mac_address"), str):
        found["mac_address"] = found["mac_address"].lower().replace("-", ":")
    if "ip_address" in found:
        found["ip_address"] = keys.canonical_ip(found["ip_address"])
    return found


def _holdings(network: Any, port: Json) -> set[str]:
    mac = keys.holding("mac", network, port.get("mac_address"))
    return mac | keys.addresses(network, port.get("fixed_ips"))


def _keeping(present: list[Json], wanted: list[Json]) -> list[Json]:
    """The wanted addresses. One that is only asked for by its subnet stays what it is."""
    pinned = {entry.get("ip_address") for entry in wanted}
    spare = [entry for entry in present if entry["ip_address"] not in pinned]
    found = []
    for entry in wanted:
        candidates = present if "ip_address" in entry else spare
        kept = next((old for old in candidates if entry.items() <= old.items()), entry)
        if kept in spare:
            spare.remove(kept)
        found.append(kept)
    return present if len(found) == len(present) and all(e in present for e in found) else found


def _any_addresses(context: Context) -> list[Json]:
    """One address of each IP version, which is what a new port gets."""
    network = {"network_id": context.seen["network_id"]}
    first: dict[int, Json] = {}
    for subnet in neutron(context).list("/subnets", "subnets", params=network):
        first.setdefault(subnet["ip_version"], {"subnet_id": subnet["id"]})
    return list(first.values())


def _default_security(context: Context, changed: Collection[str], wanted: Json) -> Json:
    """What a new port would get for the security settings that the template leaves out."""
    found: Json = {}
    was_filtered = context.seen.get("port_security_enabled", True)
    filtered = wanted.get("port_security_enabled", was_filtered)
    if "port_security_enabled" in changed and "port_security_enabled" not in wanted:
        filtered = network_of(context).get("port_security_enabled", True)
        found["port_security_enabled"] = filtered
    if "security_groups" not in wanted and (
        "security_groups" in changed or filtered != was_filtered
    ):
        default = [context.cloud.look_up("neutron.security_group", "default")] if filtered else []
        found["security_groups"] = default
    return found


def _merged_profile(seen: Json, before: list[Json], wanted: Json | None) -> Json:
    """Nova keeps keys of its own in the binding profile, which an update must leave there."""
    ours = {key for body in before for key in body.get(PROFILE) or ()}
    theirs = {key: value for key, value in (seen.get(PROFILE) or {}).items() if key not in ours}
    return {key: value for key, value in (theirs | (wanted or {})).items() if value is not None}
