"""Groups of AWS instances: what members are made from, rolling updates and load balancers."""

import pytest
from support.networks import LAN
from support.templates import attr, dummy, hot, ref, resource
from support.world import eventually

from stoker.hot.problems import TemplateError
from stoker.model.records import Action
from stoker.resources.groups.scaling import ScalingGroup
from stoker.service.errors import Refusal

MEMBER = hot(
    {"dummy": resource("OS::Heat::TestResource", value={"get_param": "UserData"})},
    {"PublicIp": attr("dummy", "output"), "tags": {"get_param": "Tags"}},
    parameters={
        **{name: {"type": "string"} for name in ("ImageId", "InstanceType", "UserData")},
        "Tags": {"type": "comma_delimited_list"},
    },
)
MAPPED = {
    "environment": {"resource_registry": {"AWS::EC2::Instance": "member.yaml"}},
    "files": {"member.yaml": str(MEMBER)},
}
BOOT = {"ImageId": "cirros", "InstanceType": "m1.nano"}
ON_LAN = {"VPCZoneIdentifier": [ref("subnet")]}


def tier(user_data="one", rolling=None, **properties):
    basics = {"AvailabilityZones": [], "LaunchConfigurationName": ref("launch")}
    sizes = {"MinSize": 2, "MaxSize": 4}
    group = resource("AWS::AutoScaling::AutoScalingGroup", **basics | sizes | properties)
    launch = resource("AWS::AutoScaling::LaunchConfiguration", UserData=user_data, **BOOT)
    return {
        "launch": launch | {"metadata": {"role": "web"}},
        "group": group | {"update_policy": {"AutoScalingRollingUpdate": rolling}},
        "grow": resource(
            "AWS::AutoScaling::ScalingPolicy",
            AutoScalingGroupName=ref("group"),
            AdjustmentType="ChangeInCapacity",
            ScalingAdjustment=1,
        ),
    }


def members(stack):
    return set(stack.child("group").view.resource_names())


def test_members_follow_the_registry_and_get_the_metadata_and_tags(world):
    stack = world.create(hot(tier()), **MAPPED)
    group, member = stack.child("group"), min(members(stack))
    assert stack.attribute("group", "InstanceList") == "one,one"
    assert group.resource(member).type == "OS::Heat::ScaledResource"
    assert group.metadata(member) == {"role": "web"}
    assert f".member.0.Value={stack.view.reference('group')}" in group.attribute(member, "tags")

    assert stack.view.reference("grow") == stack.attribute("grow", "AlarmUrl")
    assert stack.signal("grow") == "Applied (2 to 3)"
    eventually(lambda: stack.attribute("group", "InstanceList") == "one,one,one")


def test_a_new_launch_configuration_rolls_out_with_enough_in_service(world):
    rolling = {"MinInstancesInService": "2", "MaxBatchSize": 1}
    stack = world.create(hot(tier(rolling=rolling)), **MAPPED)
    before = members(stack)
    assert not any(row.changes for row in stack.plan(hot(tier(rolling=rolling)), **MAPPED).values())

    stack.update(hot(tier("two", rolling)), **MAPPED)
    assert stack.attribute("group", "InstanceList") == "two,two"
    assert len(members(stack) - before) == 1
    assert {it.resource.state for it in stack.child("group").resources()} == {"UPDATE_COMPLETE"}


def test_an_alarm_for_a_suspended_group_leaves_an_event(world):
    stack = world.create(hot(tier(MinSize=0))).act(Action.SUSPEND)
    with pytest.raises(Refusal, match="during SUSPEND"):
        stack.signal("grow")
    assert "Cannot signal resource during SUSPEND" in [it.reason for it in stack.events()]


def test_a_group_copies_a_server(world):
    model = resource("AWS::EC2::Instance", SubnetId=ref("subnet"), **BOOT)
    copying = {"LaunchConfigurationName": None, "InstanceId": ref("model"), "MinSize": 1}
    stack = world.create(hot(LAN | tier(**copying, **ON_LAN) | {"model": model}))
    group, (member,) = stack.child("group"), members(stack)
    for field in ("image", "flavor", "security_groups"):
        assert group.attribute(member, "show", field) == stack.attribute("model", "show", field)


def test_a_load_balancer_follows_the_members_without_being_replaced(world):
    balancer = resource(
        "AWS::ElasticLoadBalancing::LoadBalancer",
        AvailabilityZones=[],
        Listeners=[{"LoadBalancerPort": 80, "InstancePort": 8080, "Protocol": "HTTP"}],
        HealthCheck={"Target": "HTTP:8081/up", "Interval": 9, "Timeout": 3}
        | {"HealthyThreshold": 2, "UnhealthyThreshold": 4},
    )
    subnet = world.create(hot(LAN)).id_of("subnet")
    borrowed = {"LbImageId": "cirros", "LbFlavor": "m1.nano", "LbSubnetId": subnet}
    served = tier(LoadBalancerNames=["front"], MinSize=1, VPCZoneIdentifier=[subnet])
    stack = world.create(
        hot(
            served | {"front": balancer},
            parameters={key: {"type": "string", "default": it} for key, it in borrowed.items()},
        ),
        # Nothing runs on the instance to signal.
        environment={
            "resource_registry": {"AWS::CloudFormation::WaitCondition": "OS::Heat::None"},
        },
    )
    front = stack.child("front")
    instance = front.id_of("LB_instance")

    def servers():
        files = front.metadata("LB_instance")["AWS::CloudFormation::Init"]["config"]["files"]
        lines = files["/etc/haproxy/haproxy.cfg"]["content"].splitlines()
        assert "    option httpchk GET /up" in lines
        return [line.split(maxsplit=2)[2] for line in lines if line.split()[:1] == ["server"]]

    def expected():
        addresses = stack.attribute("group", "InstanceList").split(",")
        return [f"{each}:8080 check port 8081 inter 9s rise 2 fall 4" for each in addresses]

    assert servers() == expected()
    stack.signal("grow")
    eventually(lambda: len(servers()) == 2)
    assert servers() == expected()
    assert front.id_of("LB_instance") == instance
    assert stack.attribute("front", "DNSName") == front.attribute("LB_instance", "PublicIp")


@pytest.mark.parametrize(
    ("resources", "complaint"),
    [
        (tier(LaunchConfigurationName="launch"), "not just its name"),
        (tier(LaunchConfigurationName=None), "Either 'InstanceId' or"),
        (tier(rolling={"PauseTime": "PT2H"}), "Maximum PauseTime is 1 hour"),
        (tier(rolling={"PauseTime": "5"}), "ISO 8601"),
        (tier(LoadBalancerNames=["nobody"]), 'no resource "nobody"'),
        (tier(VPCZoneIdentifier=["a", "b"]), "other than one VPCZoneIdentifier"),
        (tier(HealthCheckType="ELB"), "not implemented"),
    ],
)
def test_mistakes_are_refused_before_anything_is_made(world, resources, complaint):
    with pytest.raises(TemplateError, match=complaint):
        world.create(hot(resources))


def test_a_reference_to_a_group_gives_the_id_of_its_nested_stack(world):
    fixed = resource(
        "OS::Heat::InstanceGroup",
        AvailabilityZones=[],
        LaunchConfigurationName=ref("launch"),
        Size=1,
    )
    native = resource("OS::Heat::AutoScalingGroup", resource=dummy(), min_size=1, max_size=2)
    names = ("group", "fixed", "native")
    template = hot(tier() | {"fixed": fixed, "native": native}, {it: ref(it) for it in names})
    stack = world.create(template, **MAPPED)
    assert [stack.output(it) for it in names] == [stack.child(it).id for it in names]
    assert not any(row.changes for row in stack.plan(template, **MAPPED).values())


def test_a_group_that_was_stored_under_its_name_keeps_giving_it(world, monkeypatch):
    present = ScalingGroup.intentions

    def earlier(self, context):
        found = present(self, context)
        return found and {key: value for key, value in found.items() if key != "by_id"}

    with monkeypatch.context() as patch:
        patch.setattr(ScalingGroup, "intentions", earlier)
        stack = world.create(hot(tier()), **MAPPED)
    url = stack.attribute("grow", "AlarmUrl")

    for _ in range(2):
        assert not any(row.changes for row in stack.plan(hot(tier()), **MAPPED).values())
        stack.update(hot(tier()), **MAPPED)
    assert stack.view.reference("group") == stack.child("group").name
    assert (stack.attribute("grow", "AlarmUrl"), stack.signal("grow")) == (url, "Applied (2 to 3)")
