"""What every simulated service shares: records, transactions, delayed steps, quotas and knobs."""

import heapq
import itertools
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from stoker.sandbox.store import Store, Table

REGION = "RegionOne"
DEFAULT_QUOTA = 100_000

log = logging.getLogger(__name__)

_Step = TypeVar("_Step", bound=Callable[..., None])
_STEPS: dict[str, Callable[..., None]] = {}


def step(function: _Step) -> _Step:
    """Registers a function for `Cloud.after`. Its name is stored, so that it outlives a restart."""
    assert function.__name__ not in _STEPS
    _STEPS[function.__name__] = function
    return function


def new_id() -> str:
    return str(uuid.uuid4())


def timestamp(seconds: float | None = None, pattern: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.strftime(pattern)


@dataclass
class Knobs:
    build_seconds: float = 0.05
    page_size: int | None = None
    failing_builds: int = 0
    hosts: int = 2


@dataclass(frozen=True)
class BootedServer:
    """What a guest would know when it starts."""

    id: str
    name: str
    project_id: str
    user_data: bytes
    metadata: Mapping[str, str]


class Cloud:
    def __init__(self) -> None:
        self.store = Store()
        self.knobs = Knobs()
        self.url = ""
        self.orchestration_url: str | None = None
        self.endpoints: dict[str, tuple[str, str]] = {}  # service type: name and path
        self.default_quotas: dict[str, int] = {}
        self.boot_listeners: list[Callable[[BootedServer], None]] = []
        self._lock = threading.RLock()
        self._due: list[tuple[float, int, str]] = []
        self._order = itertools.count()
        self._booted: list[BootedServer] = []

    def __getitem__(self, kind: str) -> Table:
        return self.store[kind]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Brings the cloud up to the present, then runs the block wholly or not at all."""
        with self._lock:
            self._run_due_steps()
            with self._atomic():
                yield

    def after(self, seconds: float, function: Callable[..., None], *arguments: Any) -> None:
        """Calls the `step` later, with this cloud and the arguments, which must suit JSON."""
        due, id = time.time() + seconds, new_id()
        self["steps"].put({"id": id, "due": due, "name": function.__name__, "with": arguments})
        heapq.heappush(self._due, (due, next(self._order), id))

    def soon(self, function: Callable[..., None], *arguments: Any) -> None:
        self.after(self.knobs.build_seconds, function, *arguments)

    def resume_steps(self) -> None:
        self._due = sorted((each["due"], next(self._order), each["id"]) for each in self["steps"])

    def announce_boot(self, server: BootedServer) -> None:
        self._booted.append(server)

    def tick(self) -> None:
        """Runs what is due, and tells the listeners of it once it is stored."""
        with self.transaction():
            booted, self._booted = self._booted, []
        for server, listener in itertools.product(booted, self.boot_listeners):
            try:
                listener(server)
            except Exception:
                log.exception("A listener failed on the boot of server %s", server.id)

    def quota(self, project_id: str, name: str) -> int:
        limits = self["quotas"].get(project_id) or {}
        return int(limits.get(name, self.default_quotas[name]))

    def exceeds_quota(self, project_id: str, name: str, wanted: int) -> bool:
        return 0 <= self.quota(project_id, name) < wanted

    def set_quota(self, project_id: str, limits: Mapping[str, int]) -> None:
        if unknown := limits.keys() - self.default_quotas.keys():
            known = ", ".join(self.default_quotas)
            raise ValueError(f"No quota named {', '.join(sorted(unknown))}; there are: {known}")
        self["quotas"].put({**(self["quotas"].get(project_id) or {"id": project_id}), **limits})

    @contextmanager
    def _atomic(self) -> Iterator[None]:
        try:
            yield
            self.store.commit()
        except BaseException:
            self.store.rollback()
            raise

    def _run_due_steps(self) -> None:
        now = time.time()
        while self._due and self._due[0][0] <= now:
            # A step is missing if the transaction that asked for it was rolled back.
            if pending := self["steps"].get(heapq.heappop(self._due)[2]):
                try:
                    with self._atomic():
                        self["steps"].delete(pending["id"])
                        _STEPS[pending["name"]](self, *pending["with"])
                except Exception:
                    log.exception("The delayed step %s failed", pending["name"])


@step
def forget(cloud: Cloud, kind: str, id: str) -> None:
    cloud[kind].delete(id)
