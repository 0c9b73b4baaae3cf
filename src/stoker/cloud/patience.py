"""How long to keep trying, and how often to look."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from stoker.cloud.errors import Busy, Unavailable
from stoker.cloud.gate import LONGEST_HOLD

T = TypeVar("T")


@dataclass(frozen=True)
class Patience:
    first_pause: float = 0.125  # seconds
    longest_pause: float = 8
    retries: int = 8  # about half a minute in all
    longest_poll: float = 2
    busy_seconds: float = 600  # how long an object may be busy with someone else's change

    @property
    def landing_seconds(self) -> float:
        """How long a slow create that got no answer may take to show in the cloud."""
        return 2 * self.longest_pause

    def pauses(self) -> Iterator[float]:
        for attempt in range(self.retries):
            yield min(self.first_pause * 2**attempt, self.longest_pause)

    def until_next_poll(self, waited: float, now: float) -> float:
        """About a quarter of the time waited so far, on a beat that all who wait can share.

        After 3 s the period is 0.5 s, so at time 10.2 the next look is in 0.3 s.
        """
        doublings = math.floor(math.log2(max(waited / 4 / self.first_pause, 1)))
        period: float = min(self.first_pause * 2**doublings, self.longest_poll)
        return period - now % period

    def read(self, call: Callable[[], T], retries: int = 4) -> T:
        """Make a read, on this thread, through passing errors."""
        deadline = time.monotonic() + LONGEST_HOLD
        for _, pause in zip(range(retries), self.pauses(), strict=False):
            try:
                return call()
            except (Unavailable, Busy) as error:
                if time.monotonic() + (error.retry_after or 0) > deadline + self.longest_pause:
                    raise
                time.sleep(max(pause, error.retry_after or 0))
        return call()
