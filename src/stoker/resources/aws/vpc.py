"""A VPC is a network and a router of the same name, which is how Heat tells that they belong."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from stoker.cloud.api import segment
from stoker.cloud.names import NETWORK_OF
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Footprint
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, List, String
from stoker.model.steps import Failure, Remember, Steps
from stoker.model.types import Part
from stoker.resources.aws.declare import NEUTRON_TAGS, as_neutron_tags, refused
from stoker.resources.aws.twin import Twin
from stoker.resources.neutron import keys, network, port, subnet
from stoker.resources.neutron.base import neutron
from stoker.resources.neutron.router import Router
from stoker.resources.neutron.router_calls import ROUTER_OWNERS, add_interface, remove_interface
from stoker.resources.rest import listed_by

VPC_ID = String("The VPC.", required=True, lookup="neutron.network")
SUBNET_ID = String("The subnet.", required=True, custom="neutron.subnet")


def main_router(cloud: Cloud, network_id: str) -> Json | None:
    api = cloud.api("network")
    reply = api.read(f"/networks/{segment(network_id)}")
    if not (name := reply and reply["network"]["name"]):
        return None
    routers = list(api.list("/routers", "routers", params={"name": name}))
    if len(routers) > 1:
        raise Failure(f"Multiple routers found with name {name}")
    return routers[0] if routers else None


def with_routers(cloud: Cloud, subnets: Iterable[Json]) -> dict[str, Json]:
    """By id, each with the `routers` that are connected to it."""
    found: dict[str, Json] = {each["id"]: each | {"routers": []} for each in subnets}
    networks = {each["network_id"] for each in found.values()}
    api, owners = cloud.api("network"), ROUTER_OWNERS
    for each in listed_by(api, "/ports", "ports", "network_id", sorted(networks)):
        for address in each["fixed_ips"] if each["device_owner"].startswith(owners) else ():
            if address["subnet_id"] in found:
                found[address["subnet_id"]]["routers"].append(each["device_id"])
    return found


def read_subnet(cloud: Cloud, subnet_id: str) -> Json | None:
    reply = cloud.api("network").read(f"/subnets/{segment(subnet_id)}")
    return reply and with_routers(cloud, [reply["subnet"]])[subnet_id]


def connect(context: Context, router: str, subnet_id: str) -> None:
    add_interface(context, router, {"subnet_id": subnet_id})


def disconnect(context: Context, router: str, subnet_id: str) -> None:
    remove_interface(context, router, {"subnet_id": subnet_id})


class NeutronTwin(Twin):
    service = "network"

    def translate(self, properties: Json) -> Json:
        return super().translate(properties) | {"tags": as_neutron_tags(properties.get("Tags", []))}


class _NamedAfterRouter(network.Net):
    def outgoing(self, context: Context, fields: Json) -> Json:
        return fields | {"name": context.parts["router"].name}


class Vpc(NeutronTwin):
    """A network with a router of its own, to which its subnets are connected."""

    name = "AWS::EC2::VPC"
    native, names = _NamedAfterRouter(), {"Tags": "tags"}
    properties = {
        "CidrBlock": String("It has no effect: each subnet has its own range."),
        "Tags": NEUTRON_TAGS,
        "InstanceTenancy": refused(String(default="default", choices=("default", "dedicated"))),
    }

    def parts(self, properties: Json, existing: Mapping[str, Object]) -> Mapping[str, Part]:
        return {"router": Part(Router.name, {}, "router")}

    def adopted_parts(self, properties: Json, seen: Json) -> Mapping[str, str]:
        return {"router": seen["router_id"]} if seen.get("router_id") else {}

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        renamed = "router" in parts and parts["router"].seen.get("name") != recorded.seen["name"]
        return ["router"] if renamed else []

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        seen = super().observe(cloud, recorded)
        if seen and not recorded.seen and (router := main_router(cloud, seen["id"])):
            return seen | {"router_id": router["id"]}  # for one that is being taken over
        return seen

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        """A router that was made anew has another name."""
        if context.seen["name"] != (name := context.parts["router"].seen["name"]):
            neutron(context).put(f"/networks/{segment(context.id)}", {"network": {"name": name}})
        yield from ()


class Subnet(NeutronTwin):
    """A range of addresses in a VPC. It uses the VPC's router unless it is given a route table."""

    name = "AWS::EC2::Subnet"
    native, names = subnet.Subnet(), {"VpcId": "network", "CidrBlock": "cidr", "Tags": "tags"}
    properties = {
        "VpcId": VPC_ID,
        "CidrBlock": String("Its range.", required=True),
        "AvailabilityZone": String("Only given back by the attribute of that name."),
        "Tags": NEUTRON_TAGS,
    }
    attributes = {
        "AvailabilityZone": Attribute(
            "string",
            "The property of that name.",
            lambda context: context.properties.get("AvailabilityZone"),
            predictable=True,
        )
    }

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        return super().footprint(cloud, properties) | {"network/port": 1}  # the router's

    def offers(self, properties: Json) -> Iterable[str]:
        return [*super().offers(properties), keys.ANY_INTERFACE]

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return ["VpcId"] if recorded.data.get("routed") and not recorded.seen["routers"] else []

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        return read_subnet(cloud, str(recorded.physical_id))

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        return with_routers(cloud, super().observe_many(cloud, recorded).values())

    def settle(self, context: Context) -> Steps:
        yield from super().settle(context)
        yield from self.update(context, ())

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        if router := main_router(context.cloud, context.seen["network_id"]):
            yield Remember({"routed": True})
            if not context.seen.get("routers"):
                connect(context, router["id"], context.id)

    def delete(self, context: Context) -> Steps:
        if router := main_router(context.cloud, context.seen["network_id"]):
            disconnect(context, router["id"], context.id)
        return super().delete(context)


class _PortOnSubnet(port.Port):
    def outgoing(self, context: Context, fields: Json) -> Json:
        if "network_id" not in fields:
            return fields
        return fields | {
            "network_id": context.cloud.look_up("neutron.network", fields["network_id"])
        }


def _first_address(context: Context) -> str | None:
    return next((entry["ip_address"] for entry in context.seen["fixed_ips"]), None)


class NetworkInterface(NeutronTwin):
    """A port on a subnet."""

    name = "AWS::EC2::NetworkInterface"
    native, names = _PortOnSubnet(), {"GroupSet": "security_groups", "Tags": "tags"}
    properties = {
        "SubnetId": SUBNET_ID,
        "PrivateIpAddress": String("Its address. By default, Neutron picks one."),
        "GroupSet": replace(
            List("Its security groups. By default, the project's default group."),
            lookup="neutron.security_group",
            update=True,
            unordered=True,
        ),
        "Description": String("What it is for."),
        "Tags": NEUTRON_TAGS,
        "SourceDestCheck": refused(Boolean()),
    }
    attributes = {"PrivateIpAddress": Attribute("string", "Its address.", _first_address)}

    def normalize(self, properties: Json) -> Json:
        no_groups: Json = {"GroupSet": []} if properties.get("GroupSet") == [] else {}
        return super().normalize(properties) | no_groups

    def translate(self, properties: Json) -> Json:
        on, description = properties["SubnetId"], properties.get("Description")
        address = {"subnet": on, "ip_address": properties.get("PrivateIpAddress")}
        return super().translate(properties) | {
            "network": f"{NETWORK_OF}{on}" if is_known(on) else UNKNOWN,
            "fixed_ips": [{key: value for key, value in address.items() if value}],
            "value_specs": {"description": description} if description else {},
        }
