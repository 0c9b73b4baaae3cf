"""Runs blocking work off the loop's thread."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from stoker.cloud.errors import Busy, Unavailable
from stoker.cloud.gate import without_lingering
from stoker.cloud.patience import Patience
from stoker.engine.pools import CALLS_IN_ALL, Owner, Pools
from stoker.hot.haste import TooSlow, in_haste

__all__ = ["CALLS_IN_ALL", "Calls", "Exhausted", "Pools", "finish", "stop", "together"]

T = TypeVar("T")

CALLS_PER_TREE = 10  # so that one large stack leaves room for the others


class Calls:
    """One tree's share of the pools."""

    def __init__(
        self,
        pools: Pools,
        patience: Patience,
        durable: Callable[[], Awaitable[None]] | None = None,
        entitled: Callable[[], None] = lambda: None,
    ) -> None:
        """`entitled` blocks, and raises if this process may no longer write for the tree."""
        self._pools, self._patience = pools, patience
        self._durable, self._entitled = durable, entitled
        self._cloud_turns = asyncio.Semaphore(CALLS_PER_TREE)
        self._template_turns = asyncio.Semaphore(CALLS_PER_TREE)
        self.owner = Owner()

    async def evaluate(self, work: Callable[[], T]) -> T:
        """For work on templates, which may wait for yaql or for a look-up."""
        async with self._template_turns:
            return await asyncio.wrap_future(self._pools.templates.submit_for(self.owner, work))

    async def evaluate_briefly(self, work: Callable[[], T]) -> T:
        """For work that is mostly quick, and changes nothing: it gets a thread only if need be."""
        with suppress(TooSlow):
            return in_haste(work)
        return await self.evaluate(work)

    async def store(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._pools.store.submit_for(self.owner, work))

    async def read(self, call: Callable[[], T]) -> T:
        async with self._cloud_turns:
            brisk = partial(without_lingering, call)
            return await asyncio.wrap_future(self._pools.cloud.submit_for(self.owner, brisk))

    async def write(self, call: Callable[[], T], record: Callable[[T], object] | None = None) -> T:
        """It is sent once all that led to it is on disk, and its result is then always recorded."""

        def send() -> T:
            self._entitled()
            return without_lingering(call)

        if self._durable:
            await self._durable()
        async with self._cloud_turns:
            sent = asyncio.wrap_future(self._pools.cloud.submit_for(self.owner, send))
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
            except Busy as error:
                if (waited := time.time() - started) > patience.busy_seconds:
                    raise
                pause = patience.until_next_poll(waited, time.time())
                await asyncio.sleep(max(pause, error.retry_after or 0))
            except Exhausted:
                raise
            except Unavailable as error:
                if (backoff := next(pauses, None)) is None:
                    raise Exhausted(str(error), error.status, error.kind) from error
                await asyncio.sleep(max(backoff, error.retry_after or 0))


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
