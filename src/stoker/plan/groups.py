"""The arithmetic of groups: sizes, who leaves, and who is updated next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum


class Adjustment(Enum):
    CHANGE = "change"
    EXACT = "exact"
    PERCENT = "percent"


@dataclass(frozen=True)
class Seat:
    """One place in a group. Lists of them run from the oldest to the newest."""

    name: str
    serving: bool = False  # it exists, and is healthy
    outdated: bool = False
    busy: bool = False  # a batch was interrupted while it was being changed
    failed: bool = False
    missing: bool = False  # it has vanished, or was never started
    protected: bool = False


@dataclass(frozen=True)
class Rolling:
    batch_size: int
    min_in_service: int = 0
    pause: float = 0  # seconds between batches


@dataclass(frozen=True)
class Batch:
    names: Sequence[str] = ()
    surge: int = 0  # extra members to add first, so that enough stay in service


def clamp(size: int, least: int, most: int) -> int:
    return max(least, min(size, most))


def adjusted(size: int, how: Adjustment, amount: float, min_step: int | None = None) -> int:
    """The size that an alarm asks for, before the group's bounds.

    A percentage rounds towards zero, but moves by at least one: 25% of 10 is 2, and of 2 is 1.
    """
    if how is Adjustment.EXACT:
        return int(amount)
    if how is Adjustment.CHANGE:
        return size + int(amount)
    exact = size * amount / 100
    step = max(math.trunc(abs(exact)), 1 if exact else 0, min_step or 0)
    return size + (step if amount > 0 else -step if amount < 0 else 0)


def surplus(seats: Sequence[Seat], target: int) -> list[str]:
    """Who leaves: the missing, then the failed, then the outdated, then the oldest.

    The protected never do, even if too many then stay.
    """
    free = (seat for seat in seats if not seat.protected)
    ranked = sorted(free, key=lambda seat: (not seat.missing, not seat.failed, not seat.outdated))
    return [seat.name for seat in ranked[: max(len(seats) - target, 0)]]


def next_batch(kept: Sequence[Seat], spare: Sequence[Seat], policy: Rolling) -> Batch | None:
    """The next step of a rolling update, from what exists now; None if it is over.

    Those out of service go first, as that costs nothing. With 10 outdated members, batches of 4
    and 8 to stay in service, taking 4 out would leave 6: so the first step is a surge of 2.
    """
    if idle := sorted((seat for seat in kept if not seat.serving), key=lambda seat: not seat.busy):
        size = max(policy.batch_size, sum(seat.busy for seat in idle))
        return Batch([seat.name for seat in idle[:size]])
    if not (names := [seat.name for seat in kept if seat.outdated][: policy.batch_size]):
        return None
    staying = sum(seat.serving for seat in (*kept, *spare)) - len(names)
    shortfall = min(policy.min_in_service, len(kept)) - staying
    return Batch(surge=shortfall) if shortfall > 0 else Batch(names)
