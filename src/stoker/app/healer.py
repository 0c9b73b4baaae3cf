"""Runs the rounds of the stacks that heal themselves."""

import asyncio
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from stoker.engine.calls import stop
from stoker.model.watch import Watch
from stoker.service import rounds
from stoker.service.core import Service

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
ROUNDS_AT_ONCE = 100  # a round that waits for a silent cloud holds no thread between its tries


@contextmanager
def healing(service: Service) -> Iterator[None]:
    loop, ending = asyncio.new_event_loop(), asyncio.Event()
    serving = _serve(service, ending)
    thread = threading.Thread(target=loop.run_until_complete, args=[serving], name="healer")
    thread.daemon = True
    thread.start()
    try:
        yield
    finally:
        loop.call_soon_threadsafe(ending.set)
        thread.join()
        loop.close()


async def _serve(service: Service, ending: asyncio.Event) -> None:
    running: set[asyncio.Task[None]] = set()
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(ending.wait(), TICK_SECONDS)
            break
        try:
            claimed = await asyncio.to_thread(_claim, service, ROUNDS_AT_ONCE - len(running))
        except Exception as error:
            log.warning("Could not ask which stacks are due for healing: %s", type(error).__name__)
            continue
        for watch in claimed:
            running.add(task := asyncio.create_task(_round(service, watch)))
            task.add_done_callback(running.discard)
        await asyncio.sleep(0)  # so that each has begun, and can hand its claim back
    await stop(*running)
    await asyncio.get_running_loop().shutdown_default_executor()


def _claim(service: Service, most: int) -> list[Watch]:
    return [watch for seen in rounds.due(service, most) if (watch := rounds.claim(service, seen))]


async def _round(service: Service, watch: Watch) -> None:
    try:
        try:
            await rounds.run(service, watch)
        except asyncio.CancelledError:
            rounds.release(service, watch)
            raise
    except Exception as error:  # its claim runs out, and then it is tried again
        log.warning("A round of healing of stack %s was lost: %s", watch.id, type(error).__name__)
