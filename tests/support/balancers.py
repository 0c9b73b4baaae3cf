"""Pieces of templates for tests of load balancers and alarms."""

from support.networks import LAN
from support.templates import ref, resource


def octavia(kind, **properties):
    return resource(f"OS::Octavia::{kind}", **properties)


def aodh(kind, **properties):
    return resource(f"OS::Aodh::{kind}", **properties)


def listener(**properties):
    basics = {"loadbalancer": ref("balancer"), "protocol": "HTTP", "protocol_port": 80}
    return octavia("Listener", **basics | properties)


def pool(**properties):
    return octavia("Pool", **{"protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"} | properties)


def member(address="10.9.0.50", **properties):
    basics = {"pool": ref("pool"), "address": address, "protocol_port": 8080}
    return octavia("PoolMember", **basics | properties)


BALANCER = LAN | {"balancer": octavia("LoadBalancer", vip_subnet=ref("subnet"))}
LISTENING = BALANCER | {"listener": listener()}
POOLED = LISTENING | {"pool": pool(listener=ref("listener"))}
