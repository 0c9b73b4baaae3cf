"""Counts how often something happens, to refuse a flood but never a burst."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable

MINUTE = 60


class Rates:
    """A token bucket for each key, which holds a minute's worth. Thread-safe."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()  # left, and when
        self._lock = threading.Lock()

    def admits(self, key: Hashable) -> bool:
        with self._lock:
            now, buckets = time.monotonic(), self._buckets
            while buckets and now - next(iter(buckets.values()))[1] > MINUTE:
                buckets.popitem(last=False)  # it is full again
            left, then = buckets.pop(key, (self._per_minute, now))
            left = min(left + (now - then) * self._per_minute / MINUTE, self._per_minute)
            buckets[key] = left - 1 if left >= 1 else left, now
            return left >= 1
