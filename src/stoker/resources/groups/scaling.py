"""Groups whose size alarms can move."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.naming import short_id
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, Map
from stoker.model.steps import Child, Failure, Inspect, Note, Remember, Steps
from stoker.plan.groups import Rolling, clamp, surplus
from stoker.resources.groups.base import ROLLING, Group, rolling_policy
from stoker.resources.groups.named import MOST_MEMBERS
from stoker.resources.groups.roster import Roster
from stoker.resources.heat.provider import MEMBER_PREFIX, member_value, split_member_path


class ScalingGroup(Group):
    """Its data holds `target`, the size that it is heading for, and `bounds` around that.

    `cooling` is the cooldown that will start when the present resize ends; `cool_at` is when the
    last one is over.
    """

    def sizes(self, properties: Json) -> tuple[Any, Any, Any]:
        """The least, the most and the desired size. The last may be None."""
        raise NotImplementedError

    def cooldown(self, properties: Json) -> int:
        return 0

    def check(self, properties: Json) -> Iterable[str]:
        least, most, desired = sizes = self.sizes(properties)
        if not is_known(sizes):
            return
        if least > most:
            yield "MinSize can not be greater than MaxSize"
        elif least < 0:
            yield "The size of AutoScalingGroup can not be less than zero"
        elif desired is not None and not least <= desired <= most:
            yield "DesiredCapacity must be between MinSize and MaxSize"
        elif (desired or least) > MOST_MEMBERS:
            yield f"A group can have at most {MOST_MEMBERS} members"

    def intentions(self, context: Context) -> Json | None:
        least, most, desired = sizes = self.sizes(context.properties)
        if not is_known(sizes):
            return None
        data, operation = context.data, context.operation
        present = data.get("target", least)
        # By the cause of the last update: the size that it moved away from, if it moved it.
        before = data.get("before", {})
        if operation.undoes in before:
            target = present if before[operation.undoes] is None else before[operation.undoes]
        else:
            target = present if desired in (None, data.get("desired")) else desired
        bounds, cooldown = [least, min(most, MOST_MEMBERS)], self.cooldown(context.properties)
        found = {"target": clamp(target, *bounds), "bounds": bounds, "desired": desired}
        if found["target"] != data.get("target"):
            found |= {"before": {operation.cause: data.get("target")}, "cooling": cooldown}
        elif operation.cause not in before:
            found["before"] = {operation.cause: None}
        return found | {"cooldown": cooldown}

    def choose(self, context: Context, data: Json, roster: Roster) -> list[str]:
        shortfall = data["target"] - len(roster.versions)
        roster.renew(self.extra_names(context, data, roster, shortfall))
        leaving = set(surplus(roster.seats(roster.versions), data["target"]))
        return [name for name in roster.versions if name not in leaving]

    def extra_names(self, context: Context, data: Json, roster: Roster, count: int) -> list[str]:
        """They only look random, so that a plan names the very members that will be made."""
        names: list[str] = []
        while len(names) < count:
            name = short_id(f"{context.object.resource}/{roster.serial}")
            roster.serial += 1
            if name not in roster.versions and name not in roster.members:  # adopted ones may be
                names.append(name)
        return names

    def must_inspect(self, context: Context, roster: Roster) -> bool:
        return len(roster.versions) > int(context.data["target"])

    def sample(self, context: Context) -> Child | None:
        if self.intentions(context) is None and (recipe := self.recipe(context)):
            roster = Roster.of(context, recipe)
            roster.renew(["member"])
            return roster.child(["member"], self.define)
        return super().sample(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        before, after = context.data.get("target"), (self.intentions(context) or {})["target"]
        if before not in (None, after):
            yield Note(f"Size set from {before} to {after}")
        yield from super().update(context, changed)
        yield from self._start_cooldown(context)

    def tend(self, context: Context) -> Steps:
        """Only members who are yet to be made are visited: to scale never touches the others."""
        while True:
            if self.must_inspect(context, self.roster(context)):
                yield Inspect()
            roster = self.roster(context)
            kept, members = self.choose(context, context.data, roster), roster.members
            unmade = [name for name in kept if name not in members or not members[name].exists]
            if (yield from self.conclude(context, roster, kept, unmade)):
                break
        yield from self._start_cooldown(context)

    def _start_cooldown(self, context: Context) -> Steps:
        if seconds := context.data.get("cooling"):
            yield Remember({"cooling": 0, "cool_at": context.now + seconds})

    def adopted(self, context: Context, resource_data: Json) -> Json:
        size = len(resource_data.get("resources") or ())
        desired = self.sizes(context.properties)[2]
        return super().adopted(context, resource_data) | {"target": size, "desired": desired}

    def exported(self, context: Context) -> Json:
        return {}

    def reference(self, context: Context) -> Any:
        return context.object.name

    def in_service(self, context: Context) -> list[str]:
        """From the oldest to the newest."""
        if (child := context.child) is None:
            return []
        members = child.members()
        known = (members[name] for name in child.resource_names() if name in members)
        return [member.name for member in known if member.exists and not member.failed]


class AutoScalingGroup(ScalingGroup):
    """Alike resources, whose number scaling policies move between two bounds."""

    name = "OS::Heat::AutoScalingGroup"
    properties = {
        "resource": Map("What each member is, as in a template.", required=True, update=True),
        "max_size": Integer(
            "The most members.", required=True, update=True, constraints=[Range(0)]
        ),
        "min_size": Integer("The fewest.", required=True, update=True, constraints=[Range(0)]),
        "cooldown": Integer("Seconds after a resize in which alarms are ignored.", update=True),
        "desired_capacity": Integer(
            "The size to start with. An update resizes the group only if it changes this.",
            update=True,
        ),
        "rolling_updates": Map(
            "How a change to the members is rolled out.",
            default={"min_in_service": 0, "max_batch_size": 1, "pause_time": 0},
            update=True,
            of=ROLLING,
        ),
    }
    attributes = {
        "current_size": Attribute("integer", "How many members are in service."),
        "refs": Attribute("list", "What get_resource gives for each member, oldest first."),
        "refs_map": Attribute("map", "The same, by member."),
        "outputs_list": Attribute("list", "Each member's attribute that the path goes on to name."),
        "outputs": Attribute("map", "The same, by member."),
    }

    def sizes(self, properties: Json) -> tuple[Any, Any, Any]:
        return properties["min_size"], properties["max_size"], properties.get("desired_capacity")

    def cooldown(self, properties: Json) -> int:
        seconds: int = properties.get("cooldown", 0)
        return seconds

    def recipe(self, context: Context) -> Json | None:
        definition = context.properties["resource"]
        if definition is UNKNOWN or UNKNOWN in (
            definition.get("type"),
            definition.get("properties"),
        ):
            return None
        return {key: value for key, value in definition.items() if value is not None}

    def rolling(self, context: Context) -> Rolling | None:
        return rolling_policy(context.properties["rolling_updates"])

    def has_attribute(self, name: str) -> bool:
        return name.startswith(MEMBER_PREFIX) or super().has_attribute(name)

    def dead_end(self, name: str, path: Sequence[Any]) -> str | None:
        return None

    def member_attribute(self, name: str, path: Sequence[Any]) -> Any:
        return path[0] if path and name in ("outputs", "outputs_list") else None

    def attribute_names(self, context: Context) -> Iterable[str]:
        return ("current_size", "refs", "refs_map")

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        child, members = context.child, self.in_service(context)
        if child is None or name == "show":
            return None
        if name == "current_size":
            return len(members)
        if name.startswith(MEMBER_PREFIX):
            index, rest = split_member_path(name, path)
            known = index.isdecimal() and int(index) < len(members)
            return member_value(child, members[int(index)] if known else index, rest)
        if name.startswith("refs"):
            values = {member: child.reference(member) for member in members}
        elif path:
            values = {member: child.attribute(member, path[0], path[1:]) for member in members}
        else:
            raise Failure("The Referenced Attribute is incorrect: name the members' attribute.")
        return list(values.values()) if name in ("refs", "outputs_list") else values
