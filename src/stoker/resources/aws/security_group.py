"""AWS::EC2::SecurityGroup."""

import re
from collections.abc import Iterator

from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.records import Json
from stoker.model.schema import List, Map, String
from stoker.resources.aws.declare import refused, without_blanks
from stoker.resources.aws.twin import Twin
from stoker.resources.neutron import security_group
from stoker.resources.neutron.keys import entries

DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}
PORTS = {"FromPort": "port_range_min", "ToPort": "port_range_max"}
SOURCES = ("SourceSecurityGroupId", "SourceSecurityGroupName")
ANY = "-1"
RULE = Map(
    of={
        "IpProtocol": String("A protocol, by name or number; -1 for any."),
        "FromPort": String("The first port, or the ICMP type; -1 for any."),
        "ToPort": String("The last port, or the ICMP code; -1 for any."),
        "CidrIp": String("The IPv4 range at the other end."),
        **dict.fromkeys(
            SOURCES, String("The group at the other end.", lookup="neutron.security_group")
        ),
        "SourceSecurityGroupOwnerId": refused(String()),
    }
)


class SecurityGroup(Twin):
    """Rules that say which traffic may pass a port."""

    name = "AWS::EC2::SecurityGroup"
    native, service = security_group.SecurityGroup(), "network"
    names = {"GroupDescription": "description", **dict.fromkeys(DIRECTIONS, "rules")}
    properties = {
        "GroupDescription": String("What it is for.", required=True),
        "VpcId": String("It has no effect: a group can be used on any network."),
        "SecurityGroupIngress": List("What may come in.", of=RULE, update=True, unordered=True),
        "SecurityGroupEgress": List(
            "What may go out. By default, everything.", of=RULE, update=True, unordered=True
        ),
    }

    def check(self, properties: Json) -> Iterator[str]:
        for rule in (each for name in DIRECTIONS for each in entries(properties.get(name))):
            for name in PORTS:
                if is_known(text := rule.get(name) or ANY) and not _is_number(text):
                    yield f'{name} "{text}" is not a whole number'
            ends = [rule.get("CidrIp"), rule.get(SOURCES[0]) or rule.get(SOURCES[1])]
            if all(ends) and is_known(ends):
                yield "A rule can have a CidrIp or a source security group, but not both"

    def translate(self, properties: Json) -> Json:
        given = {direction: properties.get(name, []) for name, direction in DIRECTIONS.items()}
        if not is_known(given):
            return super().translate(properties) | {"rules": UNKNOWN}
        rules = [_rule(direction, each) for direction in given for each in given[direction]]
        return super().translate(properties) | {"rules": rules}


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,9}", text.strip()))


def _rule(direction: str, given: Json) -> Json:
    group = given.get(SOURCES[0]) or given.get(SOURCES[1], "")
    protocol = given.get("IpProtocol", ANY).lower()
    rule: Json = {
        "direction": direction,
        "ethertype": "IPv4",
        "protocol": "" if protocol == ANY else protocol,
        "remote_mode": "remote_group_id" if group else "remote_ip_prefix",
        "remote_group_id": group,
        "remote_ip_prefix": given.get("CidrIp", ""),
    }
    numbers = {PORTS[name]: int(given[name]) for name in PORTS if _is_number(given.get(name, ""))}
    return without_blanks(rule) | {field: it for field, it in numbers.items() if it >= 0}
