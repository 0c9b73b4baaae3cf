"""Counts the calls that this process has made to clouds, for its metrics."""

import threading
from typing import NamedTuple

NO_ANSWER = 0  # stands for the status of a call that got none


class Tally(NamedTuple):
    calls: int = 0
    seconds: float = 0


_tallies: dict[tuple[str, int], Tally] = {}
_counting = threading.Lock()


def count(service: str, status: int, seconds: float) -> None:
    with _counting:
        before = _tallies.get((service, status), Tally())
        _tallies[service, status] = Tally(before.calls + 1, before.seconds + seconds)


def tallies() -> dict[tuple[str, int], Tally]:
    """Since the process began, by the service's name in lower case and the HTTP status."""
    with _counting:
        return dict(_tallies)
