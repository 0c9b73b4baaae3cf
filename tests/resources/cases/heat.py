"""The types with no cloud of their own."""

from support.lifecycle import Case
from support.templates import dummy, port, ref, resource

SCRIPT = {"script": resource("OS::Heat::SoftwareConfig", config="true")}
HOSTS = {name: resource("OS::Heat::DeployedServer") for name in ("one", "two")}
SILENT = {"config": ref("script"), "signal_transport": "NO_SIGNAL"}
GROUP = {"resource": port(), "min_size": 1, "max_size": 3}

CASES = [
    Case("OS::Heat::None", {"anything": 1}),
    Case("OS::Heat::Value", {"value": 1}, update={"value": 2}),
    Case("OS::Heat::RandomString", {"length": 8}, replace={"salt": "new"}),
    Case("OS::Heat::Delay", {"min_wait": 0.01}, update={"min_wait": 0}),
    Case(
        "OS::Heat::TestResource", {}, update={"value": "b"}, replace={"update_replace_value": "c"}
    ),
    Case(
        "OS::Heat::ResourceGroup",
        {"resource_def": dummy()},
        update={"count": 2},
        replace={"index_var": "%at%"},
    ),
    Case(
        "OS::Heat::ResourceChain",
        {"resources": ["OS::Heat::TestResource"]},
        update={"resources": ["OS::Heat::TestResource", "OS::Heat::None"]},
        replace={"concurrent": True},
    ),
    Case("OS::Heat::AutoScalingGroup", GROUP, update={"desired_capacity": 2}),
    Case(
        "OS::Heat::ScalingPolicy",
        {
            "auto_scaling_group_id": ref("group"),
            "adjustment_type": "exact_capacity",
            "scaling_adjustment": 2,
        },
        update={"cooldown": 5},
        others={"group": resource("OS::Heat::AutoScalingGroup", **GROUP | {"min_size": 0})},
    ),
    Case("OS::Heat::SoftwareConfig", {"config": "true"}, replace={"config": "false"}),
    Case("OS::Heat::StructuredConfig", {"config": {"a": 1}}, replace={"config": {"a": 2}}),
    Case("OS::Heat::CloudConfig", {"cloud_config": {"a": 1}}, replace={"cloud_config": {"a": 2}}),
    Case(
        "OS::Heat::MultipartMime",
        {"parts": [{"config": ref("script")}]},
        replace={"parts": [{"config": "#!/bin/sh"}]},
        others=SCRIPT,
    ),
    Case(
        "OS::Heat::SoftwareComponent",
        {"configs": [{"tool": "script", "config": "true"}]},
        replace={"configs": [{"tool": "script", "config": "false"}]},
    ),
    Case("OS::Heat::DeployedServer", {"name": "host"}),
    *(
        Case(
            f"OS::Heat::{form}Deployment",
            SILENT | {"server": ref("one")},
            update={"input_values": {"a": 1}},
            replace={"server": ref("two")},
            others=SCRIPT | HOSTS,
        )
        for form in ("Software", "Structured")
    ),
    *(
        Case(
            f"OS::Heat::{form}DeploymentGroup",
            SILENT | {"servers": {"a": ref("one")}},
            update={"servers": {"a": ref("one"), "b": ref("two")}},
            others=SCRIPT | HOSTS,
        )
        for form in ("Software", "Structured")
    ),
    Case("OS::Heat::WaitConditionHandle", {}, replace={"signal_transport": "CFN_SIGNAL"}),
    Case("AWS::CloudFormation::WaitConditionHandle", {}),
]
