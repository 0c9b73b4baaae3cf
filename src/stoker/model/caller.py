"""Who is asking."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Caller:
    project_id: str
    user_id: str = ""
    user_name: str = ""
    roles: frozenset[str] = frozenset()
    reaches_all_projects: bool = False  # an administrator of a service that has many
    login: Any = field(default=None, repr=False)  # whatever the tenancy needs to act as the caller

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles
