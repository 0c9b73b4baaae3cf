"""Roles that a user or a group has on projects and domains."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from stoker.cloud.api import segment
from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Api
from stoker.model.records import Json
from stoker.model.schema import List, Map, String

SCOPES = ("project", "domain")
ROLES = List(
    "Roles to grant. Those that were granted in other ways are left alone.",
    of=Map(
        of={
            "role": String("The role.", required=True, custom="keystone.role"),
            "project": String("The project that it applies to.", custom="keystone.project"),
            "domain": String("Or the domain that it applies to.", custom="keystone.domain"),
        }
    ),
    update=True,
    unordered=True,
    field="",
)


class Actor(NamedTuple):
    kind: str  # "user" or "group"
    id: str


def role_faults(properties: Json) -> Iterator[Problem]:
    roles = properties.get("roles", ())
    for at, entry in enumerate(() if roles is UNKNOWN else roles):
        given = [] if entry is UNKNOWN else [entry[scope] for scope in SCOPES if scope in entry]
        if entry is not UNKNOWN and not given:
            yield Problem("Either project or domain must be specified", Place(path=f"roles.{at}"))
        elif len(given) > 1 and is_known(given):
            yield Problem('Give "project" or "domain", not both', Place(path=f"roles.{at}"))


def grants(actor: Actor, roles: Iterable[Json]) -> set[str]:
    """Each as its path in Keystone's API."""
    return {
        "".join(
            f"/{kind}s/{segment(key)}"
            for kind, key in ((scope, entry[scope]), actor, ("role", entry["role"]))
        )
        for entry in roles
        for scope in SCOPES
        if scope in entry
    }


def roles_by_actor(api: Api, only: Actor | None = None) -> dict[Actor, list[Json]]:
    """Direct assignments, in the form of the property `roles`."""
    found: dict[Actor, list[Json]] = {}
    params = {f"{only.kind}.id": only.id} if only else {}
    for item in api.list("/role_assignments", "role_assignments", params=params):
        kind = "user" if "user" in item else "group"
        for scope in SCOPES:
            if item["scope"].keys() == {scope}:  # an inherited one has a further key
                entry = {"role": item["role"]["id"], scope: item["scope"][scope]["id"]}
                found.setdefault(Actor(kind, item[kind]["id"]), []).append(entry)
    return found


def roles_of(api: Api, actor: Actor) -> list[Json]:
    return roles_by_actor(api, actor).get(actor, [])


def missing(name: str, properties: Json, seen: Json) -> list[str]:
    """The name of a list property, if the observation lacks any of its items."""
    return [name] if any(it not in seen.get(name, ()) for it in properties.get(name, ())) else []


def relink(api: Api, present: Collection[str], wanted: set[str], former: set[str]) -> None:
    """Put the links that are missing, then delete those of ours that are no longer wanted."""
    for path in sorted(wanted.difference(present)):
        api.put(path)
    for path in sorted((former - wanted).intersection(present)):
        api.delete(path)
