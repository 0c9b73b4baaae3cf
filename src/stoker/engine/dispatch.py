"""Runs the loops of all root stacks in this process, on a thread of their own."""

import asyncio
import logging
import threading
from concurrent.futures import Future

from stoker.engine.calls import finish, stop
from stoker.engine.journal import Lease
from stoker.engine.pools import Pools
from stoker.engine.root import RootLoop
from stoker.engine.runtime import Runtime
from stoker.model import tracing
from stoker.model.records import Stack
from stoker.store.errors import Deposed, StoreUnavailable

log = logging.getLogger(__name__)

SECONDS_BEFORE_RETRY = 2


class Dispatcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.pools = Pools()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="engine", daemon=True)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._roots: dict[str, RootLoop] = {}
        self._stopping = False

    def start(self, cloud_id: str) -> None:
        """Also resumes what was under way on that cloud. Other clouds' work waits for its turn."""
        self._thread.start()
        with self._runtime.store.read() as reader:
            roots = [reader.one(Stack, id=root_id) for root_id in reader.roots_with_work()]
        for root in roots:
            if root and root.cloud == cloud_id:
                self._resume(root.id)

    def wake(self, root_id: str) -> None:
        """From any thread. To repeat a wake-up is harmless."""
        if not self._stopping:
            self._loop.call_soon_threadsafe(self._wake, root_id)

    def stop(self) -> None:
        """Waits for the calls that were sent, records their results, and leaves the rest stored."""
        self._stopping = True
        asyncio.run_coroutine_threadsafe(self._stop_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self.pools.close()

    def readiness(self) -> str | None:
        """Why it should be sent no requests, if it should not."""
        return "It is stopping." if self._stopping else None

    @property
    def active_loops(self) -> int:
        return len(self._tasks)

    # ---------------------------------------------------------------- for a cluster's node

    def reconcile(self, root_id: str, lease: Lease) -> Future[None]:
        """Run the root's loop until it has no more work, is deposed, or is released."""

        async def run() -> None:
            if stale := self._tasks.get(root_id):  # left from before this node was deposed
                await stop(stale)
            await finish(self._launch(root_id, lease))

        return asyncio.run_coroutine_threadsafe(run(), self._loop)

    def rouse(self, root_id: str) -> None:
        """Wake the root's loop, only if it is running here."""
        if root := self._roots.get(root_id):
            self._loop.call_soon_threadsafe(root.wake)

    def release(self, root_id: str) -> None:
        async def run() -> None:
            if task := self._tasks.get(root_id):
                await stop(task)

        asyncio.run_coroutine_threadsafe(run(), self._loop)

    # ---------------------------------------------------------------- the loops

    def _resume(self, root_id: str) -> None:
        self.wake(root_id)

    def _wake(self, root_id: str) -> None:
        if root := self._roots.get(root_id):
            root.wake()
        elif root_id not in self._tasks and not self._stopping:
            self._launch(root_id, None)

    def _launch(self, root_id: str, lease: Lease | None) -> asyncio.Task[None]:
        task = self._tasks[root_id] = self._loop.create_task(self._serve(root_id, lease))
        return task

    async def _serve(self, root_id: str, lease: Lease | None) -> None:
        tracing.request_id.set(None)  # it outlives the request that woke it
        tracing.stack_id.set(root_id)
        try:
            while not await self._serve_once(root_id, lease):
                pass
        finally:
            del self._tasks[root_id]

    async def _serve_once(self, root_id: str, lease: Lease | None) -> bool:
        """Returns whether there is nothing more to do."""
        root = self._roots[root_id] = RootLoop(self._runtime, self.pools, root_id, lease)
        try:
            await root.serve()
            return not root.woken
        except Deposed:
            log.warning("Another node has taken over stack %s", root_id)
            return True
        except StoreUnavailable as error:
            log.warning("Stack %s waits. %s", root_id, error)
        except Exception:
            log.exception("The loop of stack %s broke, and will start again", root_id)
        finally:
            del self._roots[root_id]
        await asyncio.sleep(SECONDS_BEFORE_RETRY)
        return False

    async def _stop_all(self) -> None:
        await stop(*self._tasks.values())
        await self._loop.shutdown_default_executor()
