"""What must not be replaced or deleted."""

from dataclasses import dataclass, field

from stoker.model.records import new_id


@dataclass(frozen=True, slots=True, kw_only=True)
class Protection:
    id: str = field(default_factory=new_id)
    root_id: str
    stack_id: str
    resource: str | None = None  # none for the whole stack
    author: str = ""
    created_at: float
