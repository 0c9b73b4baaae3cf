"""The loop's part in self-healing: it takes the order for a group, and carries it out."""

import hashlib
import json

from stoker.engine.context import ObjectContext
from stoker.engine.workspace import Workspace
from stoker.model.records import Action, Json, Object, Signal, Status
from stoker.model.steps import Steps
from stoker.resources.groups.base import Group
from stoker.resources.groups.mending import mend

ORDER = "healing"  # its key in the group's data


def take_heal(work: Workspace, signal: Signal) -> str:
    """The body names the dead `members`, each with what is wrong with it."""
    stack, root = work.tree.stack(signal.stack_id), work.tree.stack(signal.root_id)
    item, moved = work.tree.object(signal.object_id or ""), root.generation
    if item is None or item.restless or stack.operation.open or moved != signal.body["generation"]:
        return "Stale: the stack has changed since its members were looked at"
    members: dict[str, str] = signal.body["members"]
    order = {"members": list(members), "cause": stack.operation.cause, "state": _state(item)}
    work.tree.amend(item, data=item.data | {ORDER: order}, restless=True)
    work.roused.add(item.id)
    listed = ", ".join(f"{name} ({why})" for name, why in members.items())
    outcome = f"Self-healing replaces {listed}"
    work.announce(work.view.context(item).resource, Action.SIGNAL, Status.COMPLETE, outcome, item)
    return outcome


def has_order(work: Workspace, item: Object) -> bool:
    """An order lapses with the next request, which leaves the stack as its user wants it."""
    cause = work.tree.stack(item.stack_id).operation.cause
    return ORDER in item.data and item.data[ORDER]["cause"] == cause


def heal(context: ObjectContext) -> Steps:
    """Scaling goes first, so that no member is replaced only to be deleted."""
    group, order = context.kind, context.data[ORDER]
    assert isinstance(group, Group)
    if order["state"] != _state(context.object):
        yield from group.tend(context)
    while not (yield from mend(group, context, order["members"])):
        yield from group.tend(context)


def without_order(item: Object) -> Json:
    return {key: value for key, value in item.data.items() if key != ORDER}


def _state(item: Object) -> str:
    """It changes when a signal gives the group other work."""
    return hashlib.sha256(json.dumps(without_order(item), sort_keys=True).encode()).hexdigest()
