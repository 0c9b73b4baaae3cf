"""Turns the names in templates into ids. Each kind is the name of a custom constraint."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent, NoSuchName
from stoker.cloud.identity import IdentityName
from stoker.cloud.references import Reference
from stoker.hot.problems import did_you_mean
from stoker.model.context import Cloud
from stoker.model.records import Json

NETWORK_OF = "network-of-subnet/"  # before a subnet's id, it names that subnet's network


@dataclass(frozen=True)
class Listing:
    """A kind whose objects have an id and a name, and can be listed by name."""

    noun: str
    service: str
    path: str
    key: str  # of the list in the reply
    name_field: str = "name"
    id_field: str = "id"
    private: bool = False  # it takes no name, and shows an admin the private ones if asked
    by_pattern: bool = False  # the filter is a regular expression
    by_operator: bool = False  # the filter takes what is before a colon for an operator

    def __call__(self, cloud: Cloud, name: str) -> str:
        api = cloud.api(self.service)
        try:
            listed = api.list(self.path, self.key, params=self._filter(name))
            matches = [item for item in listed if self._is_called(item, name)]
        except Absent:
            matches = []
        if len(matches) > 1:  # an admin sees every project's
            ours = [item for item in matches if item.get("project_id") == cloud.project_id]
            matches = ours or matches
        if len(matches) > 1:
            raise NoSuchName(f'More than one {self.noun} is named "{name}". Give its id.')
        if matches:
            return str(matches[0][self.id_field])
        if api.read(f"{self.path}/{segment(name)}") is not None:
            return name
        known = (str(item.get(self.name_field)) for item in api.list(self.path, self.key))
        raise NoSuchName(f'There is no {self.noun} "{name}".{did_you_mean(name, known)}')

    def _filter(self, name: str) -> Json:
        text = re.sub(r"[^\w-]", ".", name) if self.by_pattern else name
        text = exactly(text) if self.by_operator else text
        return {"is_public": "none"} if self.private else {self.name_field: text}

    def _is_called(self, item: Json, name: str) -> bool:
        return name in (item.get(self.name_field), item.get(self.id_field))


def exactly(name: str) -> str:
    """Glance's filter for this very name, such as "ubuntu:24.04"."""
    return f"eq:{name}" if ":" in name else name


def _key_pair(cloud: Cloud, name: str) -> str:
    if cloud.api("compute").read(f"/os-keypairs/{segment(name)}") is None:
        listed = cloud.api("compute").list("/os-keypairs", "keypairs")
        hint = did_you_mean(name, (item["keypair"]["name"] for item in listed))
        raise NoSuchName(f'There is no key pair "{name}".{hint}')
    return name


def _network(cloud: Cloud, name: str) -> str:
    if not name.startswith(NETWORK_OF):
        return Listing("network", "network", "/networks", "networks")(cloud, name)
    url = f"/subnets/{segment(name.removeprefix(NETWORK_OF))}"
    return str(cloud.api("network").get(url)["subnet"]["network_id"])


def _compute_host(cloud: Cloud, name: str) -> str:
    listed = cloud.api("compute").list(
        "/os-services", "services", params={"binary": "nova-compute"}
    )
    if name not in (hosts := [item["host"] for item in listed]):
        raise NoSuchName(f'There is no compute host "{name}".{did_you_mean(name, hosts)}')
    return name


def _in_octavia(noun: str, key: str, id_field: str = "id") -> Listing:
    return Listing(noun, "load-balancer", f"/lbaas/{key.replace('_', '')}", key, id_field=id_field)


def _zaqar_queue(cloud: Cloud, name: str) -> str:
    """Zaqar makes a queue when it is first posted to."""
    if not cloud.offers("message"):
        raise NoSuchName(f'There is no queue "{name}": this cloud has no Zaqar.')
    return name


LOOKUPS: dict[str, Callable[[Cloud, str], str]] = {
    "glance.image": Listing("image", "image", "/images", "images", by_operator=True),
    "keystone.domain": IdentityName("domain"),
    "keystone.project": IdentityName("project", in_domain=True),
    "keystone.user": IdentityName("user", in_domain=True),
    "keystone.group": IdentityName("group", in_domain=True),
    "keystone.role": IdentityName("role", in_domain=True),
    "keystone.service": IdentityName("service"),
    "keystone.region": IdentityName("region", named=False),
    "barbican.secret": Reference("secret"),
    "barbican.container": Reference("container"),
    "designate.zone": Listing("zone", "dns", "/zones", "zones"),
    "nova.flavor": Listing("flavor", "compute", "/flavors", "flavors", private=True),
    "nova.keypair": _key_pair,
    "nova.server": Listing("server", "compute", "/servers", "servers", by_pattern=True),
    "nova.network": Listing("network", "network", "/networks", "networks"),
    "nova.host": _compute_host,
    "cinder.volume": Listing("volume", "block-storage", "/volumes", "volumes"),
    "cinder.snapshot": Listing("volume snapshot", "block-storage", "/snapshots", "snapshots"),
    "cinder.backup": Listing("volume backup", "block-storage", "/backups", "backups"),
    "cinder.vtype": Listing("volume type", "block-storage", "/types", "volume_types", private=True),
    "cinder.qos_specs": Listing("QoS specs", "block-storage", "/qos-specs", "qos_specs"),
    "octavia.loadbalancer": _in_octavia("load balancer", "loadbalancers"),
    "octavia.listener": _in_octavia("listener", "listeners"),
    "octavia.pool": _in_octavia("pool", "pools"),
    "octavia.l7policy": _in_octavia("L7 policy", "l7policies"),
    "octavia.flavor": _in_octavia("load balancer flavor", "flavors"),
    "octavia.flavorprofile": _in_octavia("flavor profile", "flavorprofiles"),
    "octavia.availabilityzone": _in_octavia("load balancer zone", "availability_zones", "name"),
    "octavia.availabilityzoneprofile": _in_octavia("zone profile", "availability_zone_profiles"),
    "zaqar.queue": _zaqar_queue,
    "neutron.network": _network,
    "neutron.subnet": Listing("subnet", "network", "/subnets", "subnets"),
    "neutron.port": Listing("port", "network", "/ports", "ports"),
    "neutron.router": Listing("router", "network", "/routers", "routers"),
    "neutron.security_group": Listing(
        "security group", "network", "/security-groups", "security_groups"
    ),
    "neutron.qos_policy": Listing("QoS policy", "network", "/qos/policies", "policies"),
    "neutron.subnetpool": Listing("subnet pool", "network", "/subnetpools", "subnetpools"),
    "neutron.floatingip": Listing(
        "floating address", "network", "/floatingips", "floatingips", "floating_ip_address"
    ),
    "neutron.port_pair": Listing("port pair", "network", "/sfc/port_pairs", "port_pairs"),
    "neutron.port_pair_group": Listing(
        "port pair group", "network", "/sfc/port_pair_groups", "port_pair_groups"
    ),
    "neutron.flow_classifier": Listing(
        "flow classifier", "network", "/sfc/flow_classifiers", "flow_classifiers"
    ),
    "neutron.taas.tap_service": Listing(
        "tap service", "network", "/taas/tap_services", "tap_services"
    ),
    "neutron.taas.tap_flow": Listing("tap flow", "network", "/taas/tap_flows", "tap_flows"),
    "neutron.segment": Listing("segment", "network", "/segments", "segments"),
    "neutron.address_scope": Listing(
        "address scope", "network", "/address-scopes", "address_scopes"
    ),
}


def look_up(cloud: Cloud, kind: str, name: str) -> str:
    if kind not in LOOKUPS:
        raise NoSuchName(f'There is no custom constraint "{kind}".{did_you_mean(kind, LOOKUPS)}')
    return LOOKUPS[kind](cloud, name)
