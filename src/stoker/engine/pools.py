"""The threads that all trees share, in turn."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

CALLS_IN_ALL = 32
STORE_THREADS = 6


class Owner(NamedTuple):
    project_id: str = ""
    root_id: str = ""


class FairPool(ThreadPoolExecutor):
    """A free thread goes to the next project in turn, and within that to the next tree.

    So one call waits behind a call of each other project, and not behind all that they have queued.
    """

    def __init__(self, threads: int, name: str) -> None:
        super().__init__(threads, name)
        self._queues: dict[str, dict[str, deque[tuple[Future[Any], Callable[[], Any]]]]] = {}
        self._turning = threading.Lock()

    def submit_for(self, owner: Owner, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        with self._turning:
            trees = self._queues.setdefault(owner.project_id, {})
            queue = trees.setdefault(owner.root_id, deque())
            queue.append((future, partial(copy_context().run, work)))
        self.submit(self._run_next)
        return future

    def _run_next(self) -> None:
        with self._turning:
            project_id = next(iter(self._queues))
            trees = self._queues.pop(project_id)
            root_id = next(iter(trees))
            queue = trees.pop(root_id)
            future, work = queue.popleft()
            if queue:  # to the back of each line
                trees[root_id] = queue
            if trees:
                self._queues[project_id] = trees
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)


class Pools:
    def __init__(self) -> None:
        self.cloud = FairPool(CALLS_IN_ALL, "cloud")
        self.templates = FairPool(CALLS_IN_ALL, "template")
        self.store = FairPool(STORE_THREADS, "store")

    def close(self) -> None:
        for pool in (self.cloud, self.templates, self.store):
            pool.shutdown(cancel_futures=True)
