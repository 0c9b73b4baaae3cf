"""What a scaling group keeps in its data about its size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

from stoker.model.records import Json


@dataclass(frozen=True, kw_only=True)
class Sizing:
    """Each field is a key of the data."""

    target: int | None = None  # the size that it is heading for; none before its first update
    bounds: Sequence[int] = (0, 0)  # the least and the most that alarms can ask for
    desired: int | None = None  # what the template last asked for
    # By the cause of the last update: the size that it moved away from, if it moved it.
    before: dict[str, int | None] = field(default_factory=dict)
    dismissed: Sequence[str] = ()  # members that a user has told to leave
    cooldown: float = 0  # the group's own, in seconds
    cooling: float = 0  # the cooldown that will start when the present resize ends
    cool_at: float = 0  # when the last one is over

    @classmethod
    def of(cls, data: Json) -> "Sizing":
        return cls(**{each.name: data[each.name] for each in fields(cls) if each.name in data})

    @property
    def size(self) -> int:
        return self.target or 0


def spared(asked: int, protected: int) -> str:
    """To add to an outcome, if protected members keep a group above the size that was asked."""
    who = "1 member is" if protected == 1 else f"{protected} members are"
    return f", not {asked}: {who} protected" if protected > asked else ""
