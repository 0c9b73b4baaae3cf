"""What a security group rule says, and when Neutron takes two rules for the same."""

from contextlib import suppress
from ipaddress import ip_network
from typing import Any

from stoker.hot.constraints import AllowedValues, Range
from stoker.model.records import Json
from stoker.model.schema import Integer, String

PROTOCOLS = {
    "ah": 51,
    "dccp": 33,
    "egp": 8,
    "esp": 50,
    "gre": 47,
    "icmp": 1,
    "icmpv6": 58,
    "igmp": 2,
    "ipv6-encap": 41,
    "ipv6-frag": 44,
    "ipv6-icmp": 58,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ipv6-route": 43,
    "ospf": 89,
    "pgm": 113,
    "rsvp": 46,
    "sctp": 132,
    "tcp": 6,
    "udp": 17,
    "udplite": 136,
    "vrrp": 112,
}
KNOWN_PROTOCOL = AllowedValues(
    (*range(256), *PROTOCOLS), f"Give a number from 0 to 255, or one of {', '.join(PROTOCOLS)}"
)
PORTS = [Range(0, 65535)]
MATCH = {
    "description": String("What the rule is for."),
    "direction": String(
        "Traffic to the port (ingress) or from it.",
        default="ingress",
        choices=("ingress", "egress"),
    ),
    "ethertype": String("The IP version.", default="IPv4", choices=("IPv4", "IPv6")),
    "protocol": String("An IP protocol, by name or number.", constraints=[KNOWN_PROTOCOL]),
    "port_range_min": Integer("The first port, or the ICMP type.", constraints=PORTS),
    "port_range_max": Integer("The last port, or the ICMP code.", constraints=PORTS),
    "remote_ip_prefix": String("The CIDR at the other end.", custom="net_cidr"),
}


def identity(rule: Json) -> str:
    """Equal for rules, in the API's form, that Neutron refuses as duplicates within one group."""
    protocol = str(PROTOCOLS.get(rule.get("protocol", ""), rule.get("protocol")))
    if protocol == "1" and rule["ethertype"] == "IPv6":
        protocol = "58"
    ports = (rule.get("port_range_min"), rule.get("port_range_max"))
    remote = rule.get("remote_group_id") or rule.get("remote_address_group_id")
    parts = (
        rule["direction"],
        rule["ethertype"],
        protocol,
        *((None, None) if ports == (1, 65535) else ports),
        remote or _prefix(rule.get("remote_ip_prefix")),
    )
    return ",".join(map(str, parts))


def _prefix(text: Any) -> Any:
    with suppress(ValueError):
        cidr = ip_network(text or "0.0.0.0/0", strict=False)
        return cidr if cidr.prefixlen else None
    return text
