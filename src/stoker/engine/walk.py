"""Visits a graph: each finished node readies its dependents at once."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from stoker.engine.workspace import Mandate
from stoker.model.steps import Failure
from stoker.plan.order import Graph, reverse

STARTS_PER_TURN = 5  # so that a wide stack lets the other stacks' work in


class Walker:
    def __init__(self, mandate: Mandate) -> None:
        self._mandate = mandate
        self._news = asyncio.Event()
        self.tasks: set[asyncio.Task[None]] = set()

    def halt(self, failure: Failure) -> None:
        """Start nothing more. The first failure is the one that is reported."""
        self._mandate.failure = self._mandate.failure or failure
        self._news.set()

    async def walk(self, graph: Graph, visit: Callable[[str], Awaitable[None]]) -> None:
        """Raises the first Failure at once, and leaves what was started in `tasks`."""
        dependents = reverse(graph)
        unmet = {node: len(before) for node, before in graph.items()}
        ready = deque(node for node, count in unmet.items() if not count)

        async def run(node: str) -> None:
            try:
                await visit(node)
            except Failure as failure:
                self.halt(failure)
                return
            for other in dependents[node]:
                unmet[other] -= 1
                if not unmet[other]:
                    ready.append(other)

        while self._mandate.failure is None and (ready or self.tasks):
            for _ in range(min(len(ready), STARTS_PER_TURN)):
                self.tasks.add(task := asyncio.create_task(run(ready.popleft())))
                task.add_done_callback(self._ended)
            await (asyncio.sleep(0) if ready else self._news.wait())
            self._news.clear()
        if self._mandate.failure is not None:
            raise self._mandate.failure

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.halt(Failure(str(error), type(error).__name__))
        self._news.set()
