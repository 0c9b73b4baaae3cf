"""Routers, their gateways and their interfaces."""

from ipaddress import ip_network
from typing import Any

from stoker.sandbox.cloud import Cloud
from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron import ipam
from stoker.sandbox.neutron.attributes import Attribute
from stoker.sandbox.neutron.collection import Collection, as_service
from stoker.sandbox.neutron.networks import Networks
from stoker.sandbox.neutron.ports import FIXED_IPS, Ports
from stoker.sandbox.neutron.subnets import Subnets
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError

_GATEWAY = a.shaped(
    "network_id",
    network_id=a.identifier,
    enable_snat=a.boolean,
    external_fixed_ips=FIXED_IPS,
    qos_policy_id=a.optional(a.identifier),
)


def _gateway_info(value: Any) -> Any:
    return None if value in (None, {}) else _GATEWAY(value)


def router_ports(cloud: Cloud, router_id: str, owner: str) -> list[Record]:
    ports = cloud["ports"].where("device_id", router_id)
    return [port for port in ports if port["device_owner"] == owner]


class Routers(Collection):
    name = "router"
    missing = ("Router {} could not be found", "RouterNotFound")
    admin_fields = frozenset({"distributed", "ha"})
    attributes = {
        "name": a.NAME,
        "admin_state_up": a.ENABLED,
        "external_gateway_info": Attribute(_gateway_info, None),
        "routes": Attribute(a.ROUTES, [], create=False),
        "distributed": Attribute(a.boolean, admin=True),
        "ha": Attribute(a.boolean, admin=True),
        "availability_zone_hints": a.ZONE_HINTS,
        "flavor_id": Attribute(a.identifier, None, update=False),
        "status": a.READ_ONLY,
    }

    def derived(self, record: Record) -> Record:
        info = record["external_gateway_info"]
        for port in router_ports(self.cloud, record["id"], ipam.ROUTER_GATEWAY):
            info = info and {**info, "external_fixed_ips": port["fixed_ips"]}
        return {"status": "ACTIVE", "availability_zones": [], "external_gateway_info": info}

    def build(self, record: Record) -> Record:
        info = self._set_gateway(record["id"], record["external_gateway_info"], "create")
        router = {"distributed": False, "ha": False, **record, "external_gateway_info": info}
        return self.table.put(router)

    def revise(self, record: Record, changes: Record) -> Record:
        if "external_gateway_info" in changes:
            info = self._set_gateway(record["id"], changes["external_gateway_info"], "update")
            changes = {**changes, "external_gateway_info": info}
        ports = self.cloud["ports"].where("device_id", record["id"])
        for route in changes.get("routes", ()):
            nexthop = route["nexthop"]
            if not any(ipam.contains(subnet, nexthop) for subnet in self._subnets(ports)):
                reason = "the nexthop is not connected with router"
            elif any(fixed["ip_address"] == nexthop for p in ports for fixed in p["fixed_ips"]):
                reason = "the nexthop is used by router"
            else:
                continue
            message = f"Invalid format for routes: {changes['routes']}, {reason}"
            raise ApiError(400, message, "InvalidRoutes")
        return changes

    def remove(self, record: Record) -> None:
        if router_ports(self.cloud, record["id"], ipam.ROUTER_INTERFACE):
            raise ApiError(409, f"Router {record['id']} still has ports", "RouterInUse")
        self._set_gateway(record["id"], None, "delete")
        super().remove(record)

    def add_interface(self, id: str, given: Record) -> Record:
        router = self.find(id)
        if "port_id" in given and "subnet_id" in given:
            raise a.bad_request("router", "Cannot specify both subnet-id and port-id")
        owned = {"device_id": id, "device_owner": ipam.ROUTER_INTERFACE}
        if "port_id" in given:
            port = Ports(self.cloud, self.caller).find(given["port_id"])
            if port["device_id"]:
                raise ApiError(
                    409,
                    f"Unable to complete operation on port {port['id']} for network "
                    f"{port['network_id']}. Port already has an attached device "
                    f"{port['device_id']}.",
                    "PortInUse",
                )
            if not port["fixed_ips"]:
                raise a.bad_request("router", "Router port must have at least one fixed IP")
            self._refuse_overlap(id, self._subnets([port]))
            return _interface(id, self._ports.save(port["id"], owned))
        subnet = Subnets(self.cloud, self.caller).find(given["subnet_id"])
        if not self.caller.owns(subnet):
            reason = f"subnet {subnet['id']} is not owned by the project making the request"
            raise a.bad_request("router", f"Cannot add interface to router because {reason}")
        if not subnet["gateway_ip"]:
            raise a.bad_request("router", "Subnet for router interface must have a gateway IP")
        self._refuse_overlap(id, [subnet])
        fixed_ips = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
        place = {"network_id": subnet["network_id"], "fixed_ips": fixed_ips}
        return _interface(
            id, self._ports.create({**owned, **place, "project_id": router["project_id"]})
        )

    def remove_interface(self, id: str, given: Record) -> Record:
        router = self.find(id)
        port = self._interface_port(id, given.get("port_id"), given.get("subnet_id"))
        for subnet in self._subnets([port]):
            message = (
                f"Router interface for subnet {subnet['id']} on router {id} cannot be deleted, "
                "as it is required by one or more"
            )
            floating_ips = self.cloud["floatingips"].where("router_id", id)
            if any(ipam.contains(subnet, each["fixed_ip_address"]) for each in floating_ips):
                raise ApiError(409, f"{message} floating IPs.", "RouterInterfaceInUseByFloatingIP")
            if any(ipam.contains(subnet, route["nexthop"]) for route in router["routes"]):
                raise ApiError(409, f"{message} routes.", "RouterInterfaceInUseByRoute")
        self._ports.discard(port["id"])
        return _interface(id, port)

    @property
    def _ports(self) -> Ports:
        return Ports(self.cloud, as_service(self.caller))

    def _subnets(self, ports: list[Record]) -> list[Record]:
        return [self.cloud["subnets"][id] for port in ports for id in ipam.by_subnet(port)]

    def _interface_port(self, id: str, port_id: str | None, subnet_id: str | None) -> Record:
        interfaces = router_ports(self.cloud, id, ipam.ROUTER_INTERFACE)
        if port_id:
            port = next((each for each in interfaces if each["id"] == port_id), None)
            if port is None:
                message = f"Router {id} does not have an interface with id {port_id}"
                raise ApiError(404, message, "RouterInterfaceNotFound")
            if subnet_id and subnet_id not in ipam.by_subnet(port):
                message = (
                    f"Subnet on port {port_id} does not match the requested subnet {subnet_id}."
                )
                raise ApiError(400, message, "SubnetMismatchForPort")
            return port
        Subnets(self.cloud, self.caller).find(subnet_id or "")
        for port in interfaces:
            if subnet_id in ipam.by_subnet(port):
                return port
        message = f"Router {id} has no interface on subnet {subnet_id}"
        raise ApiError(404, message, "RouterInterfaceNotFoundForSubnet")

    def _refuse_overlap(self, id: str, subnets: list[Record]) -> None:
        for attached in self._subnets(self.cloud["ports"].where("device_id", id)):
            for subnet in subnets:
                if subnet["id"] == attached["id"]:
                    reason = f"Router already has a port on subnet {subnet['id']}"
                    raise a.bad_request("router", reason)
                if ip_network(subnet["cidr"]).overlaps(ip_network(attached["cidr"])):
                    raise a.bad_request(
                        "router",
                        f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with "
                        f"cidr {attached['cidr']} of subnet {attached['id']}",
                    )

    def _set_gateway(self, id: str, info: Record | None, verb: str) -> Record | None:
        network_id = info and info["network_id"]
        if info:
            for name in ("enable_snat", "external_fixed_ips"):
                if name in info and not self.caller.is_admin:
                    raise a.not_authorized(f"{verb}_router:external_gateway_info:{name}")
            if not Networks(self.cloud, self.caller).find(info["network_id"])["router:external"]:
                raise a.bad_request("router", f"Network {network_id} is not an external network")
        port = next(iter(router_ports(self.cloud, id, ipam.ROUTER_GATEWAY)), None)
        if port and port["network_id"] != network_id:
            if self.cloud["floatingips"].count("router_id", id):
                raise ApiError(
                    409,
                    f"Gateway cannot be updated for router {id}, since a gateway to external "
                    f"network {port['network_id']} is required by one or more floating IPs.",
                    "RouterExternalGatewayInUseByFloatingIp",
                )
            self._ports.discard(port["id"])
            port = None
        if not info:
            return None
        wanted = {"fixed_ips": fixed} if (fixed := info.get("external_fixed_ips")) else {}
        if port:
            self._ports.update(port["id"], wanted)
        else:
            owned = {"device_id": id, "device_owner": ipam.ROUTER_GATEWAY, "project_id": ""}
            self._ports.create({"network_id": network_id, **owned, **wanted})
        return {"network_id": network_id, "enable_snat": info.get("enable_snat", True)}


def _interface(router_id: str, port: Record) -> Record:
    subnet_ids = ipam.by_subnet(port)
    return {
        "id": router_id,
        "project_id": port["project_id"],
        "port_id": port["id"],
        "network_id": port["network_id"],
        "subnet_id": subnet_ids[0] if subnet_ids else None,
        "subnet_ids": subnet_ids,
    }
