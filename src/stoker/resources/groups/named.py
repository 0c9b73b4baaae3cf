"""Groups whose template decides their members' names."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice
from typing import Any

from stoker.hot.constraints import Length, Range
from stoker.hot.scope import select
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context, StackFacts
from stoker.model.records import Json
from stoker.model.schema import Attribute, Boolean, Integer, List, Map, String
from stoker.model.steps import Child, Failure
from stoker.plan.groups import Rolling
from stoker.resources.groups.base import BATCHES, ROLLING, Group, rolling_policy
from stoker.resources.groups.roster import Roster
from stoker.resources.heat.provider import MEMBER_PREFIX, member_value, split_member_path

REFERENCES = Attribute("list", "What get_resource gives for each member.")
BY_NAME = Attribute("map", "By member: the attribute that the path goes on to name.")
MOST_MEMBERS = 100_000


class NamedGroup(Group):
    """Any attribute that it does not declare is asked of each member."""

    def rolling(self, context: Context) -> Rolling | None:
        return rolling_policy(context.object.update_policy.get("rolling_update"))

    def batch_create(self, context: Context) -> Rolling | None:
        return rolling_policy(context.object.update_policy.get("batch_create"))

    def has_attribute(self, name: str) -> bool:
        return True

    def member_attribute(self, name: str, path: Sequence[Any]) -> Any:
        if name == "attributes":
            return path[0] if path else None
        own = name in self.attributes or name == "show" or name.startswith(MEMBER_PREFIX)
        return None if own else name

    def attribute_names(self, context: Context) -> Iterable[str]:
        return [name for name in self.attributes if name != "attributes"]

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if (child := context.child) is None:
            return None
        if name.startswith(MEMBER_PREFIX):
            return member_value(child, *split_member_path(name, path))
        members = child.resource_names()
        match name:
            case "refs":
                return select([child.reference(member) for member in members], path)
            case "refs_map" if name in self.attributes:
                return select({member: child.reference(member) for member in members}, path)
            case "attributes" if not path:
                raise Failure("The Referenced Attribute is incorrect: name the members' attribute.")
            case "attributes":
                return {member: child.attribute(member, path[0], path[1:]) for member in members}
        return [child.attribute(member, name, path) for member in members]


class ResourceGroup(NamedGroup):
    """A fixed number of alike resources, named 0, 1, 2 and so on."""

    name = "OS::Heat::ResourceGroup"
    properties = {
        "count": Integer("How many.", default=1, update=True, constraints=[Range(0)]),
        "index_var": String(
            "Text in the members' properties that is replaced by each one's name.",
            default="%index%",
            constraints=[Length(3)],
        ),
        "resource_def": Map(
            "What each member is.",
            required=True,
            update=True,
            of={
                "type": String(required=True),
                "properties": Map(),
                "metadata": Map(),
            },
        ),
        "removal_policies": List(
            "Members to remove, whose names are then skipped.",
            default=[],
            update=True,
            of=Map(of={"resource_list": List("Their names or references.", default=[])}),
        ),
        "removal_policies_mode": String(
            "Whether these removals add to the earlier ones, or stand in their place.",
            default="append",
            update=True,
            choices=("append", "update"),
        ),
    }
    attributes = {
        "refs": REFERENCES,
        "refs_map": Attribute("map", "The same, by member."),
        "attributes": BY_NAME,
        "removed_rsrc_list": Attribute("list", "The names that are skipped."),
    }
    update_policy = {"rolling_update": Map(of=ROLLING), "batch_create": Map(of=BATCHES)}

    def check(self, properties: Json) -> Iterable[str]:
        if is_known(properties["count"]) and properties["count"] > MOST_MEMBERS:
            yield f"A group can have at most {MOST_MEMBERS} members"

    def recipe(self, context: Context) -> Json | None:
        definition, variable = context.properties["resource_def"], context.properties["index_var"]
        if UNKNOWN in (definition, variable) or definition["type"] is UNKNOWN:
            return None
        given = definition.get("properties", {})
        if given is UNKNOWN:
            return None
        properties = {key: value for key, value in given.items() if value is not None}
        return {"definition": definition | {"properties": properties}, "variable": variable}

    def define(self, recipe: Json, name: str) -> Json:
        definition: Json = recipe["definition"]
        return definition | {
            "properties": _indexed(definition["properties"], recipe["variable"], name)
        }

    def intentions(self, context: Context) -> Json | None:
        properties = context.properties
        if not is_known([properties["count"], properties["removal_policies"]]):
            return None
        earlier = set(context.data.get("removed", ()))
        removed = set() if properties["removal_policies_mode"] == "update" else set(earlier)
        for policy in properties["removal_policies"]:
            for entry in map(str, policy["resource_list"]):
                child = context.child
                removed.update([entry] if entry in earlier or not child else _called(child, entry))
        return {"removed": sorted(removed)}

    def choose(self, context: Context, data: Json, roster: Roster) -> list[str]:
        return list(islice(_free_names(data), context.properties["count"]))

    def extra_names(self, context: Context, data: Json, roster: Roster, count: int) -> list[str]:
        serving = {seat.name for seat in roster.seats(roster.versions) if seat.serving}
        return list(islice((name for name in _free_names(data) if name not in serving), count))

    def sample(self, context: Context) -> Child | None:
        if context.properties["count"] is UNKNOWN and (recipe := self.recipe(context)):
            roster = Roster.of(context, recipe)
            roster.renew(["0"])
            return roster.child(["0"], self.define)
        return super().sample(context)

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if name == "removed_rsrc_list":
            return (self.intentions(context) or {}).get("removed", UNKNOWN)
        return super().attribute(context, name, path)


def _free_names(data: Json) -> Iterator[str]:
    removed = set(data["removed"])
    return (name for name in map(str, count()) if name not in removed)


def _called(child: StackFacts, entry: str) -> list[str]:
    """The member that has this name, or this reference."""
    members = child.members()
    return [entry] if entry in members else [n for n in members if child.reference(n) == entry]


def _indexed(value: Any, variable: str, name: str) -> Any:
    if isinstance(value, dict):
        return {key: _indexed(item, variable, name) for key, item in value.items()}
    if isinstance(value, list):
        return [_indexed(item, variable, name) for item in value]
    return value.replace(variable, name) if isinstance(value, str) else value


class ResourceChain(NamedGroup):
    """Resources of several types with the same properties, made one after another."""

    name = "OS::Heat::ResourceChain"
    properties = {
        "resources": List("The members' types, in order.", required=True, update=True),
        "concurrent": Boolean("Make them all at once.", default=False),
        "resource_properties": Map("The properties that each is given."),
    }
    attributes = {"refs": REFERENCES, "attributes": BY_NAME}

    def recipe(self, context: Context) -> Json | None:
        properties = context.properties
        known = is_known(properties["resources"]) and UNKNOWN not in properties.values()
        return properties if known else None

    def choose(self, context: Context, data: Json, roster: Roster) -> list[str]:
        return [str(index) for index in range(len(context.properties["resources"]))]

    def define(self, recipe: Json, name: str) -> Json:
        index = int(name)
        return {
            "type": recipe["resources"][index],
            "properties": recipe.get("resource_properties", {}),
            "depends_on": [str(index - 1)] if index and not recipe["concurrent"] else [],
        }
