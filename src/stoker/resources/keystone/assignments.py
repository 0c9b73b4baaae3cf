"""Roles for a user or a group that exists already."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from stoker.cloud.api import segment
from stoker.hot.problems import Problem
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import String
from stoker.model.steps import Steps, nothing
from stoker.resources.keystone.base import WORTH_A_LISTING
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
from stoker.resources.nova.settings import Setting


class RoleAssignment(Setting):
    service = "identity"
    admin_only = True
    actor_kind: str

    def check(self, properties: Json) -> Iterable[str | Problem]:
        return role_faults(properties)

    def normalize(self, properties: Json) -> Json:
        return {"roles": []} | properties

    def wants(self, properties: Json) -> Collection[str]:
        """Keystone does not count who granted a role, so one that moves must not be revoked."""
        return self._grants(properties) if is_known(properties) else ()

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return missing("roles", recorded.properties, recorded.seen)

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        if self.actor_kind not in recorded.properties:
            return {"roles": []}
        api, actor = cloud.api(self.service), self._actor(recorded.properties)
        roles = roles_of(api, actor)
        return (
            {"roles": roles} if roles or api.read(f"/{actor.kind}s/{segment(actor.id)}") else None
        )

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        if len(recorded) < WORTH_A_LISTING:
            return {}
        everyone = roles_by_actor(cloud.api(self.service))
        return {
            str(item.physical_id): {"roles": roles}
            for item in recorded
            if self.actor_kind in item.properties and not item.data.get("deleted")
            if (roles := everyone.get(self._actor(item.properties)))
        }

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        self._apply(context, self._grants(context.properties))
        yield from ()

    def delete(self, context: Context) -> Steps:
        self._apply(context, set())
        yield self.let_go()

    def release(self, context: Context, holding: str) -> Steps:
        return nothing()

    def regain(self, context: Context, holding: str) -> Steps:
        context.cloud.api(self.service).put(holding)
        yield from ()

    def reference(self, context: Context) -> str:
        return context.object.resource

    def _apply(self, context: Context, wanted: set[str]) -> None:
        api, recorded = context.cloud.api(self.service), context.object
        versions = (context.properties, recorded.properties, *recorded.attempts)
        actors = {self._actor(version) for version in versions if self.actor_kind in version}
        present = {path for actor in actors for path in grants(actor, roles_of(api, actor))}
        relink(api, present, wanted, set(self.holds(recorded)) - recorded.released)

    def _actor(self, properties: Json) -> Actor:
        return Actor(self.actor_kind, properties[self.actor_kind])

    def _grants(self, properties: Json) -> set[str]:
        roles = properties.get("roles")
        return grants(self._actor(properties), roles) if roles else set()


class UserRoleAssignment(RoleAssignment):
    """Grants roles to a user."""

    name = "OS::Keystone::UserRoleAssignment"
    actor_kind = "user"
    properties = {
        "user": String("The user.", required=True, update=True, custom="keystone.user"),
        "roles": ROLES,
    }


class GroupRoleAssignment(RoleAssignment):
    """Grants roles to a group."""

    name = "OS::Keystone::GroupRoleAssignment"
    actor_kind = "group"
    properties = {
        "group": String("The group.", required=True, update=True, custom="keystone.group"),
        "roles": ROLES,
    }
