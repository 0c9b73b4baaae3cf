from support.lifecycle import Case
from support.networks import LAN, ref
from support.templates import resource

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
]
