"""Who is asking."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Caller:
    project_id: str
    user_id: str = ""
    user_name: str = ""
    roles: frozenset[str] = frozenset()
    reaches_all_projects: bool = False  # an administrator of a service that has many
    in_admin_project: bool = True  # as Keystone says of every project, unless it names one
    type_policy: Callable[[str, bool], bool] | None = None  # the operator's answer to `may_use`
    login: Any = field(default=None, repr=False)  # whatever the tenancy needs to act as the caller

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles

    def may_use(self, type_name: str, admin_only: bool) -> bool:
        if self.type_policy is not None:
            return self.type_policy(type_name, admin_only)
        return self.is_admin or not admin_only
