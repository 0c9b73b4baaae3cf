"""Turning a stack's self-healing on and off."""

import time
from dataclasses import replace

from stoker.model.caller import Caller
from stoker.model.records import Action, Event, Stack, Status
from stoker.model.watch import Healing, Watch
from stoker.service.core import Service
from stoker.service.delegation import refuse_stronger_trust
from stoker.service.drift import LIVE, watch_of
from stoker.service.errors import Refusal, not_found
from stoker.service.places import is_group, spelt, spots


def status(service: Service, stack: Stack) -> Watch:
    with service.store.read() as reader:
        return watch_of(reader, stack)


def groups(service: Service, stack: Stack) -> list[str]:
    """The paths of those whose members it looks after."""
    view = service.view(stack)
    view.tree.load_all()
    return [spelt(it.path) for it in spots(view, *LIVE) if is_group(it.view, it.main(*LIVE))]


def turn_on(service: Service, caller: Caller, stack: Stack, every: int, at_once: int = 1) -> Watch:
    """The first round is due at once. If it had stopped, it starts afresh."""
    if stack.parent_id is not None:
        root = service.stack(caller, stack.root_id)
        raise Refusal(f"{stack.name} is a nested stack. Self-healing is set on {root.name}.")
    service.refuse_other_cloud(stack)
    if stack.action is Action.DELETE:
        raise Refusal(f"Healing a stack that is {stack.state} is not supported.")
    refuse_stronger_trust(service, caller, stack)
    wish = Healing(every=every, at_once=at_once)
    return _set(service, stack, wish, f"Self-healing is on: every {every} s, {at_once} at a time")


def turn_off(service: Service, stack: Stack) -> Watch:
    """A replacement that has begun is finished."""
    watch = status(service, stack)
    return _set(service, stack, None, "Self-healing is off") if watch.healing else watch


def remark(stack: Stack, text: str, outcome: Status = Status.COMPLETE) -> Event:
    """An event of the stack. Its action is one that no client waits for."""
    return Event(
        stack_id=stack.id,
        root_id=stack.root_id,
        physical_id=stack.id,
        action=Action.SIGNAL,
        status=outcome,
        reason=text,
        time=time.time(),
    )


def _set(service: Service, stack: Stack, wish: Healing | None, text: str) -> Watch:
    with service.store.write(root_id=stack.root_id) as transaction:
        latest = transaction.one(Stack, id=stack.id)
        if latest is None or latest.deleted_at is not None:
            raise not_found("Stack", stack.name)
        watch = watch_of(transaction, latest)
        if wish and (was := watch.healing):  # what was begun is still seen through
            unfinished = (*was.failing, *was.mending) if was.stopped else was.failing
            mending = () if was.stopped else was.mending
            wish = replace(wish, mending=mending, failing=unfinished, changed=was.changed)
        watch = replace(watch, healing=wish, due_at=time.time() if wish else None)
        transaction.put(watch)
        # A client that follows an operation stops at the stack's next event of its own.
        if latest.status is not Status.IN_PROGRESS:
            transaction.put(remark(latest, text))
    return watch
