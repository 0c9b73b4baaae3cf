"""Runs the loops of all root stacks in this process, on a thread of their own."""

import asyncio
import logging
import threading

from stoker.engine.calls import Pools, stop
from stoker.engine.root import RootLoop
from stoker.engine.runtime import Runtime
from stoker.model.records import Stack

log = logging.getLogger(__name__)

SECONDS_BEFORE_RETRY = 2


class Dispatcher:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.pools = Pools()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="engine", daemon=True)
        self._roots: dict[str, tuple[RootLoop, asyncio.Task[None]]] = {}
        self._stopping = False

    def start(self, cloud_id: str) -> None:
        """Also resumes what was under way on that cloud. Other clouds' work waits for its turn."""
        self._thread.start()
        with self._runtime.store.read() as reader:
            for root_id in reader.roots_with_work():
                if (root := reader.one(Stack, id=root_id)) and root.cloud == cloud_id:
                    self.wake(root_id)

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

    def _wake(self, root_id: str) -> None:
        if root_id in self._roots:
            self._roots[root_id][0].wake()
        elif not self._stopping:
            root = RootLoop(self._runtime, self.pools, root_id)
            self._roots[root_id] = root, self._loop.create_task(self._serve(root_id, root))

    async def _serve(self, root_id: str, root: RootLoop) -> None:
        try:
            await root.serve()
        except Exception:
            log.exception("The loop of stack %s broke, and will start again", root_id)
            self._loop.call_later(SECONDS_BEFORE_RETRY, self._wake, root_id)
        finally:
            del self._roots[root_id]
            if root.woken:
                self._wake(root_id)

    async def _stop_all(self) -> None:
        await stop(*(task for _, task in self._roots.values()))
        await self._loop.shutdown_default_executor()
