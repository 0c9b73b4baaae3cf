"""Who is in a group, and which version of the members' recipe each was last given."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from stoker.model.context import Context, Member
from stoker.model.records import Json
from stoker.model.steps import Child
from stoker.plan.groups import Seat

NEVER_STARTED = Member(
    "", exists=False, started=False, busy=False, failed=False, leaving=False, missing=False
)


@dataclass
class Roster:
    recipe: Json
    version: str
    versions: dict[str, str]  # by member, from the oldest to the newest
    recipes: dict[str, Json]  # by version
    serial: int  # how many names were ever given out
    members: Mapping[str, Member]
    assumed: set[str] = field(
        default_factory=set
    )  # to be serving: their batch is done, or foreseen
    protected: frozenset[str] = frozenset()
    unread: bool = False  # `members` is left empty, as the group `is_whole`

    @classmethod
    def of(cls, context: Context, recipe: Json, *, unread: bool = False) -> "Roster":
        content = json.dumps([recipe, context.home.fingerprint], sort_keys=True, default=repr)
        version = hashlib.sha256(content.encode()).hexdigest()[:16]
        members = context.child.members() if context.child and not unread else {}
        stored = context.data.get("roster", {})
        versions = {
            name: each
            for name, each in stored.get("versions", {}).items()
            if not members.get(name, NEVER_STARTED).leaving
        }
        recipes = stored.get("recipes", {}) | {version: recipe}
        serial, protected = stored.get("serial", 0), protected_members(context)
        return cls(recipe, version, versions, recipes, serial, members, set(), protected, unread)

    def as_data(self, whole_after: str | None = None) -> Json:
        """`whole_after` is the nested stack's operation that has left every seat filled."""
        used = {key: self.recipes[key] for key in set(self.versions.values())}
        seated = {"versions": dict(self.versions), "recipes": used, "serial": self.serial}
        return {"roster": seated | {"whole_after": whole_after}}

    def seats(self, names: Iterable[str]) -> list[Seat]:
        return [self._seat(name, self.members.get(name, NEVER_STARTED)) for name in names]

    def renew(self, names: Iterable[str]) -> None:
        """Give them the present recipe, seating any that are new."""
        self.versions |= dict.fromkeys(names, self.version)

    def keep_only(self, names: Collection[str]) -> None:
        self.versions = {name: each for name, each in self.versions.items() if name in names}

    def child(self, names: Iterable[str], define: Callable[[Json, str], Json]) -> Child:
        versions = ((name, self.versions[name]) for name in names)
        resources = {name: define(self.recipes[version], name) for name, version in versions}
        return Child({"heat_template_version": "2015-04-30", "resources": resources})

    def _seat(self, name: str, member: Member) -> Seat:
        if name in self.assumed:
            return Seat(name, serving=True, protected=name in self.protected)
        return Seat(
            name,
            serving=member.exists and not (member.busy or member.failed or member.missing),
            busy=member.busy,
            outdated=self.versions.get(name) != self.version,
            failed=member.failed,
            missing=member.missing or not member.started,
            protected=name in self.protected,
        )


def is_whole(context: Context) -> bool:
    """Whether each seated member was made, and nothing has been done to any of them since."""
    whole_after, child = context.data.get("roster", {}).get("whole_after"), context.child
    last = child.stack.operation if child else None
    return last is not None and last.id == whole_after and not last.direct


def protected_members(context: Context) -> frozenset[str]:
    return context.library.protected_names(context.object.id)
