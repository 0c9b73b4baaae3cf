"""Floating IPs."""

from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron import ipam
from stoker.sandbox.neutron.attributes import Attribute
from stoker.sandbox.neutron.collection import Collection, as_service
from stoker.sandbox.neutron.networks import Networks
from stoker.sandbox.neutron.ports import DISASSOCIATED, Ports, port_status
from stoker.sandbox.neutron.routers import router_ports
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

_PORT_DETAILS = ("name", "network_id", "mac_address", "admin_state_up", "device_id", "device_owner")


def _by_routed_subnet(port: Record) -> list[str]:
    return ipam.by_subnet(port) if port["device_owner"] == ipam.ROUTER_INTERFACE else []


class FloatingIps(Collection):
    name = "floatingip"
    missing = ("Floating IP {} could not be found", "FloatingIPNotFound")
    attributes = {
        "floating_network_id": a.PARENT,
        "subnet_id": Attribute(a.optional(a.identifier), None, update=False),
        "floating_ip_address": Attribute(a.optional(a.address), None, update=False, admin=True),
        "port_id": a.REFERENCE,
        "fixed_ip_address": Attribute(a.optional(a.address), None),
        "qos_policy_id": a.REFERENCE,
        "dns_name": Attribute(a.text, "", update=False),
        "dns_domain": Attribute(a.dns_domain, "", update=False),
        "router_id": a.READ_ONLY,
        "status": a.READ_ONLY,
    }

    def derived(self, record: Record) -> Record:
        port = self.cloud["ports"].get(record["port_id"])
        details = port and {"status": port_status(port), **{k: port[k] for k in _PORT_DETAILS}}
        # Only an L3 agent would report ACTIVE, and there is none.
        return {"status": "DOWN", "port_details": details, "port_forwardings": []}

    def build(self, record: Record) -> Record:
        network_id = record["floating_network_id"]
        if not Networks(self.cloud, self.caller).find(network_id)["router:external"]:
            reason = f"Network {network_id} is not a valid external network"
            raise a.bad_request("floatingip", reason)
        subnets = self.cloud["subnets"].where("network_id", network_id)
        if not any(subnet["ip_version"] == 4 for subnet in subnets):
            reason = f"Network {network_id} does not contain any IPv4 subnet"
            raise a.bad_request("floatingip", reason)
        asked = {"subnet_id": record.pop("subnet_id"), "ip_address": record["floating_ip_address"]}
        wanted = {key: value for key, value in asked.items() if value}
        owned = {"device_id": record["id"], "device_owner": ipam.FLOATING_IP, "project_id": ""}
        port = Ports(self.cloud, as_service(self.caller)).create(
            {"network_id": network_id, **owned, **({"fixed_ips": [wanted]} if wanted else {})}
        )
        record["floating_ip_address"] = port["fixed_ips"][0]["ip_address"]
        return self.table.put({**record, **self._association(record, record)})

    def revise(self, record: Record, changes: Record) -> Record:
        if changes and not changes.keys() & {"port_id", "fixed_ip_address"}:
            return changes
        return {**changes, **self._association(record, changes)}

    def remove(self, record: Record) -> None:
        for port in self.cloud["ports"].where("device_id", record["id"]):
            self.cloud["ports"].delete(port["id"])
        super().remove(record)

    def _association(self, record: Record, given: Record) -> Record:
        address, network_id = given.get("fixed_ip_address"), record["floating_network_id"]
        if not given.get("port_id"):
            if address:
                reason = "fixed_ip_address cannot be specified without a port_id"
                raise a.bad_request("floatingip", reason)
            return DISASSOCIATED
        port = Ports(self.cloud, self.caller).find(given["port_id"])
        fixed = _fixed_ip(port, address)
        association = {
            "port_id": port["id"],
            "fixed_ip_address": fixed["ip_address"],
            "router_id": self._router_between(fixed["subnet_id"], network_id, port),
        }
        for other in self.table.where("port_id", port["id"]):
            same = (other["fixed_ip_address"], other["floating_network_id"])
            if other["id"] != record["id"] and same == (fixed["ip_address"], network_id):
                raise ApiError(
                    409,
                    f"Cannot associate floating IP {record['floating_ip_address']} with port "
                    f"{port['id']} using fixed IP {fixed['ip_address']}, as that fixed IP "
                    f"already has a floating IP on external network {network_id}.",
                    "FloatingIPPortAlreadyAssociated",
                )
        return association

    def _router_between(self, subnet_id: str, network_id: str, port: Record) -> str:
        for interface in self.cloud["ports"].where(_by_routed_subnet, subnet_id):
            gateways = router_ports(self.cloud, interface["device_id"], ipam.ROUTER_GATEWAY)
            if any(gateway["network_id"] == network_id for gateway in gateways):
                return str(interface["device_id"])
        raise ApiError(
            404,
            f"External network {network_id} is not reachable from subnet {subnet_id}.  "
            f"Therefore, cannot associate Port {port['id']} with a Floating IP.",
            "ExternalGatewayForFloatingIPNotFound",
        )


def _fixed_ip(port: Record, address: str | None) -> Record:
    found: list[Record] = [
        fixed
        for fixed in port["fixed_ips"]
        if "." in fixed["ip_address"] and address in (None, fixed["ip_address"])
    ]
    if len(found) == 1:
        return found[0]
    if address:
        reason = f"Port {port['id']} does not have fixed ip {address}"
    elif found:
        reason = (
            f"Port {port['id']} has multiple fixed IPv4 addresses.  Must provide a specific one"
        )
    else:
        reason = f"Cannot add floating IP to port {port['id']} that has no fixed IPv4 addresses"
    raise a.bad_request("floatingip", reason)
