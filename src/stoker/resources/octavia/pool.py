"""Pools, their members and their health monitors."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stoker.hot.constraints import Range
from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, Integer, List, Map, String
from stoker.model.steps import Failure, Steps, Wait
from stoker.resources.neutron import keys
from stoker.resources.nova.settings import strayed
from stoker.resources.octavia.base import (
    ADMIN_STATE,
    DESCRIPTION,
    NAME,
    PROJECT,
    PROTOCOLS,
    STATUS,
    OctaviaType,
    live,
    url_of,
    without_blanks,
)

PORTS = [Range(1, 65535)]
STICKINESS = "session_persistence"


class Pool(OctaviaType):
    """The servers among which traffic is shared."""

    name = "OS::Octavia::Pool"
    carries_traffic = True
    interrupted_by = ("tls_enabled",)
    path, key = "/lbaas/pools", "pool"
    parents = ("loadbalancer", "listener")
    resets = {STICKINESS: None}
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE,
        "listener": String(
            "The listener whose default pool it is.", custom="octavia.listener", field="listener_id"
        ),
        "loadbalancer": String(
            "Its load balancer, if it has no listener.",
            custom="octavia.loadbalancer",
            field="loadbalancer_id",
        ),
        "protocol": String("What its members speak.", required=True, choices=PROTOCOLS),
        "lb_algorithm": String(
            "How a member is chosen.",
            required=True,
            choices=("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"),
            update=True,
        ),
        STICKINESS: Map(
            "Keeps a client with one member.",
            of={
                "type": String(
                    "How a client is recognised.",
                    required=True,
                    choices=("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"),
                ),
                "cookie_name": String("The application's cookie, for APP_COOKIE."),
            },
            update=True,
        ),
        "tls_enabled": Boolean("Whether to speak TLS to its members.", default=False, update=True),
    }
    attributes = {
        "healthmonitor_id": live("string", "Its monitor's id.", "pool", "healthmonitor_id"),
        "listeners": live("list", "The listeners that use it.", "pool", "listeners"),
        "members": live("list", "Its members.", "pool", "members"),
    }

    def check(self, properties: Json) -> Iterator[str]:
        if not properties.keys() & self.parents:
            yield 'Give "listener" or "loadbalancer".'
        match properties.get(STICKINESS):
            case {"type": "APP_COOKIE", **rest} if rest.get("cookie_name", "") == "":
                yield 'The session persistence APP_COOKIE needs "cookie_name".'
            case {"type": "SOURCE_IP", "cookie_name": str(cookie)} if cookie:
                yield 'The session persistence SOURCE_IP takes no "cookie_name".'

    def normalize(self, properties: Json) -> Json:
        if isinstance(stickiness := properties.get(STICKINESS), dict):
            properties = properties | {STICKINESS: without_blanks(stickiness)}
        return super().normalize(properties)

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("default-pool", properties.get("listener"))

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        wanted, seen = recorded.properties.get(STICKINESS, {}), recorded.seen.get(STICKINESS) or {}
        present = {key: seen[key] for key in {"type", *wanted} if seen.get(key)}
        return {**super().drift(recorded), **strayed(recorded.properties, {STICKINESS: present})}

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        listener = recorded.properties.get("listener")
        return (
            ["listener"] if listener and {"id": listener} not in recorded.seen["listeners"] else []
        )

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from super().update(context, set(changed) - {"listener"})
        if "listener" in changed:
            yield from self._repoint_listener(context, None, context.id)

    def release(self, context: Context, holding: str) -> Steps:
        """It keeps its members, so that it can serve again if its successor fails."""
        return self._repoint_listener(context, context.id, None)

    def regain(self, context: Context, holding: str) -> Steps:
        return self._repoint_listener(context, None, context.id)

    def _repoint_listener(self, context: Context, old: str | None, new: str | None) -> Steps:
        octavia = self.api(context)
        url = url_of("listener", context.object.properties["listener"])

        def done(_: Json) -> bool:
            status = octavia.get(url)["listener"][STATUS]
            if status == "ERROR":
                raise Failure("Its listener went to status ERROR", "ResourceInError")
            return status not in self.busy_states

        if (reply := octavia.read(url)) is None:
            return
        if reply["listener"]["default_pool_id"] == old:
            with self.turn(context):
                octavia.put(url, {"listener": {"default_pool_id": new}})
        yield Wait("its listener to change pools", done)


class PoolMember(OctaviaType):
    """One server in a pool."""

    name = "OS::Octavia::PoolMember"
    carries_traffic = True
    key = "member"
    parents = ("pool",)
    marker_field = "name"  # its tags are the template's
    properties = {
        "pool": String("Its pool.", required=True, custom="octavia.pool", field=""),
        "address": String("The server's address.", required=True, custom="ip_addr"),
        "protocol_port": Integer("The server's port.", required=True, constraints=PORTS),
        "subnet": String(
            "The subnet to reach it on. By default the load balancer's.",
            custom="neutron.subnet",
            field="subnet_id",
        ),
        "weight": Integer(
            "Its share of new connections. 0 drains it.",
            default=1,
            constraints=[Range(0, 256)],
            update=True,
        ),
        "admin_state_up": ADMIN_STATE,
        "monitor_address": String("Another address to check its health at.", custom="ip_addr"),
        "monitor_port": Integer("Another port to check its health at.", constraints=PORTS),
        "tags": List("Its tags.", update=True, unordered=True),
    }

    def normalize(self, properties: Json) -> Json:
        addresses = properties.keys() & {"address", "monitor_address"}
        canonical = {name: keys.canonical_ip(properties[name]) for name in addresses}
        return super().normalize(properties | canonical)

    def collection(self, properties: Json) -> str:
        return f"{url_of('pool', properties.get('pool', '-'))}/members"

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("member", *map(properties.get, ("pool", "address", "protocol_port")))


class HealthMonitor(OctaviaType):
    """Checks a pool's members, and keeps traffic from those that fail."""

    name = "OS::Octavia::HealthMonitor"
    path, key = "/lbaas/healthmonitors", "healthmonitor"
    parents = ("pool",)
    resets = dict.fromkeys(("http_method", "url_path", "expected_codes"))
    properties = {
        "pool": String("Its pool.", required=True, custom="octavia.pool", field="pool_id"),
        "type": String(
            "The kind of check.",
            required=True,
            choices=("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"),
        ),
        "delay": Integer(
            "Seconds between checks.", required=True, constraints=[Range(min=0)], update=True
        ),
        "timeout": Integer(
            "Seconds to wait for an answer.", required=True, constraints=[Range(min=0)], update=True
        ),
        "max_retries": Integer(
            "Checks in a row that a member must pass to count as healthy.",
            required=True,
            constraints=[Range(1, 10)],
            update=True,
        ),
        "http_method": String(
            "The method of an HTTP check.",
            choices=(
                *("GET", "HEAD", "POST", "PUT", "DELETE"),
                *("TRACE", "OPTIONS", "CONNECT", "PATCH"),
            ),
            update=True,
        ),
        "url_path": String("The path of an HTTP check.", update=True),
        "expected_codes": String("Healthy statuses: 200, or 200,202, or 200-204.", update=True),
        "admin_state_up": ADMIN_STATE,
        "tenant_id": PROJECT,
    }
    attributes = {"pools": Attribute("list", "Its pool, as a list of one.")}

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("health-monitor", properties.get("pool"))
