"""Users and groups."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.hot.problems import Problem
from stoker.model.context import Api, Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, List, String
from stoker.model.steps import Steps
from stoker.resources.keystone.base import DESCRIPTION, DOMAIN, ENABLED, NAME, KeystoneType
from stoker.resources.keystone.grants import (
    ROLES,
    Actor,
    grants,
    missing,
    relink,
    role_faults,
    roles_by_actor,
    roles_of,
)


class ActorType(KeystoneType):
    """It has links, which Keystone keeps apart. They are observed if the template gives any."""

    links: Sequence[str] = ("roles",)

    def check(self, properties: Json) -> Iterable[str | Problem]:
        return role_faults(properties)

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return [
            it for name in self.links for it in missing(name, recorded.properties, recorded.seen)
        ]

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        if (seen := super().observe(cloud, recorded)) is None:
            return None
        api, actor = cloud.api(self.service), Actor(self.key, seen["id"])
        given = [name for name in self.links if name in recorded.properties]
        return seen | {name: _linked(api, actor, name) for name in given}

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        if not (listed := super().observe_many(cloud, recorded)):
            return {}
        api = cloud.api(self.service)
        roles = roles_by_actor(api) if any("roles" in it.properties for it in recorded) else {}
        groups = {group for item in recorded for group in item.properties.get("groups", ())}
        members = {group: _members(api, group) for group in sorted(groups)}
        found = {}
        for item in recorded:
            if (key := str(item.physical_id)) in listed:
                links: Json = {
                    "roles": roles.get(Actor(self.key, key), []),
                    "groups": [group for group in members if key in members[group]],
                }
                found[key] = listed[key] | {it: links[it] for it in links if it in item.properties}
        return found

    def settle(self, context: Context) -> Steps:
        self._relink(context, context.properties.keys())
        yield from ()

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from super().update(context, changed)
        self._relink(context, changed)

    def _relink(self, context: Context, changed: Collection[str]) -> None:
        api, actor, recorded = self.api(context), Actor(self.key, context.id), context.object
        for name in (name for name in self.links if name in changed):
            paths = grants if name == "roles" else _memberships
            former = [
                it for old in (recorded.properties, *recorded.attempts) for it in old.get(name, ())
            ]
            wanted = paths(actor, context.properties.get(name, ()))
            relink(api, paths(actor, _linked(api, actor, name)), wanted, paths(actor, former))


def _linked(api: Api, actor: Actor, name: str) -> list[Any]:
    if name == "roles":
        return roles_of(api, actor)
    return [group["id"] for group in api.list(f"/users/{segment(actor.id)}/groups", "groups")]


def _memberships(user: Actor, groups: Iterable[Any]) -> set[str]:
    return {f"/groups/{segment(group)}/users/{segment(user.id)}" for group in groups}


def _members(api: Api, group: str) -> set[str]:
    try:
        return {user["id"] for user in api.list(f"/groups/{segment(group)}/users", "users")}
    except Absent:
        return set()


class Group(ActorType):
    """A set of users who share roles."""

    name = "OS::Keystone::Group"
    key = "group"
    name_limit = 64
    properties = {
        "name": NAME,
        "domain": DOMAIN,
        "description": replace(DESCRIPTION, default=""),
        "roles": ROLES,
    }


class User(ActorType):
    """Someone, or something, that can log in."""

    name = "OS::Keystone::User"
    key = "user"
    links = ("groups", "roles")
    resets = {"password": ...}
    properties = {
        **Group.properties,
        "enabled": ENABLED,
        "email": String("Its email address.", update=True),
        "password": String("Omitting it later leaves it as it is.", update=True, secret=True),
        "default_project": String(
            "The project that a login is for, if it names none.",
            update=True,
            custom="keystone.project",
            field="default_project_id",
        ),
        "groups": List(
            "Groups to join. Those that it joined in other ways are left alone.",
            of=String(custom="keystone.group"),
            update=True,
            unordered=True,
            field="",
        ),
    }
    attributes = {
        "name": Attribute("string", "Its name."),
        "default_project_id": Attribute(
            "string", "The id of its default project.", follows=["default_project"]
        ),
        "domain_id": Attribute("string", "The id of its domain."),
        "enabled": Attribute("boolean", "Whether it can log in."),
        "password_expires_at": Attribute(
            "string", "When its password expires, if ever.", follows=["password"]
        ),
    }
