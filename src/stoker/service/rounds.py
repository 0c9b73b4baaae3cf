"""One round of self-healing: look at a stack, and order its dead members replaced.

Any node may run a round. It claims one by moving the watch's `due_at`, and its result counts only
if that time is still in place, so a round whose node has died is simply run again later.
"""

import asyncio
import logging
import time
from dataclasses import replace

from stoker.model.records import Action, Stack, stack_event
from stoker.model.watch import Healing, Watch
from stoker.service.core import Service
from stoker.service.drift import is_at_rest, look
from stoker.service.treatment import Outcome, Round
from stoker.store.errors import StoreUnavailable
from stoker.store.reader import Reader

log = logging.getLogger(__name__)

CLAIM_SECONDS = 180  # longer than a look at a cloud that does not answer
FOLLOW_UP_SECONDS = 1  # while work that it ordered is under way


def due(service: Service, most: int) -> list[Watch]:
    """One indexed read, however many stacks there are."""
    with service.store.read() as reader:
        return reader.due_watches(time.time(), most)


def claim(service: Service, seen: Watch) -> Watch | None:
    """None if another node was first."""
    with service.store.write(root_id=seen.root_id) as transaction:
        watch = transaction.one(Watch, id=seen.id)
        if watch is None or watch.due_at != seen.due_at:
            return None
        transaction.put(watch := replace(watch, due_at=time.time() + CLAIM_SECONDS))
    return watch


def release(service: Service, claimed: Watch) -> None:
    """Leave the round to the next process."""
    with service.store.write(root_id=claimed.root_id) as transaction:
        watch = transaction.one(Watch, id=claimed.id)
        if watch and watch.due_at == claimed.due_at:
            transaction.put(replace(watch, due_at=time.time()))


async def run(service: Service, claimed: Watch) -> None:
    stack, outcome = await asyncio.to_thread(_stack_at_rest, service, claimed), None
    if stack and (healing := claimed.healing):
        try:
            outcome = await _consider(service, stack, healing)
        except StoreUnavailable:
            raise  # which says nothing of the cloud
        except Exception as error:
            log.error("%s in a round of healing of stack %s", type(error).__name__, stack.id)
            outcome = Round(stack, healing).blind(type(error).__name__)
    await asyncio.to_thread(_conclude, service, claimed, stack, outcome)


async def _consider(service: Service, stack: Stack, healing: Healing) -> Outcome:
    if stack.action in (Action.SUSPEND, Action.DELETE) or stack.state == "RESUME_FAILED":
        return Outcome(replace(healing, note=f"It rests while the stack is {stack.state}"))
    drift = await look(service, stack)
    return await asyncio.wrap_future(
        service.pools.templates.submit(Round(stack, healing).decide, drift)
    )


def _stack_at_rest(service: Service, watch: Watch) -> Stack | None:
    with service.store.read() as reader:
        stack = reader.one(Stack, id=watch.id)
        ours = stack is not None and stack.cloud == service.tenancy.cloud_id
        return stack if stack and ours and is_at_rest(reader, stack) else None


def _conclude(
    service: Service, claimed: Watch, stack: Stack | None, outcome: Outcome | None
) -> None:
    with service.store.write(root_id=claimed.root_id) as transaction:
        watch, latest = transaction.one(Watch, id=claimed.id), transaction.one(Stack, id=claimed.id)
        if latest is None or latest.deleted_at is not None:
            transaction.remove(claimed)
            return
        if watch is None or watch.healing is None or watch.due_at != claimed.due_at:
            return  # it was turned off, or set anew
        if stack is None or outcome is None or not _still_holds(transaction, stack, outcome):
            outcome = Outcome(watch.healing)
        if visiting := outcome.operation:
            visiting = replace(visiting, generation=visiting.generation + 1)
            outcome.events.append(stack_event(visiting, time.time()))
            transaction.put(visiting)
        watch = replace(watch, healing=outcome.healing, drift=outcome.sighting or watch.drift)
        watch = replace(watch, due_at=_next_round(outcome.healing, latest))
        transaction.put(watch, *outcome.events, *outcome.orders)
    if outcome.orders or outcome.operation:
        service.wake(claimed.root_id)


def _still_holds(reader: Reader, root: Stack, outcome: Outcome) -> bool:
    if (visiting := outcome.operation) is None:
        return is_at_rest(reader, root)
    unmoved = reader.generations([visiting.id]) == {visiting.id: visiting.generation}
    return unmoved and is_at_rest(reader, root)


def _next_round(healing: Healing, stack: Stack) -> float | None:
    if healing.stopped:
        return None
    resting = healing.blind_rounds or stack.action in (Action.SUSPEND, Action.DELETE)
    hurried = (healing.mending or (healing.changed and not healing.failing)) and not resting
    return time.time() + (FOLLOW_UP_SECONDS if hurried else healing.every)
