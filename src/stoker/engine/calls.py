"""Runs blocking work off the loop's thread."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from stoker.cloud.errors import Busy, Unavailable
from stoker.cloud.patience import Patience

T = TypeVar("T")

CALLS_IN_ALL = 32
CALLS_PER_TREE = 10  # so that one large stack leaves room for the others


class Pools:
    def __init__(self) -> None:
        self.cloud = ThreadPoolExecutor(CALLS_IN_ALL, "cloud")
        self.templates = ThreadPoolExecutor(CALLS_IN_ALL, "template")

    def close(self) -> None:
        self.cloud.shutdown(cancel_futures=True)
        self.templates.shutdown(cancel_futures=True)


class Calls:
    """One tree's share of the pools."""

    def __init__(
        self, pools: Pools, patience: Patience, durable: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        self._pools, self._patience, self._durable = pools, patience, durable
        self._cloud_turns = asyncio.Semaphore(CALLS_PER_TREE)
        self._template_turns = asyncio.Semaphore(CALLS_PER_TREE)

    async def evaluate(self, work: Callable[[], T]) -> T:
        """For work on templates, which may wait for yaql or for a look-up."""
        async with self._template_turns:
            return await asyncio.wrap_future(self._pools.templates.submit(work))

    async def read(self, call: Callable[[], T]) -> T:
        async with self._cloud_turns:
            return await asyncio.wrap_future(self._pools.cloud.submit(call))

    async def write(self, call: Callable[[], T], record: Callable[[T], object] | None = None) -> T:
        """It is sent once all that led to it is on disk, and its result is then always recorded."""
        if self._durable:
            await self._durable()
        async with self._cloud_turns:
            sent = asyncio.wrap_future(self._pools.cloud.submit(call))
            try:
                await finish(sent)
            finally:
                if not sent.cancelled() and not sent.exception() and record:
                    record(sent.result())
            return sent.result()

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Make the attempt again after each passing error, for a while."""
        patience = self._patience
        pauses, started = patience.pauses(), time.time()
        while True:
            try:
                return await attempt()
            except Busy:
                if (waited := time.time() - started) > patience.busy_seconds:
                    raise
                await asyncio.sleep(patience.until_next_poll(waited, time.time()))
            except Exhausted:
                raise
            except Unavailable as error:
                if (pause := next(pauses, None)) is None:
                    raise Exhausted(str(error), error.status, error.kind) from error
                await asyncio.sleep(pause)


class Exhausted(Unavailable):
    """It has been retried already, so that retries within retries do not multiply."""


async def finish(*futures: asyncio.Future[T]) -> None:
    """Wait for the futures to end. A cancellation takes effect only then."""
    interruption = None
    while not all(future.done() for future in futures):
        try:
            await asyncio.wait(futures)
        except asyncio.CancelledError as error:
            interruption = error
    if interruption:
        raise interruption


async def stop(*tasks: asyncio.Task[T]) -> None:
    """Cancel the tasks, and wait until what they had sent is recorded."""
    for task in tasks:
        task.cancel()
    await finish(*tasks)


async def together(*works: Awaitable[T]) -> list[T]:
    """Do them all to the end, and then raise the first error."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        if tasks:
            await asyncio.wait(tasks)
    finally:
        await stop(*tasks)
        errors = [task.exception() for task in tasks if not task.cancelled()]
    if error := next(filter(None, errors), None):
        raise error
    return [task.result() for task in tasks]
