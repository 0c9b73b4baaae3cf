"""Starts the operations of nested stacks, and waits for them."""

import asyncio
import time

from stoker.engine.calls import stop
from stoker.engine.context import ObjectContext
from stoker.engine.staging import begin, inherit, stage_child
from stoker.engine.workspace import Mandate, Workspace
from stoker.model.records import (
    Object,
    Operation,
    Stack,
    stack_event,
)
from stoker.model.steps import Nest


async def nest(work: Workspace, mandate: Mandate, context: ObjectContext, step: Nest) -> bool:
    item = context.object
    mandate.check()
    if item.id not in work.roused:
        only = None if step.only is None else tuple(step.only)
        stack = stage_child(context, step.child, only, adds=step.adds)
        if await _run(work, mandate, stack, rousable=True):
            return True
    work.roused.discard(item.id)
    return False


async def operate(work: Workspace, mandate: Mandate, item: Object, operation: Operation) -> None:
    """Delete, suspend, resume, check or snapshot the object's nested stack, if it has one."""
    if child := work.tree.child(item):
        stack = begin(child, inherit(operation, operation.action), time.time())
        await _run(work, mandate, work.tree.put(stack), rousable=False)


async def _run(work: Workspace, mandate: Mandate, stack: Stack, *, rousable: bool) -> bool:
    work.tree.put(stack_event(stack, time.time()))
    running = work.launch(stack.id)
    news = asyncio.Event()
    running.outcome.add_done_callback(lambda _: news.set())
    mandate.on_cancel.add(running.cancel)
    work.listeners[stack.id].add(news.set)
    try:
        while not running.outcome.done():
            if rousable and stack.id in work.roused:
                return False
            await news.wait()
            news.clear()
    finally:
        mandate.on_cancel.discard(running.cancel)
        work.listeners[stack.id].discard(news.set)
        if not running.outcome.done():
            await stop(running.task)
    if failure := running.outcome.result():
        raise failure
    return True
