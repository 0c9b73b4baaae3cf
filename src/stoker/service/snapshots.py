"""Snapshots of stacks, and going back to one."""

import time
from dataclasses import replace

from stoker.model.caller import Caller
from stoker.model.records import Action, Snapshot, Stack, Status, new_id
from stoker.service.changes import commit, refuse_update, refuse_while_busy
from stoker.service.core import Service
from stoker.service.drafts import start
from stoker.service.errors import Refusal


def take(service: Service, caller: Caller, stack: Stack, name: str | None) -> Snapshot:
    snapshot = Snapshot(
        stack_id=stack.id, name=name, revision_id=stack.revision_id, created_at=time.time()
    )

    def begin(latest: Stack) -> Stack:
        refuse_while_busy(latest)
        refuse_update(latest)
        return start(latest, Action.SNAPSHOT, snapshot_id=snapshot.id)

    commit(service, caller, stack, begin, snapshot)
    return snapshot


def listed(service: Service, stack: Stack) -> list[Snapshot]:
    with service.store.read() as reader:
        return reader.snapshots(stack.id)


def find(service: Service, stack: Stack, snapshot_id: str) -> Snapshot:
    with service.store.read() as reader:
        snapshot = reader.one(Snapshot, id=snapshot_id, stack_id=stack.id)
    if snapshot is None:
        message = f"The Snapshot ({snapshot_id}) for Stack ({stack.name}) could not be found."
        raise Refusal(message, "NotFound")
    return snapshot


def delete(service: Service, stack: Stack, snapshot: Snapshot) -> None:
    """The record goes last, so a request that is cut short can be made again."""
    if snapshot.status is Status.IN_PROGRESS:
        raise Refusal("Deleting a snapshot that is still being taken is not supported.")
    cloud = service.view(stack).cloud
    for made in snapshot.made.values():
        service.runtime.types[made["type"]].delete_snapshot(cloud, made["data"])
    with service.store.write(root_id=stack.root_id) as transaction:
        transaction.remove(snapshot)


def restore(service: Service, caller: Caller, stack: Stack, snapshot: Snapshot) -> None:
    if snapshot.status is not Status.COMPLETE:
        raise Refusal(f"Restoring a snapshot that is {snapshot.status} is not supported.")
    revision = replace(
        service.store.revision(snapshot.revision_id),
        id=new_id(),
        moves={},
        restores=snapshot.revision_id,
        origins=snapshot.data["resources"],
        author=caller.user_name,
        created_at=time.time(),
    )

    def begin(latest: Stack) -> Stack:
        refuse_while_busy(latest)
        refuse_update(latest)
        return replace(
            start(latest, Action.RESTORE, snapshot_id=snapshot.id), revision_id=revision.id
        )

    commit(service, caller, stack, begin, revision)
