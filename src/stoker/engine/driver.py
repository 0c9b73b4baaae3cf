"""Runs a resource type's verb: its calls, its waits, its effects and its retries."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from stoker.engine import effects
from stoker.engine.calls import Exhausted
from stoker.engine.context import ObjectContext
from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.nesting import nest
from stoker.engine.preview import Preview
from stoker.engine.workspace import Mandate, Workspace
from stoker.model.records import Json
from stoker.model.steps import (
    Ask,
    Failure,
    Foresee,
    Inspect,
    Listen,
    Nest,
    Pause,
    Reapply,
    Step,
    Steps,
    Wait,
)

MOST_ROUNDS = 20  # of retries, for a verb that keeps getting further
NOTICEABLE_WAIT = 1.0  # seconds; a shorter wait is not worth a write


class Vanished(Failure):
    def __init__(self, context: ObjectContext) -> None:
        super().__init__(f"{context.id} has vanished from the cloud", "EntityNotFound")


class Driver:
    """Drives the verbs of one object."""

    def __init__(self, work: Workspace, mandate: Mandate, context: ObjectContext) -> None:
        self._work, self._mandate, self._context = work, mandate, context
        self._in_cloud = context.kind.service is not None

    async def run(self, verb: Callable[[], Steps], *, look_first: bool = True) -> Any:
        """Returns what the verb returns."""
        starts: list[Json] = []  # what each attempt saw before it began

        async def attempt() -> Any:
            nonlocal look_first
            must_look, look_first = look_first, True
            if must_look:
                await self.look()
            starts.append(self._context.seen)
            return await self._drive(_lazily(verb))

        async def persist() -> Any:
            for _ in range(MOST_ROUNDS):
                starts.clear()
                try:
                    return await self._work.calls.retry(attempt)
                except Exhausted:
                    if not starts or starts[0] == starts[-1]:  # no attempt changed anything
                        raise
            return await self._work.calls.retry(attempt)

        async with self._work.locks[self._context.object.id]:
            try:
                result = await persist()
            except Exception:  # but not a cancellation, after which the wait may be resumed
                self._clear_note()
                raise
        self._clear_note()
        return result

    async def look(self) -> Json:
        if not self._in_cloud:
            return self._context.seen
        if (seen := await self._work.observer.look(self._context.object)) is None:
            raise Vanished(self._context)
        return seen

    async def _drive(self, steps: Steps) -> Any:
        reply = None
        while True:
            advance = partial(_advance, steps, reply)
            done, value = await self._work.calls.write(advance) if self._in_cloud else advance()
            if done:
                return value
            reply = await self._perform(value)

    async def _perform(self, step: Step) -> Any:
        work, item = self._work, self._context.object
        match step:
            case Wait() | Listen() | Pause():
                work.waiting[item.id] = step
                result = await self._noted_wait(step)
                del work.waiting[item.id]
                return result
            case Ask(call):
                return await work.calls.retry(lambda: work.calls.write(call))
            case Nest():
                return await nest(work, self._mandate, self._context, step)
            case Inspect():
                stacks = list(work.tree.below(item.id)) if work.tree.child(item) else []
                inside = (each for stack in stacks for each in work.view.of(stack.id).objects)
                return await work.observer.survey(inside)
            case Foresee(child):
                view = ForeseenView(work.tree.scratch_copy(), work.runtime, item.stack_id)
                preview = Preview(view, Directory(view, foreseeing=True), {})
                return await work.calls.evaluate(lambda: preview.changing_members(item, child))
            case Reapply(name, overrides):
                if resource := work.tree.resource(item.stack_id, name):
                    work.tree.put(replace(resource, overrides=overrides))
                    await work.reapply(item.stack_id, name, self._mandate)
                return None
            case _:
                return effects.apply(work, self._context, step)

    async def _noted_wait(self, step: Wait | Listen | Pause) -> Any:
        """A wait that lasts is recorded, so that any node can tell a user of it."""
        item, stack = self._context.object, self._context.stack
        since, earlier = time.time(), item.waiting_since or 0
        if item.waits_for == step.what and earlier >= (stack.updated_at or stack.created_at):
            since = earlier  # it goes on after a restart, a passing error or a Listen's deadline
        note = partial(self._work.tree.amend, item, waits_for=step.what, waiting_since=since)
        timer = asyncio.get_running_loop().call_later(NOTICEABLE_WAIT, note)
        try:
            result = await self._wait(step)
        finally:
            timer.cancel()
        if result or not isinstance(step, Listen):
            self._clear_note()
        return result

    def _clear_note(self) -> None:
        if (item := self._context.object).waits_for:
            self._work.tree.amend(item, waits_for="", waiting_since=None)

    async def _wait(self, step: Wait | Listen | Pause) -> Any:
        if isinstance(step, Pause):
            return await asyncio.sleep(step.until - time.time())
        return await (self._listen(step) if isinstance(step, Listen) else self._poll(step))

    async def _poll(self, step: Wait) -> Any:
        calls, started = self._work.calls, time.time()
        while True:
            ask = partial(step.until, await self.look())
            if result := await calls.retry(partial(calls.read, ask)):
                return result
            now = time.time()
            await asyncio.sleep(self._work.runtime.patience.until_next_poll(now - started, now))

    async def _listen(self, step: Listen) -> Any:
        news, mandate = asyncio.Event(), self._mandate
        listeners = self._work.listeners[step.on or self._context.object.id]
        listeners.add(news.set)
        mandate.on_cancel.add(news.set)
        try:
            while not (result := step.until()):
                if mandate.cancelled:
                    for effect in step.abandoned("Cancelled") if step.abandoned else ():
                        effects.apply(self._work, self._context, effect)
                    raise Failure(f"Cancelled while waiting for {step.what}", "Cancelled")
                left = None if step.deadline is None else step.deadline - time.time()
                if left is not None and left <= 0:
                    return None
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(news.wait(), left)
                news.clear()
            return result
        finally:
            listeners.discard(news.set)
            mandate.on_cancel.discard(news.set)


def _lazily(verb: Callable[[], Steps]) -> Steps:
    """Even the making of the generator then happens where cloud calls may."""
    return (yield from verb())


def _advance(steps: Steps, reply: Any) -> tuple[bool, Any]:
    try:
        return False, steps.send(reply)
    except StopIteration as end:
        return True, end.value
