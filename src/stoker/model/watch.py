"""What is known of a stack's drift, and whether it heals itself."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Watch:
    id: str  # the stack's
    root_id: str
    project_id: str
    due_at: float | None = None  # of the next round of healing; none if it does not heal itself
