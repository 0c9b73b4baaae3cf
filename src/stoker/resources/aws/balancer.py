"""AWS::ElasticLoadBalancing::LoadBalancer: HAProxy on an instance of its own."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, List, Map, String
from stoker.model.steps import Ask, Child, Note, Remember, Steps
from stoker.model.types import NestingType
from stoker.resources.aws.declare import ANY_BALANCER, ZONES, refused
from stoker.resources.aws.templates import template_text
from stoker.resources.nova.server_view import observe_server, ports_of

# Parameters of the stack that the balancer is in, which it passes on if there are such.
BORROWED = ("KeyName", "LbFlavor", "LbImageId", "LbSubnetId", "LBTimeout")
TARGET = re.compile(r"(TCP|SSL|HTTPS?):(\d{1,5})(/[\w./~%?=&-]*)?", re.IGNORECASE | re.ASCII)
PREAMBLE = """\
global
    daemon
    maxconn 4096

defaults
    timeout connect 5s
    timeout client 50s
    timeout server 50s
"""
EMPTY = Attribute("string", "Always empty.")


class LoadBalancer(NestingType):
    """An instance that runs HAProxy. Its image needs the cfn tools, and yum or dnf.

    The stack's parameters KeyName, LbFlavor, LbImageId, LbSubnetId and LBTimeout apply to it.
    """

    name = "AWS::ElasticLoadBalancing::LoadBalancer"
    properties = {
        "AvailabilityZones": ZONES,
        "Instances": List("The ids of the servers to send traffic to.", update=True),
        "Listeners": List(
            "The ports to listen on.",
            required=True,
            of=Map(
                of={
                    "LoadBalancerPort": Integer("The port to listen on.", required=True),
                    "InstancePort": Integer("The servers' port.", required=True),
                    "Protocol": String("What is spoken.", required=True, choices=("TCP", "HTTP")),
                    "SSLCertificateId": refused(String()),
                    "PolicyNames": refused(List()),
                }
            ),
        ),
        "HealthCheck": Map(
            "How to tell which servers are up.",
            of={
                "Target": String("Such as TCP:22 or HTTP:80/health.", required=True),
                "Interval": Integer("Seconds between checks.", required=True),
                "Timeout": Integer("Seconds that a check may take.", required=True),
                "HealthyThreshold": Integer("Passes after which it is up.", required=True),
                "UnhealthyThreshold": Integer("Failures after which it is down.", required=True),
            },
        ),
        "SecurityGroups": List("Those of its instance, which a change replaces.", update=True),
        "AppCookieStickinessPolicy": refused(String()),
        "LBCookieStickinessPolicy": refused(String()),
        "Subnets": refused(List()),
    }
    attributes = {
        "DNSName": Attribute("string", "The address of its instance."),
        "CanonicalHostedZoneName": EMPTY,
        "CanonicalHostedZoneNameID": EMPTY,
        "SourceSecurityGroup.GroupName": EMPTY,
        "SourceSecurityGroup.OwnerAlias": EMPTY,
    }

    def check(self, properties: Json) -> Iterator[str]:
        if properties["Listeners"] == []:
            yield "Give at least one of Listeners"
        if (health := properties.get("HealthCheck")) and is_known(health):
            if health["Interval"] < health["Timeout"]:
                yield "Interval must be larger than Timeout"
            if not TARGET.fullmatch(health["Target"]):
                yield f'Target "{health["Target"]}" is not like TCP:22 or HTTP:80/health'

    def offers(self, properties: Json) -> Iterable[str]:
        return [ANY_BALANCER]

    def goal(self, context: Context, foresee: Callable[[Child], Collection[str]]) -> Child | None:
        if not is_known(context.properties):
            return None
        addresses, instances = context.data.get("addresses", {}), _instances(context)
        if set(instances) - addresses.keys():
            return None
        serving = {server: addresses[server] for server in instances if addresses[server]}
        return _child(context, haproxy_config(context.properties, serving))

    def sample(self, context: Context) -> Child | None:
        return _child(context, "")

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        cloud, instances = context.cloud, _instances(context)
        addresses = yield Ask(lambda: {server: _address(cloud, server) for server in instances})
        if addresses != context.data.get("addresses"):
            yield Remember({"addresses": addresses})
            if lacking := [server for server in instances if not addresses[server]]:
                yield Note(f"No traffic goes to {', '.join(lacking)}: no server with an address")
        yield from super().update(context, changed)

    def reference(self, context: Context) -> Any:
        return context.object.resource

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if context.child is None or name == "show":
            return None
        return context.child.output("PublicIp") if name == "DNSName" else ""


def haproxy_config(properties: Json, addresses: dict[str, str]) -> str:
    lines, (checking, per_server) = [], _health_check(properties.get("HealthCheck"))
    for listener in properties["Listeners"]:
        port, mode = listener["LoadBalancerPort"], listener["Protocol"].lower()
        settings = [f"bind *:{port}", f"mode {mode}", "balance roundrobin", *checking]
        settings += ["option http-server-close", "option forwardfor"] if mode == "http" else []
        settings += [
            f"server server{number} {address}:{listener['InstancePort']}{per_server}"
            for number, address in enumerate(addresses.values(), 1)
        ]
        lines += ["", f"listen port{port}", *(f"    {each}" for each in settings)]
    return PREAMBLE + "\n".join(lines) + "\n"


def _health_check(health: Json | None) -> tuple[list[str], str]:
    """The settings of a listener, and the options of each of its servers."""
    if not health or not (target := TARGET.fullmatch(health["Target"])):
        return [], ""
    protocol, port, path = target[1].upper(), target[2], target[3] or "/"
    settings = [f"timeout check {health['Timeout']}s"]
    settings += [f"option httpchk GET {path}"] if protocol.startswith("HTTP") else []
    options = (
        f" check port {port} inter {health['Interval']}s"
        f" rise {health['HealthyThreshold']} fall {health['UnhealthyThreshold']}"
    )
    return settings, options + (" check-ssl verify none" if protocol in ("SSL", "HTTPS") else "")


def _instances(context: Context) -> list[str]:
    return [str(server) for server in context.properties.get("Instances", ())]


def _address(cloud: Cloud, server_id: str) -> str | None:
    ports = ports_of(observe_server(cloud, server_id) or {}).values()
    return next((entry["ip_address"] for port in ports for entry in port["fixed_ips"]), None)


def _child(context: Context, config: str) -> Child:
    borrowed = {name: context.home.parameter(name) for name in BORROWED}
    parameters = {name: value for name, value in borrowed.items() if value is not None}
    parameters |= {"SecurityGroups": context.properties.get("SecurityGroups", []), "Config": config}
    return Child(template_text("balancer"), parameters=parameters)
