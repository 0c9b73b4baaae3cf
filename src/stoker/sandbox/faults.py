"""Injected faults, and the record of one call."""

import random
import re
import threading
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, Literal, get_args

FaultKind = Literal["error", "lost_reply", "lag", "hold", "expired_token"]


@dataclass(frozen=True)
class Call:
    service: str
    method: str
    path: str
    status: int
    """The service's own answer, even if a fault then lost it."""
    body: Any
    """The request's."""
    ids: tuple[str, ...] = ()
    query: str = ""
    fault: FaultKind | None = None

    @property
    def is_write(self) -> bool:
        hands_out_access = self.path.endswith(("/auth/tokens", "/remote-consoles"))
        return self.method not in ("GET", "HEAD") and not hands_out_access


@dataclass(eq=False)
class Fault:
    """Strikes requests with this method whose path, such as /network/v2.0/ports, has a match."""

    method: str | None = None
    path: str = ""
    kind: FaultKind = "error"
    status: int = 503
    times: int | None = 1
    skip: int = 0
    probability: float = 1.0
    seed: int = 0
    seconds: float = 1.0
    drop: bool = False
    """A lost reply closes the connection, in place of answering 504."""
    retry_after: str | None = None
    """The Retry-After header of an error: seconds, or an HTTP date."""

    hits: int = field(default=0, init=False)
    reached: threading.Event = field(default_factory=threading.Event, init=False, repr=False)
    released: threading.Event = field(default_factory=threading.Event, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.kind not in get_args(FaultKind):
            raise ValueError(f"A fault's kind is one of {', '.join(get_args(FaultKind))}")
        if HTTPStatus(self.status) < 400:
            raise ValueError("A fault's status is 400 or more")
        if min(self.times or 0, self.skip, self.seconds) < 0 or not 0 <= self.probability <= 1:
            raise ValueError("A fault takes no negative number, and a probability up to 1")
        if self.retry_after is not None and not re.fullmatch(r"[ -~]*", str(self.retry_after)):
            raise ValueError("A fault's retry_after is one line of ASCII")
        self._pattern = re.compile(self.path)
        self._method = self.method and self.method.upper()
        self._random = random.Random(self.seed)
        self._matches = 0

    def release(self) -> None:
        self.released.set()

    def strikes(self, method: str, path: str) -> bool:
        if self.hits == self.times or self._method not in (None, method):
            return False
        if not self._pattern.search(path):
            return False
        self._matches += 1
        if self._matches <= self.skip or self._random.random() >= self.probability:
            return False
        self.hits += 1
        return True


def assortment(share: float, seed: int, lag: float, retry_after: str) -> list[Fault]:
    """Faults of every passing kind, which together strike that share of all requests."""
    if not 0 <= share <= 1:
        raise ValueError("The share is from 0 to 1")
    kinds: list[dict[str, Any]] = [
        {"kind": "lag", "seconds": lag},
        {"kind": "lost_reply"},
        {"kind": "lost_reply", "drop": True},
        {"kind": "expired_token"},
        {"status": 500},
        {"status": 502},
        {"status": 503, "retry_after": retry_after},
        {"status": 429, "retry_after": retry_after},
    ]
    each, seeds = share / len(kinds), random.Random(seed)
    # A fault is asked only about the requests that those before it have let through.
    return [
        Fault(
            **given,
            times=None,
            probability=min(each / (1 - at * each), 1),
            seed=seeds.getrandbits(32),
        )
        for at, given in enumerate(kinds)
    ]
