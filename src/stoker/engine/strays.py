"""Reports, and deletes, what a worker created after it had lost the stack to another."""

import asyncio
import time
from dataclasses import replace

from pydantic import TypeAdapter

from stoker.engine.failures import as_failure
from stoker.engine.lifecycle import Lifecycle
from stoker.engine.observer import twin_of
from stoker.engine.staging import deadline_of
from stoker.engine.workspace import Workspace
from stoker.model.records import Action, Object, Operation, Signal, SignalKind, Status
from stoker.store.database import Store

_OBJECT = TypeAdapter(Object)


def report_strays(store: Store, root_id: str, late: list[Object]) -> None:
    """Whoever has the tree now may have searched for these before they were there."""
    signals = [
        Signal(
            kind=SignalKind.STRAY,
            root_id=root_id,
            stack_id=item.stack_id,
            resource=item.resource,
            object_id=item.id,
            body={"object": _OBJECT.dump_python(item, mode="json")},
            received_at=time.time(),
        )
        for item in late
    ]
    with store.write(root_id=root_id) as transaction:
        transaction.put(*signals)


async def remove_stray(work: Workspace, signal: Signal) -> None:
    """The signal gets its outcome last, so that this starts again after a crash."""
    late = _OBJECT.validate_python(signal.body["object"])
    await work.calls.evaluate(work.tree.load_all)
    outcome = _spare(work, late, signal) or await _delete(work, late, signal)
    work.tree.put(replace(signal, outcome=outcome))


def _spare(work: Workspace, late: Object, signal: Signal) -> str | None:
    """Why it is not to be deleted, if it is not."""
    tree = work.tree
    if late.physical_id is None or tree.find_stack(late.stack_id) is None:
        return "Stale: nothing is known of it"
    if any(other.id != signal.id and not other.gone for other in tree.same_physical(late)):
        return "Kept: it had already been found"
    if (own := tree.object(late.id)) and own.physical_id is None:
        tree.amend(own, physical_id=late.physical_id, doubted=True)
        return "Kept: its resource was still waiting for it"
    # The successor may have found it and put it to use, and then left it to its owner.
    if own is None and (
        late.deletion_policy == "Retain" or tree.stack(tree.root_id).operation.abandon
    ):
        return "Kept: it may have been retained"
    return None


async def _delete(work: Workspace, late: Object, signal: Signal) -> str:
    tree, physical_id = work.tree, str(late.physical_id)
    stray = tree.object(signal.id) or tree.put(twin_of(late, physical_id, signal.id))
    deadline = deadline_of(tree.stack(late.stack_id), time.time())
    operation = Operation(action=Action.DELETE, cause=signal.id, deadline=deadline)
    status, outcome = Status.COMPLETE, "Deleted: it came from a create that landed late"
    try:
        async with asyncio.timeout(deadline - time.time()):
            await Lifecycle(work, work.mandate(operation)).remove(stray)
    except Exception as error:
        # Its record stays, for the next update or delete.
        failure = as_failure(work.view.of(late.stack_id), error)
        status, outcome = Status.FAILED, f"It came from a create that landed late: {failure}"
    work.announce(work.view.context(stray).resource, Action.DELETE, status, outcome, stray)
    return outcome
