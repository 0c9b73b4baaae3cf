"""Load balancers and their listeners."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import is_known
from stoker.model.context import Context
from stoker.model.impact import Disruption, of_losing_address
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Integer, List, String
from stoker.model.steps import Steps, Wait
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
)


class LoadBalancer(OctaviaType):
    """An address whose traffic is shared out among servers."""

    name = "OS::Octavia::LoadBalancer"
    quota = "network/port"  # for its address
    carries_traffic = True
    path, key = "/lbaas/loadbalancers", "loadbalancer"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE,
        "vip_subnet": String(
            "The subnet of its address.",
            required=True,
            custom="neutron.subnet",
            field="vip_subnet_id",
        ),
        "vip_address": String("Its address. By default any free one.", custom="ip_addr"),
        "provider": String("The driver behind it, such as amphora or ovn."),
        "flavor": String("Its flavor.", custom="octavia.flavor", field="flavor_id"),
        "availability_zone": String("Its zone.", custom="octavia.availabilityzone"),
        "tenant_id": String(
            "The project that owns it.", custom="keystone.project", field="project_id"
        ),
    }
    attributes = {
        "vip_address": Attribute("string", "Its address."),
        "vip_port_id": Attribute("string", "The port that has its address."),
        "vip_subnet_id": Attribute("string", "The subnet of its address."),
        "flavor_id": Attribute("string", "Its flavor's id."),
        "pools": live("list", "Its pools.", "loadbalancer", "pools"),
    }

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        return of_losing_address(recorded.seen.get("vip_address"), wanted, "vip_address")

    def wants(self, properties: Json) -> Collection[str]:
        address = keys.canonical_ip(properties.get("vip_address"))
        return keys.holding("vip", properties.get("vip_subnet"), address)

    def queue(self, context: Context) -> str | None:
        return context.object.physical_id

    def delete(self, context: Context) -> Steps:
        seen = yield Wait(
            "Octavia to finish with it", lambda seen: seen[STATUS] not in self.busy_states and seen
        )
        # What hangs on it cannot be deleted first if it is in ERROR, or must give up its address.
        whole = seen[STATUS] == "ERROR" or bool(context.object.released)
        if seen[STATUS] != "PENDING_DELETE":
            with self.turn(context):
                self.api(context).delete(self.url(context.object), params={"cascade": whole})
        yield from self.until_deleted(context)


class Listener(OctaviaType):
    """A port on which a load balancer takes traffic."""

    name = "OS::Octavia::Listener"
    carries_traffic = True
    interrupted_by = ("default_pool", "allowed_cidrs")
    path, key = "/lbaas/listeners", "listener"
    parents = ("loadbalancer",)
    resets = {"default_tls_container_ref": None}
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "admin_state_up": ADMIN_STATE,
        "loadbalancer": String(
            "Its load balancer.",
            required=True,
            custom="octavia.loadbalancer",
            field="loadbalancer_id",
        ),
        "protocol": String("What clients speak.", required=True, choices=PROTOCOLS),
        "protocol_port": Integer("The port.", required=True, constraints=[Range(1, 65535)]),
        "default_pool": String(
            "The pool for traffic that no policy redirects.",
            custom="octavia.pool",
            update=True,
            field="default_pool_id",
        ),
        "default_tls_container_ref": String("The Barbican URL of its certificate.", update=True),
        "sni_container_refs": List(
            "The Barbican URLs of certificates chosen by host name.", update=True, unordered=True
        ),
        "connection_limit": Integer(
            "The most connections at once. -1 is no limit.",
            default=-1,
            constraints=[Range(min=-1)],
            update=True,
        ),
        "allowed_cidrs": List(
            "The networks that may connect. By default all.",
            of=String(custom="net_cidr"),
            update=True,
            unordered=True,
        ),
        "tenant_id": PROJECT,
    }
    attributes = {
        "loadbalancers": Attribute("list", "Its load balancer, as a list of one."),
        "default_pool_id": live("string", "Its default pool's id.", "listener", "default_pool_id"),
    }

    def check(self, properties: Json) -> Iterator[str]:
        certificate = "default_tls_container_ref"
        if properties["protocol"] == "TERMINATED_HTTPS" and certificate not in properties:
            yield f'The protocol TERMINATED_HTTPS needs "{certificate}".'

    def wants(self, properties: Json) -> Collection[str]:
        if not is_known(protocol := properties.get("protocol")):
            return ()
        transport = "udp" if protocol == "UDP" else "tcp"
        balancer, port = properties.get("loadbalancer"), properties.get("protocol_port")
        return keys.holding("listener", balancer, transport, port)

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        lost = "default_pool" in recorded.properties and not recorded.seen["default_pool_id"]
        return ["default_pool"] if lost else []

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        allowed = {"allowed_cidrs": recorded.seen.get("allowed_cidrs")}
        return {**super().drift(recorded), **strayed(recorded.properties, allowed)}
