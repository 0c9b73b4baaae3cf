"""Route tables, which are further routers of a VPC, and their way to the outside."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from stoker.hot.scope import select
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import List, String
from stoker.model.steps import Remember, Steps
from stoker.model.types import Created, ResourceType
from stoker.resources.aws import vpc
from stoker.resources.aws.declare import NEUTRON_TAGS, PAIR, forcing, refused
from stoker.resources.neutron import keys
from stoker.resources.neutron.router import Router
from stoker.resources.neutron.router_calls import GATEWAY, read_router, set_gateway
from stoker.resources.nova.floating_ip import only_external_network
from stoker.resources.nova.settings import Setting


def _tables_of(vpc_id: Any) -> str:
    return f"route-tables-of/{vpc_id}"


def _in_same_vpc(context: Context, type_name: str) -> Iterator[Context]:
    for name in context.home.resource_names():
        other = context.home.context_of(name)
        same_type = other is not None and other.object.type == type_name
        if other and same_type and other.properties.get("VpcId") == context.properties["VpcId"]:
            yield other


class RouteTable(vpc.NeutronTwin):
    """A further router for a VPC's subnets."""

    name = "AWS::EC2::RouteTable"
    native, names = Router(), {"Tags": "tags"}
    properties = {"VpcId": vpc.VPC_ID, "Tags": NEUTRON_TAGS}

    def offers(self, properties: Json) -> Iterable[str]:
        return [_tables_of(properties.get("VpcId"))]

    def settle(self, context: Context) -> Steps:
        yield from super().settle(context)
        main = vpc.main_router(context.cloud, context.properties["VpcId"]) or {}
        if main.get(GATEWAY) and not context.seen.get(GATEWAY):
            set_gateway(context, context.id, {"network_id": main[GATEWAY]["network_id"]})
        elif not context.seen.get(GATEWAY) and any(_in_same_vpc(context, GatewayAttachment.name)):
            set_gateway(context, context.id, {"network_id": only_external_network(context.cloud)})


class FixedSetting(Setting):
    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        return forcing(self.properties, changed, old, new)


class RouteTableAssociation(FixedSetting):
    """Moves a subnet from its VPC's own router to a route table, until it is deleted."""

    name = "AWS::EC2::SubnetRouteTableAssociation"
    carries_traffic = True
    properties = {
        "RouteTableId": String("The route table.", required=True, lookup="neutron.router"),
        "SubnetId": vpc.SUBNET_ID,
    }

    def offers(self, properties: Json) -> Iterable[str]:
        return [keys.ANY_INTERFACE]

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("gateway", properties.get("SubnetId"))

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        connected = recorded.properties["RouteTableId"] in recorded.seen["routers"]
        return [] if connected else ["RouteTableId"]

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        subnet = recorded.properties.get("SubnetId")
        return vpc.read_subnet(cloud, subnet) if subnet else None

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        table, subnet = context.properties["RouteTableId"], context.seen
        if table not in subnet["routers"]:
            main = vpc.main_router(context.cloud, subnet["network_id"])
            if main and main["id"] in subnet["routers"]:
                vpc.disconnect(context, main["id"], subnet["id"])
            vpc.connect(context, table, subnet["id"])
        yield from ()

    def delete(self, context: Context) -> Steps:
        table = context.properties["RouteTableId"]
        if subnet := self.read(context.cloud, context.object):
            if table in subnet["routers"]:
                vpc.disconnect(context, table, subnet["id"])
            main = vpc.main_router(context.cloud, subnet["network_id"])
            if main and not set(subnet["routers"]) - {table}:
                vpc.connect(context, main["id"], subnet["id"])
        yield self.let_go()


class InternetGateway(ResourceType):
    """Stands for the cloud's one external network. Nothing is made for it."""

    name = "AWS::EC2::InternetGateway"
    properties = {"Tags": List("Notes about it, which `show` gives back.", of=PAIR)}

    def create(self, context: Context) -> Created:
        return Created(context.object.name)

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        return select({"id": context.id, "Tags": context.properties.get("Tags", [])}, path)


class GatewayAttachment(FixedSetting):
    """Connects this stack's route tables of a VPC to the cloud's one external network."""

    name = "AWS::EC2::VPCGatewayAttachment"
    carries_traffic = True
    properties = {
        "VpcId": vpc.VPC_ID,
        "InternetGatewayId": String("The gateway, which stands for that network."),
        "VpnGatewayId": refused(String()),
    }

    def needs(self, properties: Json) -> Iterable[str]:
        return [_tables_of(properties.get("VpcId"))]

    def offers(self, properties: Json) -> Iterable[str]:
        return [keys.ANY_GATEWAY]

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("internet-gateway", properties.get("VpcId"))

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return [] if all(recorded.seen["gateways"].values()) else ["InternetGatewayId"]

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        routers = (read_router(cloud, table) for table in recorded.data.get("tables", ()))
        return {"gateways": {router["id"]: router[GATEWAY] for router in routers if router}}

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        tables = [table.id for table in _in_same_vpc(context, RouteTable.name)]
        yield Remember({"tables": tables})
        outside = {"network_id": only_external_network(context.cloud)}
        for table in tables:
            if not read_router(context.cloud, table).get(GATEWAY):
                set_gateway(context, table, outside)

    def delete(self, context: Context) -> Steps:
        later = (table.id for table in _in_same_vpc(context, RouteTable.name))
        for table in {*context.data.get("tables", ()), *later}:
            if read_router(context.cloud, table).get(GATEWAY):
                set_gateway(context, table, {})
        yield self.let_go()
