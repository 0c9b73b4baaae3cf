"""Networks."""

from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron.attributes import Attribute
from stoker.sandbox.neutron.collection import Collection
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

MAX_MTU = 1450
_PROVIDER = {
    "provider:network_type": Attribute(a.text, admin=True),
    "provider:physical_network": Attribute(a.optional(a.text), admin=True),
    "provider:segmentation_id": Attribute(a.optional(a.integer), admin=True),
}


class Networks(Collection):
    name = "network"
    missing = ("Network {} could not be found.", "NetworkNotFound")
    admin_fields = frozenset({*_PROVIDER, "segments"})
    attributes = {
        "name": a.NAME,
        "admin_state_up": a.ENABLED,
        "shared": Attribute(a.boolean, False, admin=True),
        "router:external": Attribute(a.boolean, False, admin=True),
        "is_default": Attribute(a.boolean, False, admin=True),
        "mtu": Attribute(a.integer, MAX_MTU),
        "port_security_enabled": a.ENABLED,
        "qos_policy_id": a.REFERENCE,
        "dns_domain": Attribute(a.dns_domain, ""),
        "vlan_transparent": Attribute(a.boolean, False, update=False),
        "qinq": Attribute(a.boolean, False, update=False),
        "availability_zone_hints": a.ZONE_HINTS,
        "segments": Attribute(a.list_of(a.mapping), admin=True),
        "status": a.READ_ONLY,
        "subnets": a.READ_ONLY,
        **_PROVIDER,
    }

    def visible(self, record: Record) -> bool:
        return bool(self.caller.owns(record) or record["shared"] or record["router:external"])

    def derived(self, record: Record) -> Record:
        subnets = self.cloud["subnets"].where("network_id", record["id"])
        return {
            "subnets": [subnet["id"] for subnet in subnets],
            "status": "ACTIVE",
            "availability_zones": [],
            "ipv4_address_scope": None,
            "ipv6_address_scope": None,
            "l2_adjacency": True,
        }

    def build(self, record: Record) -> Record:
        provider = {**dict.fromkeys(_PROVIDER), "provider:network_type": "vxlan"}
        return self.table.put({**provider, **record, **self.revise(record, record)})

    def revise(self, record: Record, changes: Record) -> Record:
        if changes.get("mtu", 0) > MAX_MTU:
            raise a.invalid_input(f"Requested MTU is too big, maximum is {MAX_MTU}")
        return changes

    def remove(self, record: Record) -> None:
        if port := self.cloud["ports"].first("network_id", record["id"]):
            raise ApiError(
                409,
                f"Unable to complete operation on network {record['id']}. There are one or more "
                f"ports still in use on the network, id for these ports is: {port['id']}.",
                "NetworkInUse",
            )
        for subnet in self.cloud["subnets"].where("network_id", record["id"]):
            self.cloud["subnets"].delete(subnet["id"])
            self.cloud["ipam_cursors"].delete(subnet["id"])
        super().remove(record)
