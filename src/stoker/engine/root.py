"""The loop of one root stack. A wake-up says only which root: the store says what to do."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any

from stoker.engine.calls import Calls, finish, stop
from stoker.engine.inbox import deliver
from stoker.engine.journal import Journal, JournalBroken, Lease
from stoker.engine.pools import Owner, Pools
from stoker.engine.run import Run
from stoker.engine.runtime import Runtime
from stoker.engine.strays import remove_stray, report_strays
from stoker.engine.tree import Tree
from stoker.engine.upkeep import may_tend, refresh_metadata, tend
from stoker.engine.view import StackView
from stoker.engine.visit import Visit
from stoker.engine.workspace import Mandate, Workspace
from stoker.model.records import Object, Signal, SignalKind, Stack

ResourceKey = tuple[str, str]


@dataclass(frozen=True)
class News:
    stacks: list[Stack]
    restless: list[Object]
    signals: list[tuple[Signal, bool]]  # each with whether it repeats an earlier one


class RootLoop(Workspace):
    def __init__(
        self, runtime: Runtime, pools: Pools, root_id: str, lease: Lease | None = None
    ) -> None:
        journal = self._journal = Journal(runtime.store, root_id, lease)
        view = StackView(Tree(runtime.store, root_id, journal), runtime, root_id)
        super().__init__(view, Calls(pools, runtime.patience, journal.durable, journal.confirm))
        self._lease = lease
        self._runs: dict[str, Run] = {}
        self._generations: dict[str, int] = {}  # by stack: the newest request that was taken up
        self._tending: dict[ResourceKey, asyncio.Task[None]] = {}
        self._claims: dict[ResourceKey, int] = {}
        self._restless: set[str] = set()
        self._delivered: set[str] = set()
        self._stale_metadata: set[str] = set()
        self._refreshing: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._crash: BaseException | None = None
        self.woken = True
        self._stir = asyncio.Event()

    def wake(self) -> None:
        self.woken = True
        self._stir.set()

    async def serve(self) -> None:
        """Returns once there is nothing left to do, and all is committed."""
        self.calls.owner = await self.calls.store(self._begin)
        committer = asyncio.create_task(self._journal.keep_committing(self.calls.store))
        committer.add_done_callback(self._ended)
        try:
            while not self._crash:
                self._stir.clear()
                if self.woken:
                    self.woken = False
                    self._take_up(news := await self.calls.store(self._read_news))
                    if news.signals:  # their senders wait for the outcomes, and not for the work
                        await self._commit()
                self._start_upkeep()
                if self._tasks:
                    await self._stir.wait()
                elif not self._journal.clean:
                    await self._commit()
                    await asyncio.sleep(0)  # for the committer to say why, if it has ended
                elif not self.woken:
                    return
            raise self._crash
        finally:
            ending = asyncio.create_task(self._end(committer))
            await finish(ending)  # a further cancellation must not cut it short
            ending.result()

    async def _commit(self) -> None:
        with contextlib.suppress(JournalBroken):  # the committer itself reports the cause
            await self._journal.durable()

    async def _end(self, committer: asyncio.Task[None]) -> None:
        await stop(*self._tasks)
        await self.observer.close()
        await self._commit()
        await stop(committer)
        if late := self._journal.unrecorded():
            await self.calls.store(
                partial(report_strays, self.runtime.store, self.tree.root_id, late)
            )

    # ---------------------------------------------------------------- for the work below

    def launch(self, stack_id: str) -> Run:
        self._generations[stack_id] = self.tree.stack(stack_id).generation
        run = self._runs[stack_id] = Run(self, stack_id, self.running(stack_id))
        run.task.add_done_callback(partial(self._forget_run, stack_id))
        self._watch(run.task)
        return run

    def running(self, stack_id: str) -> Run | None:
        run = self._runs.get(stack_id)
        return run if run and not run.task.done() else None

    @contextlib.asynccontextmanager
    async def claim(
        self, stack_id: str, name: str, *, patiently: bool = False
    ) -> AsyncIterator[None]:
        key = stack_id, name
        self._claims[key] = self._claims.get(key, 0) + 1
        try:
            await self.keep_pace()
            if task := self._tending.get(key):
                await (asyncio.wait([task]) if patiently else stop(task))
            yield
        finally:
            self._claims[key] -= 1
            if self._restless:
                self._stir.set()

    async def keep_pace(self) -> None:
        await self._journal.keep_pace()

    async def reapply(self, stack_id: str, name: str, mandate: Mandate) -> None:
        resource = self.tree.resource(stack_id, name)
        if resource and name in self.view.of(stack_id).blueprint.resources:
            async with self.locks[f"{stack_id}/{name}"]:
                if self.tree.objects(stack_id, name):  # or else its first visit is still to come
                    await Visit(self, mandate, resource).run()

    # ---------------------------------------------------------------- the loop's own steps

    def _begin(self) -> Owner:
        store, root_id = self.runtime.store, self.tree.root_id
        # In a cluster, a request or the last owner may still be committing. A write waits for them.
        epoch = self._lease.epoch if self._lease else None
        with store.write(root_id=root_id, epoch=epoch) if epoch else store.read() as reader:
            root = reader.one(Stack, id=root_id)
        return Owner(root.project_id if root else "", root_id)

    def _read_news(self) -> News:
        root_id = self.tree.root_id
        with self.runtime.store.read() as reader:

            def repeats(signal: Signal) -> bool:
                same = {"object_id": signal.object_id, "request_id": signal.request_id}
                first = reader.one(Signal, **same) if signal.request_id else None
                return first is not None and first.id != signal.id

            signals = [(each, repeats(each)) for each in reader.pending_signals(root_id)]
            news = News(reader.busy_stacks(root_id), reader.restless_objects(root_id), signals)
        # Here, as on the engine's thread a large stack's loading would hold up all the others.
        if news.stacks:
            self.tree.load_all()
        for stack_id in {it.stack_id for it in news.restless} | {it.stack_id for it, _ in signals}:
            self.tree.find_stack(stack_id)
        return news

    def _take_up(self, news: News) -> None:
        for stack in news.stacks:
            known = self.tree.stack(stack.id)
            if stack.generation > self._generations.get(stack.id, -1):
                if stack.generation > known.generation:
                    self.tree.learn(stack)
                self.launch(stack.id)
        for item in news.restless:
            self.tree.objects(item.stack_id, item.resource)
            self._restless.add(item.id)
        for signal, repeated in news.signals:
            if signal.id not in self._delivered:
                self._delivered.add(signal.id)
                if signal.kind is SignalKind.STRAY:
                    self._start(remove_stray(self, signal))
                    continue
                deliver(self, signal, repeated=repeated)
                if signal.kind is SignalKind.DATA:
                    self._stale_metadata.add(signal.stack_id)
        self._restless |= self.roused

    def _start_upkeep(self) -> None:
        for object_id in list(self._restless):
            item = self.tree.object(object_id)
            if item is None or not item.restless:
                self._restless.discard(object_id)
                continue
            key = item.stack_id, item.resource
            tending = key in self._tending and not self._tending[key].done()
            if not tending and not self._claims.get(key) and may_tend(self, item):
                self._tending[key] = self._start(tend(self, item))
        if self._stale_metadata and (self._refreshing is None or self._refreshing.done()):
            self._refreshing = self._start(refresh_metadata(self, self._stale_metadata.pop()))

    def _forget_run(self, stack_id: str, task: asyncio.Task[None]) -> None:
        if (run := self._runs.get(stack_id)) and run.task is task:
            del self._runs[stack_id]

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._watch(task := asyncio.create_task(work))
        return task

    def _watch(self, task: asyncio.Task[None]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._crash = self._crash or (None if task.cancelled() else task.exception())
        self._stir.set()
