from support.lifecycle import Case
from support.networks import LAN, ROUTED, ref
from support.servers import unique
from support.templates import attr, resource

from stoker.resources.aws.vpc import read_subnet

BOOT = {"ImageId": "cirros", "InstanceType": "m1.nano"}
TAGS = [{"Key": "tier", "Value": "web"}]
LAUNCH = {"launch": resource("AWS::AutoScaling::LaunchConfiguration", **BOOT)}
GROUP = {
    "AvailabilityZones": ["nova"],
    "LaunchConfigurationName": ref("launch"),
    "VPCZoneIdentifier": [ref("subnet")],
    "MinSize": 1,
    "MaxSize": 2,
}
REMOTE = "heat_template_version: 2018-08-31\nparameters: {a: {type: number, default: 1}}"
VPC = {"vpc": resource("AWS::EC2::VPC")}
IN_VPC = {"VpcId": ref("vpc")}
SUBNET = VPC | {"subnet": resource("AWS::EC2::Subnet", CidrBlock="10.8.0.0/24", **IN_VPC)}
TABLES = {name: resource("AWS::EC2::RouteTable", **IN_VPC) for name in ("one", "two")}
INSTANCE = resource("AWS::EC2::Instance", SubnetId=ref("subnet"), **BOOT)
NIC = resource("AWS::EC2::NetworkInterface", SubnetId=ref("subnet"))
VOLUME = {"AvailabilityZone": "nova", "Size": 1, "Tags": TAGS}
MARK = {"Key": "table", "Value": unique("mark")}
SSH = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": "22", "CidrIp": "10.0.0.0/8"}
PING = {"IpProtocol": "icmp", "FromPort": -1, "ToPort": -1, "SourceSecurityGroupName": "default"}


def is_routed(cloud, record):
    subnet = read_subnet(cloud, record.properties["SubnetId"])
    return bool(subnet) and record.properties["RouteTableId"] in subnet["routers"]


def has_gateway(cloud, record):
    marked = {"tags": "{Key}={Value}".format(**MARK)}
    tables = cloud.api("network").list("/routers", "routers", params=marked)
    return any(table["external_gateway_info"] for table in tables)


def leads_to_port(cloud, record):
    reply = cloud.api("network").read(f"/floatingips/{record.properties['AllocationId']}")
    return bool(reply) and reply["floatingip"]["port_id"] == record.properties["NetworkInterfaceId"]


def unplug(cloud, record):
    url = f"/floatingips/{record.properties['AllocationId']}"
    cloud.api("network").put(url, {"floatingip": {"port_id": None}})


CASES = [
    Case(
        "AWS::EC2::Instance",
        BOOT | {"SubnetId": ref("subnet"), "Tags": TAGS, "SecurityGroups": ["default"]},
        update={"InstanceType": "m1.tiny", "Tags": None},
        replace={"UserData": "#!/bin/sh\ntrue"},
        others=LAN,
    ),
    Case("AWS::AutoScaling::LaunchConfiguration", BOOT, replace={"UserData": "true"}),
    Case(
        "AWS::AutoScaling::AutoScalingGroup",
        GROUP,
        update={"DesiredCapacity": 2},
        replace={"Tags": TAGS, "DesiredCapacity": 1},
        others=LAN | LAUNCH,
    ),
    Case(
        "OS::Heat::InstanceGroup",
        {"AvailabilityZones": ["nova"], "LaunchConfigurationName": ref("launch"), "Size": 0},
        replace={"Tags": TAGS},
        others=LAUNCH,
    ),
    Case(
        "AWS::AutoScaling::ScalingPolicy",
        {
            "AutoScalingGroupName": ref("group"),
            "AdjustmentType": "ExactCapacity",
            "ScalingAdjustment": 1,
        },
        update={"AdjustmentType": "PercentChangeInCapacity", "MinAdjustmentStep": 1},
        others=LAN
        | LAUNCH
        | {"group": resource("AWS::AutoScaling::AutoScalingGroup", **GROUP | {"MinSize": 0})},
    ),
    Case(
        "OS::Heat::AccessPolicy",
        {"AllowedResources": ["launch"]},
        replace={"AllowedResources": []},
        others=LAUNCH,
    ),
    Case(
        "OS::Heat::Stack",
        {"template": REMOTE},
        update={"parameters": {"a": 2}, "timeout": 5},
        sandbox=False,
    ),
    Case("AWS::EC2::VPC", {"CidrBlock": "10.8.0.0/16"}, replace={"Tags": TAGS}),
    Case(
        "AWS::EC2::Subnet",
        IN_VPC | {"CidrBlock": "10.8.1.0/24"},
        replace={"Tags": TAGS},
        others=VPC,
    ),
    Case(
        "AWS::EC2::NetworkInterface",
        {"SubnetId": ref("subnet"), "PrivateIpAddress": "10.8.0.9", "Description": "front"},
        update={"GroupSet": []},
        replace={"Tags": TAGS},
        others=SUBNET,
    ),
    Case("AWS::EC2::RouteTable", IN_VPC, replace={"Tags": TAGS}, others=VPC),
    Case(
        "AWS::EC2::SubnetRouteTableAssociation",
        {"SubnetId": ref("subnet"), "RouteTableId": ref("one")},
        replace={"RouteTableId": ref("two")},
        others=SUBNET | TABLES,
        present=is_routed,
    ),
    Case("AWS::EC2::InternetGateway", {}, replace={"Tags": TAGS}),
    Case(
        "AWS::EC2::VPCGatewayAttachment",
        IN_VPC,
        others=VPC | {"table": resource("AWS::EC2::RouteTable", Tags=[MARK], **IN_VPC)},
        removable=False,
        present=has_gateway,
    ),
    Case(
        "AWS::EC2::SecurityGroup",
        {"GroupDescription": "front", "SecurityGroupIngress": [SSH]},
        update={"SecurityGroupIngress": [PING], "SecurityGroupEgress": [SSH]},
        replace={"GroupDescription": "back"},
    ),
    Case(
        "AWS::EC2::EIP",
        {"Domain": "vpc"},
        update={"InstanceId": ref("instance")},
        others=ROUTED | {"instance": INSTANCE},
    ),
    Case(
        "AWS::EC2::EIPAssociation",
        {"AllocationId": attr("address", "AllocationId"), "NetworkInterfaceId": ref("one")},
        update={"NetworkInterfaceId": ref("two")},
        others=SUBNET | {"address": resource("AWS::EC2::EIP"), "one": NIC, "two": NIC},
        present=leads_to_port,
        remove=unplug,
    ),
    Case("AWS::EC2::Volume", VOLUME),
    Case(
        "AWS::EC2::VolumeAttachment",
        {"InstanceId": ref("instance"), "VolumeId": ref("volume"), "Device": "/dev/vdc"},
        others=LAN | {"instance": INSTANCE, "volume": resource("AWS::EC2::Volume", **VOLUME)},
    ),
    Case(
        "AWS::S3::Bucket",
        {"AccessControl": "PublicReadWrite", "WebsiteConfiguration": {"IndexDocument": "a.html"}},
        update={"AccessControl": "AuthenticatedRead", "Tags": TAGS},
        sandbox=False,
    ),
    Case("AWS::IAM::User", {}, replace={"LoginProfile": {"Password": "open sesame"}}),
    Case(
        "AWS::IAM::AccessKey",
        {"UserName": ref("one")},
        replace={"UserName": ref("two")},
        others=dict.fromkeys(("one", "two"), resource("AWS::IAM::User")),
    ),
]
