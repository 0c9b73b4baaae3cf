"""Groups of instances that a launch configuration describes, and their scaling policy."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.credentials import signed_url
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, List, Map, Schema, String
from stoker.model.steps import Child, Failure, Reapply, Steps
from stoker.plan.groups import Rolling
from stoker.resources.aws.declare import ANY_BALANCER, PAIR, ZONES, refused
from stoker.resources.aws.instance import NO_ADDRESS, Instance
from stoker.resources.aws.launch import MODEL, LaunchConfiguration, study_model
from stoker.resources.groups import policy
from stoker.resources.groups.scaling import ScalingGroup

MEMBER_TYPE = "OS::Heat::ScaledResource"
CONFIGURATION = "LaunchConfigurationName"
LONGEST_PAUSE = 3600
DURATION = re.compile(r"PT(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?")

SHARED: Schema = {
    "AvailabilityZones": ZONES,
    "LoadBalancerNames": List("Resources whose Instances are kept equal to the members."),
    "Tags": List("Tags for each member.", of=PAIR),
}
ROLLING_UPDATE = Map(
    "How a new launch configuration is rolled out.",
    of={
        "MinInstancesInService": Integer("The fewest to keep in service.", default=0),
        "MaxBatchSize": Integer("The most to change at once.", default=1, constraints=[Range(1)]),
        "PauseTime": String("Between batches, such as PT1M30S. At most an hour.", default="PT0S"),
    },
)


class LaunchedGroup(ScalingGroup):
    registry = {MEMBER_TYPE: Instance.name}
    revisits_newcomers = True
    attributes = {"InstanceList": Attribute("string", "The members' addresses, with commas.")}

    def tags(self, context: Context) -> list[Json]:
        given: list[Json] = context.properties.get("Tags", [])
        if any(tag["Key"].startswith("metering.") for tag in given):
            return given
        return [*given, {"Key": "metering.groupname", "Value": self.reference(context)}]

    def recipe(self, context: Context) -> Json | None:
        wanted = context.properties
        if not is_known([wanted.get(name) for name in (CONFIGURATION, "Tags")]):
            return None
        source = self._configuration(context) if wanted.get(CONFIGURATION) else context
        if "InstanceId" in source.properties and "model" not in source.data:
            return None
        given = {} if source is context else source.properties
        properties = source.data.get("model", {}) | given | {"Tags": self.tags(context)}
        properties.pop("InstanceId", None)
        if subnets := wanted.get("VPCZoneIdentifier"):
            properties["SubnetId"] = subnets if subnets is UNKNOWN else subnets[0]
        metadata = {} if source is context else source.resource.metadata
        return {"type": MEMBER_TYPE, "properties": properties, "metadata": metadata}

    def rolling(self, context: Context) -> Rolling | None:
        given = next(iter(context.object.update_policy.values()), None)
        if given is None or not is_known(given):
            return None
        pause = _seconds(given["PauseTime"])
        return Rolling(given["MaxBatchSize"], given["MinInstancesInService"], pause)

    def needs(self, properties: Json) -> Iterable[str]:
        return [ANY_BALANCER] if properties.get("LoadBalancerNames") else []

    def sample(self, context: Context) -> Child | None:
        self.rolling(context)
        balancers = context.properties.get("LoadBalancerNames", [])
        for name in balancers if is_known(balancers) else ():
            if name not in context.home.resource_names():
                raise Failure(f'LoadBalancerNames: this stack has no resource "{name}"')
        return super().sample(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from study_model(context)
        yield from super().update(context, changed)

    def after_change(self, context: Context, serving: Sequence[str]) -> Steps:
        members = [name for name in self.in_service(context) if name in serving]
        instances = [context.child.reference(name) for name in members if context.child]
        for name in context.properties.get("LoadBalancerNames", ()):
            balancer = context.home.context_of(name)
            if balancer is None or balancer.properties.get("Instances") != instances:
                yield Reapply(name, {"Instances": instances})

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if (child := context.child) is None or name == "show":
            return None
        addresses = [child.attribute(each, "PublicIp", ()) for each in self.in_service(context)]
        if not is_known(addresses):
            return UNKNOWN
        return ",".join(str(address or NO_ADDRESS) for address in addresses) or None

    def _configuration(self, context: Context) -> Context:
        name = context.properties[CONFIGURATION]
        found = context.home.find(name)
        if found is None or found.object.type != LaunchConfiguration.name:
            raise Failure(
                f"{CONFIGURATION} ({name}) reference can not be found. "
                "Give a reference to a launch configuration of this stack, not just its name."
            )
        return found


def _seconds(duration: str) -> int:
    if not (found := DURATION.fullmatch(duration)):
        raise Failure("Only ISO 8601 duration format of the form PT#H#M#S is supported.")
    hours, minutes, seconds = (int(part or 0) for part in found.groups())
    if (total := hours * 3600 + minutes * 60 + seconds) > LONGEST_PAUSE:
        raise Failure("Maximum PauseTime is 1 hour.")
    return total


class InstanceGroup(LaunchedGroup):
    """A fixed number of alike instances."""

    name = "OS::Heat::InstanceGroup"
    bounded = False
    properties = {
        **SHARED,
        CONFIGURATION: String("What the members are made from.", required=True, update=True),
        "Size": Integer("How many there are.", required=True, update=True),
    }
    update_policy = {"RollingUpdate": ROLLING_UPDATE}

    def sizes(self, properties: Json) -> tuple[Any, Any, Any]:
        return (properties["Size"],) * 3

    def check(self, properties: Json) -> Iterator[str]:
        yield from super().check(properties)
        if not properties[CONFIGURATION]:
            yield f"{CONFIGURATION} must not be empty"


class AutoScalingGroup(LaunchedGroup):
    """Alike instances, whose number scaling policies move between two bounds."""

    name = "AWS::AutoScaling::AutoScalingGroup"
    properties = {
        **SHARED,
        CONFIGURATION: String("What the members are made from.", update=True),
        "InstanceId": MODEL,
        "MinSize": Integer("The fewest members.", required=True, update=True),
        "MaxSize": Integer("The most.", required=True, update=True),
        "DesiredCapacity": Integer(
            "The size to start with. An update resizes the group only if it changes this.",
            update=True,
        ),
        "Cooldown": Integer("Seconds after a resize in which alarms are ignored.", update=True),
        "VPCZoneIdentifier": List("The one subnet that the members are on.", of=String()),
        "HealthCheckGracePeriod": refused(Integer()),
        "HealthCheckType": refused(String(choices=("EC2", "ELB"))),
    }
    update_policy = {"AutoScalingRollingUpdate": ROLLING_UPDATE}

    def sizes(self, properties: Json) -> tuple[Any, Any, Any]:
        return properties["MinSize"], properties["MaxSize"], properties.get("DesiredCapacity")

    def cooldown(self, properties: Json) -> int:
        seconds: int = properties.get("Cooldown", 0)
        return seconds

    def check(self, properties: Json) -> Iterator[str]:
        yield from super().check(properties)
        if isinstance(subnets := properties.get("VPCZoneIdentifier"), list) and len(subnets) > 1:
            yield "Anything other than one VPCZoneIdentifier is not supported."
        sources = [properties[it] for it in ("InstanceId", CONFIGURATION) if properties.get(it)]
        if not sources or (len(sources) > 1 and is_known(sources)):
            yield f"Either 'InstanceId' or '{CONFIGURATION}' must be provided."

    def tags(self, context: Context) -> list[Json]:
        own = {"Key": "metering.AutoScalingGroupName", "Value": self.reference(context)}
        return [*super().tags(context), own]


ADJUSTMENTS = {name.title().replace("_", ""): name for name in policy.ADJUSTMENTS}
TERMS = {
    "AutoScalingGroupName": "auto_scaling_group_id",
    "AdjustmentType": "adjustment_type",
    "ScalingAdjustment": "scaling_adjustment",
    "MinAdjustmentStep": "min_adjustment_step",
    "Cooldown": "cooldown",
}


class ScalingPolicy(policy.ScalingPolicy):
    """A webhook that resizes an autoscaling group. A reference to it gives its URL."""

    name = "AWS::AutoScaling::ScalingPolicy"
    properties = {
        "AutoScalingGroupName": String("The group.", required=True),
        "AdjustmentType": String(
            "How to read the adjustment.", required=True, update=True, choices=list(ADJUSTMENTS)
        ),
        "ScalingAdjustment": Integer("Members, or percent.", required=True, update=True),
        "MinAdjustmentStep": policy.ScalingPolicy.properties["min_adjustment_step"],
        "Cooldown": Integer("Stands in for the group's own cooldown.", update=True),
    }
    attributes = {"AlarmUrl": policy.ScalingPolicy.attributes["alarm_url"]}

    def terms(self, properties: Json) -> Json:
        how = ADJUSTMENTS.get(properties["AdjustmentType"], UNKNOWN)
        return {TERMS[name]: it for name, it in properties.items()} | {"adjustment_type": how}

    def check(self, properties: Json) -> Iterable[str]:
        message = "MinAdjustmentStep can be used only with PercentChangeInCapacity"
        return [message for _ in super().check(properties)]

    def reference(self, context: Context) -> Any:
        return signed_url(context)
