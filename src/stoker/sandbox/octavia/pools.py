"""Pools, with their members and health monitors, and the policies that redirect to them."""

from stoker.sandbox import checks
from stoker.sandbox.octavia.balancers import (
    POOL_PROTOCOLS,
    PORT,
    Listeners,
    LoadBalancers,
    require_fit,
)
from stoker.sandbox.octavia.kind import FIXED_ID, TEXT, Provisioned, rejected
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError
from stoker.sandbox.wsme import REQUIRED, Field, parse, within

_PARENT = Field(checks.identifier, REQUIRED, update=False)
_HTTP_DEFAULTS = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}
_TARGETS = {"REDIRECT_TO_POOL": "redirect_pool_id", "REDIRECT_TO_URL": "redirect_url"}
_STICKINESS = {
    "type": Field(checks.one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"), REQUIRED),
    "cookie_name": Field(checks.text),
}


class Pools(Provisioned):
    key, plural, title, quota = "pool", "pools", "Pool", "pool"
    fields = {
        "name": TEXT,
        "description": TEXT,
        "listener_id": FIXED_ID,
        "loadbalancer_id": FIXED_ID,
        "protocol": Field(checks.one_of(*POOL_PROTOCOLS["TCP"], "UDP"), REQUIRED, update=False),
        "lb_algorithm": Field(
            checks.one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP"), REQUIRED
        ),
        "session_persistence": Field(lambda it: None if isinstance(it, dict) else "is not a map"),
        "tls_enabled": Field(checks.boolean, False),
    }

    def place(self, record: Record) -> Record:
        id = record.pop("loadbalancer_id")
        if record["listener_id"]:
            id = Listeners(self.request).find(record["listener_id"])["balancer_id"]
        if not id:
            raise rejected("Must provide at least one of: loadbalancer_id, listener_id")
        return LoadBalancers(self.request).find(id)

    def check(self, record: Record) -> Record:
        if not record["session_persistence"]:
            return record | {"session_persistence": None}
        stickiness = parse(_STICKINESS, record["session_persistence"])
        if (stickiness["type"] == "APP_COOKIE") != bool(stickiness["cookie_name"]):
            raise rejected("Session persistence APP_COOKIE, and only that, takes a cookie name.")
        return record | {"session_persistence": stickiness}

    def added(self, record: Record) -> None:
        if listener := self.cloud["listeners"].get(record["listener_id"]):
            require_fit(listener, record, record["id"])
            if listener["default_pool_id"]:
                raise ApiError(409, "This listener already has a default pool")
            self.cloud["listeners"].update(listener["id"], {"default_pool_id": record["id"]})

    def view(self, record: Record) -> Record:
        id, view = record["id"], super().view(record)
        del view["listener_id"]
        monitor = self.cloud["healthmonitors"].first("pool_id", id)
        return view | {
            "loadbalancers": [{"id": record["balancer_id"]}],
            "listeners": self.ids("listeners", "default_pool_id", id),
            "members": self.ids("members", "pool_id", id),
            "healthmonitor_id": monitor and monitor["id"],
        }

    def delete(self, record: Record) -> None:
        if policy := self.cloud["l7policies"].first("redirect_pool_id", record["id"]):
            raise ApiError(409, f"Pool {record['id']} is in use by L7 policy {policy['id']}")
        super().delete(record)


class InPool(Provisioned):
    def place(self, record: Record) -> Record:
        return self.cloud["loadbalancers"][
            Pools(self.request).find(record["pool_id"])["balancer_id"]
        ]

    def siblings(self, record: Record) -> list[Record]:
        return [
            it for it in self.table.where("pool_id", record["pool_id"]) if it["id"] != record["id"]
        ]


class Members(InPool):
    key, plural, title, quota = "member", "members", "Member", "member"
    fields = {
        "name": TEXT,
        "pool_id": _PARENT,
        "address": Field(checks.address, REQUIRED, update=False),
        "protocol_port": PORT,
        "subnet_id": FIXED_ID,
        "weight": Field(within(0, 256), 1),
        "backup": Field(checks.boolean, False),
        "monitor_address": Field(checks.address),
        "monitor_port": Field(PORT.check),
    }

    def check(self, record: Record) -> Record:
        if record["subnet_id"] and record["subnet_id"] not in self.cloud["subnets"]:
            raise ApiError(400, f"Subnet {record['subnet_id']} not found.")
        ip, port = record["address"], record["protocol_port"]
        if any((it["address"], it["protocol_port"]) == (ip, port) for it in self.siblings(record)):
            taken = f"ip {ip} on protocol_port {port}"
            raise ApiError(409, f"Another member on this pool is already using {taken}")
        return record


class HealthMonitors(InPool):
    key, plural, title, quota = (
        "healthmonitor",
        "healthmonitors",
        "Health Monitor",
        "health_monitor",
    )
    fields = {
        "name": TEXT,
        "pool_id": _PARENT,
        "type": Field(
            checks.one_of("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"), REQUIRED, False
        ),
        "delay": Field(within(0), REQUIRED),
        "timeout": Field(within(0), REQUIRED),
        "max_retries": Field(within(1, 10), REQUIRED),
        "max_retries_down": Field(within(1, 10), 3),
        **dict.fromkeys(_HTTP_DEFAULTS, Field(checks.text)),
    }

    def check(self, record: Record) -> Record:
        if self.siblings(record):
            raise ApiError(409, "This pool already has a health monitor")
        if record["type"] in ("HTTP", "HTTPS"):
            return record | {name: record[name] or it for name, it in _HTTP_DEFAULTS.items()}
        if name := next(filter(record.get, _HTTP_DEFAULTS), None):
            message = f"{name} is not a valid option for health monitors of type {record['type']}"
            raise ApiError(400, message)
        return record

    def derived(self, record: Record) -> Record:
        return {"pools": [{"id": record["pool_id"]}]}


class L7Policies(Provisioned):
    key, plural, title, quota = "l7policy", "l7policies", "L7Policy", "l7policy"
    fields = {
        "name": TEXT,
        "description": TEXT,
        "listener_id": _PARENT,
        "action": Field(checks.one_of("REJECT", *_TARGETS), REQUIRED),
        "redirect_pool_id": Field(checks.identifier),
        "redirect_url": Field(checks.text),
        "position": Field(within(1), 2**31),
    }

    def place(self, record: Record) -> Record:
        listener = Listeners(self.request).find(record["listener_id"])
        if listener["protocol"] not in ("HTTP", "TERMINATED_HTTPS"):
            raise rejected(f"{listener['protocol']} protocol listener does not support L7Policy.")
        return self.cloud["loadbalancers"][listener["balancer_id"]]

    def check(self, record: Record) -> Record:
        target = _TARGETS.get(record["action"])
        if target and not record[target]:
            raise ApiError(400, f"Invalid L7 Policy arguments: {target} must not be None")
        record = record | {field: None for field in _TARGETS.values() if field != target}
        if id := record["redirect_pool_id"]:
            listener = self.cloud["listeners"][record["listener_id"]]
            require_fit(listener, self.cloud["pools"].get(id), id)
        last = self.table.count("listener_id", record["listener_id"]) + (
            record["id"] not in self.table
        )
        return record | {"position": min(int(record["position"]), last)}

    def derived(self, record: Record) -> Record:
        return {"rules": self.ids("rules", "l7policy_id", record["id"])}


class L7Rules(Provisioned):
    key, plural, title, quota = "rule", "rules", "L7Rule", "l7rule"
    fields = {
        "l7policy_id": _PARENT,
        "type": Field(
            checks.one_of("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"), REQUIRED
        ),
        "compare_type": Field(
            checks.one_of("REGEX", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "EQUAL_TO"), REQUIRED
        ),
        "key": Field(checks.text),
        "value": Field(checks.text, REQUIRED),
        "invert": Field(checks.boolean, False),
    }

    def place(self, record: Record) -> Record:
        policy = L7Policies(self.request).find(record["l7policy_id"])
        return self.cloud["loadbalancers"][policy["balancer_id"]]

    def check(self, record: Record) -> Record:
        if record["type"] in ("HEADER", "COOKIE") and not record["key"]:
            raise ApiError(400, f"Invalid L7 Rule: L7 rule type {record['type']} requires a key")
        return record
