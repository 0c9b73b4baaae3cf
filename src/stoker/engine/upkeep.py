"""Work outside any operation: what signals leave to do, and the metadata that follows from it."""

import asyncio
import time
from dataclasses import replace
from functools import partial

from stoker.engine.aftermath import fail_child
from stoker.engine.failures import as_failure
from stoker.engine.healing import has_order, heal, without_order
from stoker.engine.lifecycle import Lifecycle
from stoker.engine.run import TIMED_OUT
from stoker.engine.staging import deadline_of
from stoker.engine.view import StackView
from stoker.engine.workspace import Workspace
from stoker.hot.haste import may_take_long
from stoker.hot.problems import TemplateError
from stoker.model.records import Action, Json, Object, Operation, Role, Status
from stoker.model.steps import Failure
from stoker.model.watch import Watch
from stoker.store.database import Store


def may_tend(work: Workspace, item: Object) -> bool:
    paused = work.tree.stack(item.stack_id).action in (Action.SUSPEND, Action.DELETE)
    # If an update was interrupted in it, the next one finishes that first, or fails it.
    interrupted = work.view.context(item).resource.status is Status.IN_PROGRESS
    return item.restless and item.role is not Role.RETIRED and not (paused or interrupted)


async def tend(work: Workspace, item: Object) -> None:
    stack, healing = work.tree.stack(item.stack_id), has_order(work, item)
    # It shares the cause of the user's last request: to scale is not to update the others.
    operation = Operation(
        action=Action.UPDATE,
        cause=stack.operation.cause,
        deadline=deadline_of(stack, time.time()),
        repair=healing,
    )
    lifecycle = Lifecycle(work, work.mandate(operation))
    # A later revision that has not reached the group has not been rolled out to it either.
    context = replace(lifecycle.context(item), home=work.view.of(stack.id).as_of(item.revision_id))
    verb = heal if healing else context.kind.tend
    work.roused.discard(item.id)
    work.tree.skim(item.id)  # to grow a group needs none of its members
    try:
        async with asyncio.timeout(operation.deadline - time.time()):
            await lifecycle.driver(context).run(partial(verb, context))
    except Exception as error:
        timed_out = isinstance(error, TimeoutError)
        inner = fail_child(work, item, TIMED_OUT if timed_out else "Interrupted")
        cause = (inner or [Failure(TIMED_OUT, "")])[0] if timed_out else error
        failure = as_failure(work.view.of(stack.id), cause).within(item.resource)
        work.announce(context.resource, Action.SIGNAL, Status.FAILED, str(failure), item)
    await refresh_metadata(work, stack.id)
    await work.calls.store(partial(_forget_drift, work.runtime.store, stack.root_id))
    work.tree.amend(item, data=without_order(context.object), restless=item.id in work.roused)


def _forget_drift(store: Store, root_id: str) -> None:
    """Members have come or gone since it was seen."""
    with store.read() as reader:
        watch = reader.one(Watch, id=root_id)
    if watch and watch.drift:
        with store.write(root_id=root_id) as transaction:
            if watch := transaction.one(Watch, id=root_id):
                transaction.put(replace(watch, drift=None))


async def refresh_metadata(work: Workspace, stack_id: str | None) -> None:
    """In a stack and up to the root: metadata may show what a signal or scaling has changed."""
    while stack_id is not None:
        view = work.view.of(stack_id)
        revision_id = view.stack.revision_id
        fresh = await work.calls.evaluate_briefly(partial(_evaluate_metadata, view))
        for name, metadata in fresh.items() if view.stack.revision_id == revision_id else ():
            if (resource := work.tree.resource(stack_id, name)) and resource.metadata != metadata:
                work.tree.put(replace(resource, metadata=metadata))
        stack_id = view.stack.parent_id


def _evaluate_metadata(view: StackView) -> dict[str, Json]:
    found = {}
    for name, definition in view.blueprint.resources.items():
        if definition.has_dynamic_metadata and all(
            map(view.context_of, (name, *definition.requires))
        ):
            may_take_long()
            try:
                found[name] = view.blueprint.evaluate(definition.metadata, view)
            except TemplateError:
                continue  # the next update reports it
    return found
