"""Groups whose size alarms can move."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from stoker.hot.constraints import Range
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.naming import short_id
from stoker.model.records import Json, Role, Signal
from stoker.model.schema import Attribute, Integer, Map
from stoker.model.steps import Child, Failure, Inspect, Note, Receipt, Remember, Steps
from stoker.plan.groups import Rolling, clamp, surplus
from stoker.resources.groups.base import ROLLING, Group, rolling_policy
from stoker.resources.groups.named import MOST_MEMBERS
from stoker.resources.groups.roster import Roster, is_whole, protected_members
from stoker.resources.groups.sizing import Sizing, spared
from stoker.resources.heat.provider import MEMBER_PREFIX, member_value, split_member_path


class ScalingGroup(Group):
    """Its data holds a Sizing, beside the roster."""

    bounded = True  # false if its template gives a size, and no limits to scale by hand within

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
        sizing, cause = Sizing.of(context.data), context.operation.cause
        target = max(self._asked_by_template(context), self._held(context))
        bounds, cooldown = [least, min(most, MOST_MEMBERS)], self.cooldown(context.properties)
        found = {"target": target, "bounds": bounds, "desired": desired}
        if target != sizing.target:
            found |= {"before": {cause: sizing.target}, "cooling": cooldown}
        elif cause not in sizing.before:
            found["before"] = {cause: None}
        return found | {"cooldown": cooldown, "by_id": _goes_by_id(context)}

    def limits(self, properties: Json) -> tuple[int, int]:
        """The sizes that a user can give it."""
        least, most, _ = self.sizes(properties)
        return (least, min(most, MOST_MEMBERS)) if self.bounded else (0, MOST_MEMBERS)

    def _asked_by_template(self, context: Context) -> int:
        sizing, undone = Sizing.of(context.data), context.operation.undoes
        least, _, desired = self.sizes(context.properties)
        present = least if sizing.target is None else sizing.target
        if undone is not None and undone in sizing.before:
            asked = sizing.before[undone]
        else:
            asked = None if desired == sizing.desired else desired
        return clamp(present if asked is None else asked, *self.limits(context.properties))

    def _held(self, context: Context) -> int:
        return len(protected_members(context))

    def signal(self, context: Context, signal: Signal) -> Receipt:
        """A user's request for a size. No cooldown holds it back, but it starts one."""
        sizing, roster = Sizing.of(context.data), Roster.of(context, {})
        if sizing.target is None or context.object.role is Role.RETIRED:
            return Receipt("Stale: the scaling group no longer exists")
        named = [name for name in signal.body["remove"] if name in roster.versions]
        if kept := sorted(roster.protected.intersection(named)):
            return Receipt(f"Refused: {', '.join(kept)} may not leave, being protected")
        asked = clamp(signal.body["size"], *self.limits(context.properties))
        target = max(asked, len(roster.protected))
        dismissed = [name for name in roster.versions if name in (*sizing.dismissed, *named)]
        moves = bool(named) or target != sizing.target
        changes = {"target": target, "dismissed": dismissed}
        changes |= {"cooling": sizing.cooldown} if moves else {}
        outcome = f"Applied ({sizing.target} to {target})" if moves else f"Already at {target}"
        outcome += spared(asked, target) + (f", removing {', '.join(named)}" if named else "")
        return Receipt(outcome, [Remember(changes, rouse=True)])

    def choose(self, context: Context, data: Json, roster: Roster) -> list[str]:
        sizing = Sizing.of(data)
        dismissed = set(sizing.dismissed) - roster.protected
        staying = [name for name in roster.versions if name not in dismissed]
        roster.renew(new := self.extra_names(context, data, roster, sizing.size - len(staying)))
        crowded = len(staying) > sizing.size
        leaving = set(surplus(roster.seats(staying), sizing.size) if crowded else ())
        return [name for name in (*staying, *new) if name not in leaving]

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
        return len(roster.versions) > Sizing.of(context.data).size

    def sample(self, context: Context) -> Child | None:
        if self.intentions(context) is None and (recipe := self.recipe(context)):
            roster = Roster.of(context, recipe)
            roster.renew(["member"])
            return roster.child(["member"], self.define)
        return super().sample(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        before, after = Sizing.of(context.data).target, (self.intentions(context) or {})["target"]
        short = spared(self._asked_by_template(context), after)
        if before not in (None, after) or short:
            yield Note(f"Size set from {before} to {after}{short}")
        yield from super().update(context, changed)
        yield from self._start_cooldown(context)

    def tend(self, context: Context) -> Steps:
        """Only members who are yet to be made are visited: to scale never touches the others."""
        while True:
            roster = Roster.of(context, self.recipe(context) or {}, unread=is_whole(context))
            if self.must_inspect(context, roster):
                yield Inspect()
                roster = self.roster(context)
            made = {name for name, member in roster.members.items() if member.exists}
            made.update(roster.versions if roster.unread else ())
            kept = self.choose(context, context.data, roster)
            unmade = [name for name in kept if name not in made]
            if (yield from self.conclude(context, roster, kept, unmade)):
                break
        yield from self._start_cooldown(context)

    def _start_cooldown(self, context: Context) -> Steps:
        if seconds := Sizing.of(context.data).cooling:
            yield Remember({"cooling": 0, "cool_at": context.now + seconds})

    def adopted(self, context: Context, resource_data: Json) -> Json:
        size = len(resource_data.get("resources") or ())
        desired = self.sizes(context.properties)[2]
        settled = {"target": size, "desired": desired, "by_id": True}
        return super().adopted(context, resource_data) | settled

    def exported(self, context: Context) -> Json:
        return {}

    def reference(self, context: Context) -> Any:
        return context.object.id if _goes_by_id(context) else context.object.name

    def in_service(self, context: Context) -> list[str]:
        """From the oldest to the newest."""
        if (child := context.child) is None:
            return []
        members = child.members()
        known = (members[name] for name in child.resource_names() if name in members)
        return [member.name for member in known if member.exists and not member.failed]


def _goes_by_id(context: Context) -> bool:
    """One stored without `by_id` keeps giving its name, or its policies would be replaced."""
    is_new = "target" not in context.data and not context.object.external
    return bool(context.data.get("by_id") or context.data.get("from_heat") or is_new)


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
