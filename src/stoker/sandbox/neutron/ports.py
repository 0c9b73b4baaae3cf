"""Ports."""

import secrets

from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron import ipam
from stoker.sandbox.neutron.attributes import Attribute
from stoker.sandbox.neutron.collection import Collection
from stoker.sandbox.neutron.networks import Networks
from stoker.sandbox.neutron.security_groups import SecurityGroups
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

FIXED_IPS = a.list_of(
    a.shaped(subnet_id=a.identifier, ip_address=a.address), nullable=False, unique=False
)
DISASSOCIATED = {"port_id": None, "fixed_ip_address": None, "router_id": None}

_PAIR = a.shaped("ip_address", mac_address=a.mac, ip_address=a.address_or_cidr)
_DHCP_OPTION = a.shaped(
    "opt_name", "opt_value", opt_name=a.text, opt_value=a.optional(a.text), ip_version=a.integer
)
_VNIC_TYPES = (
    "normal direct macvtap baremetal direct-physical virtio-forwarder smart-nic vdpa "
    "accelerator-direct accelerator-direct-physical remote-managed"
)
_OWNED_BY_ROUTING = (ipam.ROUTER_INTERFACE, ipam.ROUTER_GATEWAY, ipam.FLOATING_IP)


def _by_mac(port: Record) -> list[tuple[str, str]]:
    return [(port["network_id"], port["mac_address"])]


def port_status(port: Record) -> str:
    if port["device_owner"] == ipam.FLOATING_IP:
        return "N/A"
    return "ACTIVE" if port["binding:host_id"] and port["admin_state_up"] else "DOWN"


class Ports(Collection):
    name = "port"
    missing = ("Port {} could not be found.", "PortNotFound")
    admin_fields = frozenset(
        {"binding:host_id", "binding:profile", "binding:vif_type", "binding:vif_details"}
    )
    attributes = {
        "name": a.NAME,
        "network_id": a.PARENT,
        "admin_state_up": a.ENABLED,
        "mac_address": Attribute(a.mac),
        "fixed_ips": Attribute(FIXED_IPS),
        "device_id": Attribute(a.text, ""),
        "device_owner": Attribute(a.text, ""),
        "port_security_enabled": Attribute(a.boolean),
        "security_groups": Attribute(a.list_of(a.identifier, unique=False)),
        "allowed_address_pairs": Attribute(a.list_of(_PAIR), []),
        "extra_dhcp_opts": Attribute(a.list_of(_DHCP_OPTION), []),
        "qos_policy_id": a.REFERENCE,
        "dns_name": Attribute(a.text, ""),
        "dns_domain": Attribute(a.dns_domain, ""),
        "binding:vnic_type": Attribute(a.one_of(*_VNIC_TYPES.split()), "normal"),
        "binding:host_id": Attribute(lambda host: a.text(host or ""), admin=True),
        "binding:profile": Attribute(lambda profile: a.mapping(profile or {}), admin=True),
        "numa_affinity_policy": Attribute(a.optional(a.text)),
        "device_profile": Attribute(a.optional(a.text), update=False),
        "status": a.READ_ONLY,
    }

    def visible(self, record: Record) -> bool:
        return self.caller.owns(record) or self._owns_network(record)

    def derived(self, record: Record) -> Record:
        return {
            "status": port_status(record),
            "binding:vif_type": "ovs" if record["binding:host_id"] else "unbound",
            "binding:vif_details": {},
            "qos_network_policy_id": None,
            "dns_assignment": [_dns_assignment(each["ip_address"]) for each in record["fixed_ips"]],
        }

    def build(self, record: Record) -> Record:
        network = Networks(self.cloud, self.caller).find(record["network_id"])
        self._check_rights(record, record, "create")
        wanted = record.pop("fixed_ips", None)
        trusted = record["device_owner"].startswith("network:")
        port = {
            "binding:host_id": "",
            "binding:profile": {},
            "mac_address": record.get("mac_address") or self._unused_mac(network["id"]),
            "port_security_enabled": network["port_security_enabled"] and not trusted,
            "ip_allocation": "none" if wanted == [] else "immediate",
            **record,
        }
        if "security_groups" not in port:
            default = SecurityGroups(self.cloud, self.caller).default
            secured = port["port_security_enabled"] and not trusted
            port["security_groups"] = [default(port["project_id"])["id"]] if secured else []
        port.update(self._checked(port, port, old_options=[]))
        return self.table.put({**port, "fixed_ips": ipam.assign(self.cloud, port, wanted)})

    def revise(self, record: Record, changes: Record) -> Record:
        if "mac_address" in changes and not self.caller.is_admin:
            raise a.not_authorized("update_port:mac_address")
        self._check_rights(record, changes, "update")
        port = {**record, **changes}
        changes = {**changes, **self._checked(port, changes, record["extra_dhcp_opts"])}
        if "fixed_ips" in changes:
            changes["fixed_ips"] = ipam.assign(self.cloud, record, changes["fixed_ips"])
        return changes

    def remove(self, record: Record) -> None:
        owner, device_id = record["device_owner"], record["device_id"]
        owner_exists = device_id in self.cloud["routers"] or device_id in self.cloud["floatingips"]
        if owner in _OWNED_BY_ROUTING and owner_exists and record["fixed_ips"]:
            message = f"Port {record['id']} cannot be deleted directly via the port API"
            raise ApiError(409, f"{message}: has device owner {owner}.", "ServicePortInUse")
        self.discard(record["id"])

    def discard(self, id: str) -> None:
        """Deletes the port whoever uses it."""
        for floating_ip in self.cloud["floatingips"].where("port_id", id):
            self.cloud["floatingips"].update(floating_ip["id"], DISASSOCIATED)
        self.table.delete(id)

    def _owns_network(self, port: Record) -> bool:
        return self.caller.owns(self.cloud["networks"][port["network_id"]])

    def _check_rights(self, port: Record, given: Record, verb: str) -> None:
        """On another project's network, a port may not pose as something else."""
        if self._owns_network(port):
            return
        shared = self.cloud["networks"][port["network_id"]]["shared"]
        if verb == "create" and not shared:
            raise a.not_authorized("create_port")
        for name in ("mac_address", "port_security_enabled", "allowed_address_pairs"):
            if given.get(name, []) != []:
                raise a.not_authorized(f"{verb}_port:{name}")
        if any("ip_address" in fixed for fixed in given.get("fixed_ips", ())):
            raise a.not_authorized(f"{verb}_port:fixed_ips:ip_address")

    def _checked(self, port: Record, given: Record, old_options: list[Record]) -> Record:
        """Checks the port as it would be, and gives the fields whose stored form differs."""
        twin = self.table.first(_by_mac, (port["network_id"], port["mac_address"]))
        if twin and twin["id"] != port["id"]:
            message = f"Unable to complete operation for network {port['network_id']}."
            reason = f"The mac address {port['mac_address']} is in use."
            raise ApiError(409, f"{message} {reason}", "MacAddressInUse")
        for id in given.get("security_groups", ()):
            SecurityGroups(self.cloud, self.caller).find(id)
        _check_port_security(port, given)
        options = {
            (option["opt_name"], option.get("ip_version", 4)): {"ip_version": 4, **option}
            for option in (*old_options, *given.get("extra_dhcp_opts", ()))
        }
        pairs = port["allowed_address_pairs"]
        return {
            "dns_name": "",  # accepted and dropped, as by a Neutron with no DNS domain of its own
            "security_groups": list(dict.fromkeys(port["security_groups"])),
            "allowed_address_pairs": [
                {"mac_address": port["mac_address"], **each} for each in pairs
            ],
            # An update merges options, and removes only those whose value is null.
            "extra_dhcp_opts": [each for each in options.values() if each["opt_value"] is not None],
        }

    def _unused_mac(self, network_id: str) -> str:
        while True:
            mac = f"fa:16:3e:{secrets.token_bytes(3).hex(':')}"
            if not self.table.count(_by_mac, (network_id, mac)):
                return mac


def _check_port_security(port: Record, given: Record) -> None:
    if port["port_security_enabled"]:
        return
    if given.get("security_groups"):
        message = "Port security must be enabled and port must have an IP address"
        type = "PortSecurityAndIPRequiredForSecurityGroups"
        raise ApiError(400, f"{message} in order to use security groups.", type)
    if port["allowed_address_pairs"]:
        message = "Port Security must be enabled in order to have allowed address pairs on a port."
        raise ApiError(409, message, "AddressPairAndPortSecurityRequired")
    if port["security_groups"]:
        message = "Port has security group associated. Cannot disable port security"
        raise ApiError(409, f"{message} until it is removed.", "PortSecurityPortHasSecurityGroup")


def _dns_assignment(address: str) -> Record:
    host = "host-" + address.replace(".", "-").replace(":", "-")
    return {"ip_address": address, "hostname": host, "fqdn": f"{host}.openstacklocal."}
