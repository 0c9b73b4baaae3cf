"""Load balancers, with their ports in Neutron, and listeners."""

from stoker.sandbox import checks
from stoker.sandbox.neutron.collection import as_service
from stoker.sandbox.neutron.ports import Ports
from stoker.sandbox.neutron.subnets import Subnets
from stoker.sandbox.octavia.kind import FIXED_ID, STATUS, TEXT, Provisioned, forbidden, rejected
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError
from stoker.sandbox.wsme import REQUIRED, Field, within

PORT = Field(within(1, 65535), REQUIRED, update=False)
# By a listener's protocol, those that its pools may have.
POOL_PROTOCOLS = {
    "TCP": ("TCP", "HTTP", "HTTPS", "PROXY", "PROXYV2"),
    "HTTP": ("HTTP", "PROXY", "PROXYV2"),
    "HTTPS": ("HTTPS", "TCP", "PROXY", "PROXYV2"),
    "TERMINATED_HTTPS": ("HTTP", "PROXY", "PROXYV2"),
    "UDP": ("UDP",),
}


class LoadBalancers(Provisioned):
    key, plural, title, quota = "loadbalancer", "loadbalancers", "Load Balancer", "load_balancer"
    fields = {
        "name": TEXT,
        "description": TEXT,
        "vip_subnet_id": Field(checks.identifier, REQUIRED, update=False),
        "vip_address": Field(checks.address, update=False),
        "provider": Field(checks.one_of("amphora", "octavia"), "amphora", update=False),
        "flavor_id": FIXED_ID,
        "availability_zone": Field(checks.text, update=False),
    }

    def place(self, record: Record) -> Record:
        owned = record | {"project_id": record["project_id"] or self.request.caller.project_id}
        if not self.visible(owned):
            raise forbidden()
        for field, table in (("flavor_id", "lb_flavors"), ("availability_zone", "lb_zones")):
            if record[field] and not (self.cloud[table].get(record[field]) or {}).get("enabled"):
                raise rejected(f"Invalid {field}.")
        return owned

    def check(self, record: Record) -> Record:
        return record if "vip_port_id" in record else record | self._plug(record)

    def derived(self, record: Record) -> Record:
        return {
            name: self.ids(name, "balancer_id", record["id"]) for name in ("listeners", "pools")
        }

    def update(self, record: Record, given: Record) -> Record:
        _require_state(record, "ACTIVE")
        return super().update(record, given)

    def delete(self, record: Record) -> None:
        if any(self.derived(record).values()) and not self.request.flag("cascade"):
            raise rejected(f"Cannot delete Load Balancer {record['id']} - it has children")
        _require_state(record, "ACTIVE", "ERROR")
        self._begin(record, "PENDING_DELETE")

    def _plug(self, record: Record) -> Record:
        caller, id = self.request.caller, record["id"]
        subnet = self.cloud["subnets"].get(record["vip_subnet_id"])
        if subnet is None or not Subnets(self.cloud, caller).visible(subnet):
            raise ApiError(400, f"Subnet {record['vip_subnet_id']} not found.")
        pinned = {"ip_address": record["vip_address"]} if record["vip_address"] else {}
        wanted = {
            "name": f"octavia-lb-{id}",
            "network_id": subnet["network_id"],
            "project_id": record["project_id"],
            "fixed_ips": [{"subnet_id": subnet["id"], **pinned}],
            "device_id": f"lb-{id}",
            "device_owner": "Octavia",
            "admin_state_up": False,
        }
        port = Ports(self.cloud, as_service(caller)).create(wanted)
        vip = {"vip_port_id": port["id"], "vip_network_id": port["network_id"]}
        return vip | {"vip_address": port["fixed_ips"][0]["ip_address"]}


class Listeners(Provisioned):
    key, plural, title, quota = "listener", "listeners", "Listener", "listener"
    fields = {
        "name": TEXT,
        "description": TEXT,
        "loadbalancer_id": Field(checks.identifier, REQUIRED, update=False),
        "protocol": Field(checks.one_of(*POOL_PROTOCOLS), REQUIRED, update=False),
        "protocol_port": PORT,
        "connection_limit": Field(within(-1), -1),
        "default_pool_id": Field(checks.identifier),
        "default_tls_container_ref": Field(checks.text),
        "sni_container_refs": Field(checks.list_of(checks.text), []),
        "allowed_cidrs": Field(checks.list_of(checks.text)),
    }

    def place(self, record: Record) -> Record:
        return LoadBalancers(self.request).find(record.pop("loadbalancer_id"))

    def check(self, record: Record) -> Record:
        protocol, port = record["protocol"], record["protocol_port"]
        for other in self.table.where("balancer_id", record["balancer_id"]):
            clashes = (other["protocol"] == "UDP") == (protocol == "UDP")
            if other["id"] != record["id"] and other["protocol_port"] == port and clashes:
                taken = f"protocol {other['protocol']} and protocol_port {port}"
                raise ApiError(
                    409, f"Another Listener on this Load Balancer is already using {taken}"
                )
        if (protocol == "TERMINATED_HTTPS") != bool(record["default_tls_container_ref"]):
            raise rejected("TERMINATED_HTTPS listeners, and only those, take a certificate.")
        if id := record["default_pool_id"]:
            require_fit(record, self.cloud["pools"].get(id), id)
        return record | {"allowed_cidrs": record["allowed_cidrs"] or None}

    def derived(self, record: Record) -> Record:
        policies = self.ids("l7policies", "listener_id", record["id"])
        return {"loadbalancers": [{"id": record["balancer_id"]}], "l7policies": policies}


def require_fit(listener: Record, pool: Record | None, pool_id: str) -> None:
    if pool is None or pool["balancer_id"] != listener["balancer_id"]:
        raise ApiError(404, f"Pool {pool_id} not found.")
    if pool["protocol"] not in POOL_PROTOCOLS[listener["protocol"]]:
        clash = f"is invalid while the listener protocol is '{listener['protocol']}'."
        raise rejected(f"The pool protocol '{pool['protocol']}' {clash}")


def _require_state(balancer: Record, *allowed: str) -> None:
    if balancer[STATUS] not in allowed:
        message = f"Invalid state {balancer[STATUS]} of loadbalancer resource {balancer['id']}"
        raise ApiError(409, message)
