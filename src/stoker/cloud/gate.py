"""Bounds the calls that this process has under way to one service, for all projects together."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TypeVar
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from stoker.cloud.errors import Busy

T = TypeVar("T")

CALLS_PER_SERVICE = 12  # well under the engine's threads, so that two slow services leave some
LONGEST_HOLD = 60.0  # seconds, whatever Retry-After says
FIRST_BACKOFF, LONGEST_BACKOFF = 0.01, 1.0  # where a refusal names no time
BRIEF_WAIT, LONG_WAIT = 1.0, 20.0  # for a turn: of a call that can come back later, and of others
LINE_WHEN_SLOW = 3  # enough to keep a slow service fed
SLOW_SECONDS = 5.0  # how long a service counts as slow after a call has waited in vain

_can_come_back: ContextVar[bool] = ContextVar("can_come_back", default=False)
_gates: WeakValueDictionary[tuple[str, str], "Gate"] = WeakValueDictionary()
_finding = threading.Lock()


def without_lingering(work: Callable[[], T]) -> T:
    """For work that is retried on Busy: rather than wait long for a turn, it frees its thread."""
    token = _can_come_back.set(True)
    try:
        return work()
    finally:
        _can_come_back.reset(token)


def gate_of(title: str, endpoint: str) -> "Gate":
    """The path is left out, as it can hold a project's id."""
    with _finding:
        return _gates.setdefault((title, urlsplit(endpoint).netloc), Gate(title))


def seconds_to_wait(retry_after: str | None) -> float | None:
    """Of a Retry-After header, which gives seconds or a date."""
    if (text := (retry_after or "").strip()).isascii() and text.replace(".", "", 1).isdecimal():
        return min(float(text), LONGEST_HOLD)
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
        return min(max(seconds, 0), LONGEST_HOLD)
    return None


class Gate:
    def __init__(self, title: str) -> None:
        self._title = title
        self._changed = threading.Condition()
        self._line: deque[object] = deque()
        self._under_way = self._refusals = 0
        self._held_until = self._slow_until = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """First come, first served. Raises Busy if the turn is too long in coming."""
        with self._changed:
            self._line.append(place := object())
            try:
                self._await_turn(place)
                self._under_way += 1
            finally:
                self._line.remove(place)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._under_way -= 1
                self._changed.notify_all()

    def hold_off(self, seconds: float | None) -> None:
        """The service is overloaded. With no time named, each refusal doubles the pause."""
        with self._changed:
            now = time.monotonic()
            if seconds is None:
                self._refusals += now >= self._held_until  # calls sent together count as one
                seconds = min(FIRST_BACKOFF * 2 ** min(self._refusals - 1, 16), LONGEST_BACKOFF)
            self._held_until = max(self._held_until, now + seconds)

    def note_answer(self) -> None:
        self._refusals = 0

    def _await_turn(self, place: object) -> None:
        hurried = _can_come_back.get()
        deadline = time.monotonic() + (BRIEF_WAIT if hurried else LONG_WAIT)
        while True:
            now = time.monotonic()
            ahead, held = self._line.index(place), self._held_until - now
            # Those who would get in together do not count as waiting.
            waiting_ahead = ahead + self._under_way - CALLS_PER_SERVICE
            if held <= 0 and waiting_ahead < 0:
                return
            if self._held_until > deadline or (hurried and held > 0 and ahead >= LINE_WHEN_SLOW):
                raise Busy(f"{self._title} has asked for a pause", retry_after=held)
            if now >= deadline:
                self._slow_until = now + SLOW_SECONDS
            crowded = hurried and now < self._slow_until and waiting_ahead >= LINE_WHEN_SLOW
            if crowded or now >= deadline:
                pause = random.uniform(0, BRIEF_WAIT)  # so that they do not all come back at once
                raise Busy(f"{self._title} is slow, and has its fill of calls", retry_after=pause)
            self._changed.wait(held if held > 0 else deadline - now)
