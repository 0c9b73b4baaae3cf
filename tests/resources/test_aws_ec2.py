"""VPCs and their routing, elastic addresses, and instances with ports and volumes."""

from support.networks import LAN, ROUTED, shown
from support.servers import server_of, wiring
from support.templates import attr, hot, ref, resource

from stoker.app.environment import global_environment
from stoker.resources.aws.vpc import main_router, read_subnet


def ec2(kind, **properties):
    return resource(f"AWS::EC2::{kind}", **properties)


def instance(**properties):
    return ec2("Instance", **{"ImageId": "cirros", "InstanceType": "m1.nano"} | properties)


VPC = {"vpc": ec2("VPC"), "subnet": ec2("Subnet", VpcId=ref("vpc"), CidrBlock="10.8.0.0/24")}
TABLE = {"table": ec2("RouteTable", VpcId=ref("vpc"))}
ROUTE = {
    "route": ec2("SubnetRouteTableAssociation", RouteTableId=ref("table"), SubnetId=ref("subnet"))
}
GATEWAY = {
    "gateway": ec2("InternetGateway"),
    "link": ec2("VPCGatewayAttachment", VpcId=ref("vpc"), InternetGatewayId=ref("gateway")),
}


def test_a_subnet_moves_to_a_route_table_and_back(world):
    def routers():
        return read_subnet(world.cloud, stack.id_of("subnet"))["routers"]

    def gateway():
        return shown(world, stack, "table", "router")["external_gateway_info"]

    stack = world.create(hot(VPC | GATEWAY))
    main = main_router(world.cloud, stack.id_of("vpc"))["id"]
    assert routers() == [main]

    stack.update(hot(VPC | GATEWAY | TABLE | ROUTE))
    assert routers() == [stack.id_of("table")]
    assert gateway()

    stack.update(hot(VPC | TABLE))
    assert routers() == [main]
    assert not gateway()

    stack.delete()
    assert world.cloud.api("network").read(f"/routers/{main}") is None


def test_what_was_unplugged_by_hand_is_plugged_in_again(world):
    template, neutron = hot(VPC | GATEWAY | TABLE), world.cloud.api("network")
    stack = world.create(template)
    vpc, subnet = stack.id_of("vpc"), stack.id_of("subnet")
    router = f"/routers/{main_router(world.cloud, vpc)['id']}"
    neutron.put(f"{router}/remove_router_interface", {"subnet_id": subnet})
    neutron.delete(router)
    neutron.put(f"/routers/{stack.id_of('table')}", {"router": {"external_gateway_info": {}}})

    stack.update(template)
    assert (stack.id_of("vpc"), stack.id_of("subnet")) == (vpc, subnet)
    assert read_subnet(world.cloud, subnet)["routers"] == [main_router(world.cloud, vpc)["id"]]
    assert shown(world, stack, "table", "router")["external_gateway_info"]


def test_an_address_and_a_volume_move_to_a_replacement(world):
    def template(user_data):
        volumes = [{"VolumeId": ref("volume"), "Device": "/dev/vdb"}]
        own = {
            "volume": ec2("Volume", AvailabilityZone="nova", Size=1),
            "web": instance(SubnetId=ref("subnet"), UserData=user_data, Volumes=volumes),
            "address": ec2("EIP"),
            "link": ec2("EIPAssociation", EIP=ref("address"), InstanceId=ref("web")),
        }
        return hot(ROUTED | own, {"address": ref("address"), "ip": attr("web", "PrivateIp")})

    stack = world.create(template("one"))
    first, address = stack.id_of("web"), stack.output("address")
    stack.update(template("two"))
    floating = shown(world, stack, "address", "floatingip")
    assert server_of(world, first) is None
    assert floating["floating_ip_address"] == address
    assert floating["fixed_ip_address"] == stack.output("ip")
    attached = server_of(world, stack.id_of("web"))["os-extended-volumes:volumes_attached"]
    assert [volume["id"] for volume in attached] == [stack.id_of("volume")]
    stack.delete()


def test_an_instance_changes_its_interfaces_in_place(world):
    def template(**properties):
        nic = ec2("NetworkInterface", SubnetId=ref("subnet"), PrivateIpAddress="10.9.0.77")
        return hot(LAN | {"nic": nic, "web": instance(**properties)})

    stack = world.create(template(SubnetId=ref("subnet")))
    server = stack.id_of("web")
    (own,) = wiring(world, server)
    stack.update(template(NetworkInterfaces=[{"NetworkInterfaceId": ref("nic"), "DeviceIndex": 0}]))
    assert wiring(world, server) == {stack.id_of("nic"): ["10.9.0.77"]}
    assert stack.attribute("web", "PublicIp") == "10.9.0.77"
    assert world.cloud.api("network").read(f"/ports/{own}") is None


def test_a_rule_without_ports_keeps_its_range(world):
    rules = [{"IpProtocol": "-1", "CidrIp": "10.1.0.0/16"}]
    group = ec2("SecurityGroup", GroupDescription="inner", SecurityGroupIngress=rules)
    stack = world.create(hot({"group": group}))
    found = shown(world, stack, "group", "security_group")["security_group_rules"]
    ingress = [
        (it["protocol"], it["remote_ip_prefix"]) for it in found if it["direction"] == "ingress"
    ]
    assert ingress == [(None, "10.1.0.0/16")]


def test_the_default_environment_has_a_database(world):
    environment, held = global_environment(None)
    world.restart(environment=environment, fetch=held.get)
    database = resource(
        "AWS::RDS::DBInstance",
        Engine="MySQL",
        DBInstanceClass="db.m1.nano",
        AllocatedStorage=5,
        DBName="blog",
        DBSubnetId=ref("subnet"),
        MasterUsername="writer",
        MasterUserPassword="it's $ecret",
    )
    stack = world.create(
        hot(LAN | {"database": database}),
        environment={
            "parameter_defaults": {"DBImageId": "cirros"},
            "resource_registry": {"AWS::CloudFormation::WaitCondition": "OS::Heat::None"},
        },
    )
    (addresses,) = wiring(world, stack.child("database").id_of("DatabaseInstance")).values()
    assert stack.attribute("database", "Endpoint.Address") in addresses
    assert stack.attribute("database", "Endpoint.Port") == "3306"
