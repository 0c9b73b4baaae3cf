"""The fixed set of users, projects and roles."""

import uuid
from collections.abc import Iterable
from typing import NamedTuple

from stoker.sandbox.cloud import Cloud
from stoker.sandbox.web import Caller


class Account(NamedTuple):
    user: str
    project: str
    roles: tuple[str, ...]


PASSWORD = "secret"
DOMAIN = {"id": "default", "name": "Default"}
ACCOUNTS = {
    "sandbox": Account("demo", "demo", ("member",)),
    "sandbox-admin": Account("admin", "admin", ("admin",)),
    "sandbox-alt": Account("alt", "alt", ("member",)),
    "sandbox-colleague": Account("colleague", "demo", ("member",)),
    "sandbox-service": Account("orchestrator", "service", ("admin", "service")),
}
_IMPLIED = {
    "reader": (),
    "member": ("reader",),
    "manager": ("member", "reader"),
    "admin": ("manager", "member", "reader"),
    "service": (),
}


def with_implied(roles: Iterable[str]) -> list[str]:
    return sorted({each for role in roles for each in (role, *_IMPLIED[role])})


def caller_in(cloud: Cloud, project: str, *roles: str) -> Caller:
    """The user of the project with this name or id."""
    found = cloud["projects"].first("name", project) or cloud["projects"].get(project)
    user = found and cloud["users"].first("project_id", found["id"])
    if not user:
        raise ValueError(f"The sandbox has no project named {project}")
    return Caller(user["id"], user["project_id"], frozenset(with_implied([*user["roles"], *roles])))


def seed(cloud: Cloud) -> None:
    cloud["domains"].put(dict(DOMAIN))
    for role in _IMPLIED:
        cloud["roles"].put({"id": uuid.uuid4().hex, "name": role})
    for account in ACCOUNTS.values():
        project = cloud["projects"].first("name", account.project)
        project = project or cloud["projects"].put(
            {"id": uuid.uuid4().hex, "name": account.project}
        )
        user = {"id": uuid.uuid4().hex, "name": account.user, "project_id": project["id"]}
        cloud["users"].put({**user, "roles": with_implied(account.roles)})
