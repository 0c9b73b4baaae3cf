"""Security groups and their rules."""

from ipaddress import ip_network
from typing import Any

from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron.attributes import Attribute
from stoker.sandbox.neutron.collection import Collection
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

_PROTOCOLS = {
    "hopopt": 0, "icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "egp": 8, "udp": 17, "dccp": 33,
    "ipv6-encap": 41, "ipv6-route": 43, "ipv6-frag": 44, "rsvp": 46, "gre": 47, "esp": 50,
    "ah": 51, "icmpv6": 58, "ipv6-icmp": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ospf": 89,
    "vrrp": 112, "pgm": 113, "sctp": 132, "udplite": 136,
}  # fmt: skip
_WITH_PORTS = {6, 17, 33, 132, 136}
_ICMP = {1, 58}
_IPV6_ONLY = {41, 43, 44, 58, 59, 60}


def by_security_group(port: Record) -> list[str]:
    return list(port["security_groups"])


def _by_project_and_name(group: Record) -> list[tuple[str, str]]:
    return [(group["project_id"], group["name"])]


class SecurityGroups(Collection):
    name = "security_group"
    missing = ("Security group {} does not exist", "SecurityGroupNotFound")
    extra_filters = frozenset({"shared"})
    attributes = {"name": a.NAME, "stateful": a.ENABLED}

    def derived(self, record: Record) -> Record:
        rules = SecurityGroupRules(self.cloud, self.caller)
        found = rules.table.where("security_group_id", record["id"])
        return {"shared": False, "security_group_rules": [rules.view(rule) for rule in found]}

    def before_listing(self) -> None:
        self.default(self.caller.project_id)

    def named(self, project_id: str, name: str) -> list[Record]:
        self.default(project_id)
        return self.table.where(_by_project_and_name, (project_id, name))

    def default(self, project_id: str) -> Record:
        if group := self.table.first(_by_project_and_name, (project_id, "default")):
            return group
        values = {"name": "default", "description": "Default security group", "stateful": True}
        group = self.table.put(self.stamped({**values, "project_id": project_id}))
        self._allow(group, "egress", None)
        self._allow(group, "ingress", group["id"])
        return group

    def build(self, record: Record) -> Record:
        _refuse_default_name(record)
        self.default(record["project_id"])
        SecurityGroupRules(self.cloud, self.caller).check_quota(record["project_id"], 2)
        self._allow(record, "egress", None)
        return self.table.put(record)

    def revise(self, record: Record, changes: Record) -> Record:
        if record["name"] == "default" and "name" in changes:
            message = "Updating default security group not allowed."
            raise ApiError(409, message, "SecurityGroupCannotUpdateDefault")
        _refuse_default_name(changes)
        if changes.get("stateful", record["stateful"]) != record["stateful"]:
            self._refuse_in_use(record)
        return changes

    def remove(self, record: Record) -> None:
        self._refuse_in_use(record)
        if record["name"] == "default" and not self.caller.is_admin:
            message = "Insufficient rights for removing default security group."
            raise ApiError(409, message, "SecurityGroupCannotRemoveDefault")
        rules = self.cloud["security_group_rules"]
        for field in ("security_group_id", "remote_group_id"):
            for rule in rules.where(field, record["id"]):
                rules.delete(rule["id"])
        super().remove(record)

    def _refuse_in_use(self, group: Record) -> None:
        if self.cloud["ports"].count(by_security_group, group["id"]):
            raise ApiError(409, f"Security Group {group['id']} in use.", "SecurityGroupInUse")

    def _allow(self, group: Record, direction: str, remote_group_id: str | None) -> None:
        for ethertype in ("IPv4", "IPv6"):
            rule = {
                **dict.fromkeys(SecurityGroupRules.attributes),
                "project_id": group["project_id"],
                "security_group_id": group["id"],
                "direction": direction,
                "ethertype": ethertype,
                "remote_group_id": remote_group_id,
            }
            self.cloud["security_group_rules"].put(self.stamped(rule))


def _refuse_default_name(values: Record) -> None:
    if values.get("name", "").lower() == "default":
        message = "Default security group already exists."
        raise ApiError(409, message, "SecurityGroupDefaultAlreadyExists")


def _protocol(value: Any) -> str:
    name = str(value).lower()
    if name in _PROTOCOLS or (name.isdecimal() and int(name) <= 255):
        return name
    message = f"Security group rule protocol {value} not supported."
    raise ApiError(400, message, "SecurityGroupRuleInvalidProtocol")


def _port(value: Any) -> int:
    if str(value).isdecimal() and int(value) <= 65535:
        return int(value)
    raise ApiError(400, f"Invalid value for port {value}", "SecurityGroupInvalidPortValue")


def _prefix(value: Any) -> str:
    try:
        return a.address_or_cidr(value) if "/" in str(value) else str(ip_network(str(value)))
    except ValueError:
        raise ApiError(400, f"Invalid CIDR {value} given as IP prefix.", "InvalidCIDR") from None


def _ethertype(value: Any) -> Any:
    return a.one_of("IPv4", "IPv6")({"ipv4": "IPv4", "ipv6": "IPv6"}.get(str(value).lower(), value))


def _protocol_number(rule: Record) -> int | None:
    name: str | None = rule["protocol"]
    return None if name is None else int(_PROTOCOLS.get(name, name))


def _by_meaning(rule: Record) -> list[tuple[Any, ...]]:
    prefix = None if rule["remote_ip_prefix"] in ("0.0.0.0/0", "::/0") else rule["remote_ip_prefix"]
    fields = ("security_group_id", "direction", "ethertype", "port_range_min", "port_range_max")
    return [(*(rule[f] for f in fields), rule["remote_group_id"], _protocol_number(rule), prefix)]


class SecurityGroupRules(Collection):
    name = "security_group_rule"
    missing = ("Security group rule {} does not exist", "SecurityGroupRuleNotFound")
    attributes = {
        "security_group_id": a.PARENT,
        "description": Attribute(a.text, "", update=False),
        "direction": Attribute(a.one_of("ingress", "egress"), a.REQUIRED, update=False),
        "ethertype": Attribute(_ethertype, "IPv4", update=False),
        "protocol": Attribute(a.optional(_protocol), None, update=False),
        "port_range_min": Attribute(a.optional(_port), None, update=False),
        "port_range_max": Attribute(a.optional(_port), None, update=False),
        "remote_ip_prefix": Attribute(a.optional(_prefix), None, update=False),
        "remote_group_id": Attribute(a.optional(a.text), None, update=False),
        "remote_address_group_id": Attribute(a.optional(a.text), None, update=False),
    }

    def derived(self, record: Record) -> Record:
        prefix = record["remote_ip_prefix"]
        group = self.cloud["security_groups"][record["security_group_id"]]
        return {
            "normalized_cidr": prefix and a.cidr(prefix),
            "belongs_to_default_sg": group["name"] == "default",
        }

    def build(self, record: Record) -> Record:
        groups = SecurityGroups(self.cloud, self.caller)
        groups.find(record["security_group_id"])
        _check_ports(record)
        _check_family(record)
        if record["remote_group_id"]:
            if record["remote_ip_prefix"]:
                message = "Only remote_ip_prefix or remote_group_id may be provided."
                raise ApiError(400, message, "SecurityGroupMultipleRemoteEntites")
            groups.find(record["remote_group_id"])
        if record["ethertype"] == "IPv6" and _protocol_number(record) in _ICMP:
            record["protocol"] = "58" if record["protocol"].isdecimal() else "ipv6-icmp"
        if (record["port_range_min"], record["port_range_max"]) == (1, 65535):
            record.update(port_range_min=None, port_range_max=None)
        if twin := self.table.first(_by_meaning, _by_meaning(record)[0]):
            message = f"Security group rule already exists. Rule id is {twin['id']}."
            raise ApiError(409, message, "SecurityGroupRuleExists")
        groups.save(record["security_group_id"], {})
        return self.table.put(record)

    def remove(self, record: Record) -> None:
        SecurityGroups(self.cloud, self.caller).save(record["security_group_id"], {})
        super().remove(record)


def _check_ports(rule: Record) -> None:
    low, high, protocol = rule["port_range_min"], rule["port_range_max"], _protocol_number(rule)
    if low is None and high is None:
        return
    if protocol is None:
        message = "Must also specify protocol if port range is given."
        raise ApiError(400, message, "SecurityGroupProtocolRequiredWithPorts")
    if protocol in _WITH_PORTS:
        if 0 in (low, high):
            raise ApiError(400, "Invalid value for port 0", "SecurityGroupInvalidPortValue")
        if low is None or high is None or low > high:
            message = "For TCP/UDP protocols, port_range_min must be <= port_range_max"
            raise ApiError(400, message, "SecurityGroupInvalidPortRange")
    elif protocol not in _ICMP:
        message = f"Port ranges are not valid for protocol {rule['protocol']}."
        raise ApiError(400, message, "SecurityGroupInvalidProtocolForPort")
    elif max(low or 0, high or 0) > 255:
        message = "Invalid value for ICMP type or code. It must be 0 to 255."
        raise ApiError(400, message, "SecurityGroupInvalidIcmpValue")
    elif low is None:
        message = f"ICMP code (port-range-max) {high} is provided but ICMP type is missing."
        raise ApiError(400, message, "SecurityGroupMissingIcmpType")


def _check_family(rule: Record) -> None:
    ethertype, prefix = rule["ethertype"], rule["remote_ip_prefix"]
    if ethertype == "IPv4" and _protocol_number(rule) in _IPV6_ONLY:
        message = f"Invalid ethertype IPv4 for protocol {rule['protocol']}."
        raise ApiError(400, message, "SecurityGroupEthertypeConflictWithProtocol")
    if prefix and ethertype != f"IPv{ip_network(prefix, strict=False).version}":
        message = f"Conflicting value ethertype {ethertype} for CIDR {prefix}"
        raise ApiError(400, message, "SecurityGroupRuleParameterConflict")
