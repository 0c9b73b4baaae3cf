"""Protecting resources, lifting that, and turning down the requests that would harm them."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stoker.engine.calls import Calls
from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.observer import Observer
from stoker.engine.preview import Planned, Preview
from stoker.engine.tree import Tree
from stoker.hot.problems import did_you_mean
from stoker.model.caller import Caller
from stoker.model.protection import Protection
from stoker.model.records import Action, Resource, Revision, Stack, Status
from stoker.plan.changes import RESTRICTED, Verdict
from stoker.plan.protection import is_objection
from stoker.service.core import Service
from stoker.service.drafts import Draft
from stoker.service.errors import Refusal, not_found
from stoker.service.moves import paths_below

MOST_OBJECTIONS = 5  # in one message


@dataclass(frozen=True)
class Listed:
    protection: Protection
    path: str  # where it is now, from the stack that was asked about; empty for that stack
    type: str


def resource_at(tree: Tree, stack: Stack, path: str) -> Resource:
    if (found := tree.at(stack.id, path)) is None:
        hint = did_you_mean(path, paths_below(tree, stack.id))
        message = f'The stack {stack.name} has no resource "{path[:255]}".{hint}'
        raise Refusal(message, "ResourceNotFound")
    return found


def listed(service: Service, stack: Stack) -> list[Listed]:
    """Those of the stack and of all below it, by path."""
    with service.store.read() as reader:
        protections = reader.all(Protection, root_id=stack.root_id)
    tree, found = service.view(stack).tree, []
    if protections:
        tree.load_all()  # in one read, so that what is being moved is seen once
    start = len(tree.path_of(stack.id, ""))
    for inner in tree.below(stack.id) if protections else ():
        path = tree.path_of(inner.id)[start:]
        whole = (each for each in protections if (each.stack_id, each.resource) == (inner.id, None))
        found += [Listed(each, path, "OS::Heat::Stack") for each in whole]
        found += [
            Listed(each, tree.path_of(inner.id, name)[start:], resource.type)
            for name, resource in tree.resources(inner.id).items()
            for each in protections
            if each.is_of(resource)
        ]
    return sorted(found, key=lambda each: each.path)


def protect(service: Service, caller: Caller, stack: Stack, path: str | None) -> bool:
    """Returns False if it already was."""
    tree = service.view(stack).tree
    resource = None if path is None else resource_at(tree, stack, path)
    protection = Protection(
        root_id=stack.root_id,
        stack_id=resource.stack_id if resource else stack.id,
        resource=resource.name if resource else None,
        resource_created_at=resource.created_at if resource else None,
        author=caller.user_name,
        created_at=time.time(),
    )
    with service.store.write(root_id=stack.root_id) as transaction:
        home = transaction.one(Stack, id=protection.stack_id)
        if home is None or home.deleted_at is not None:
            raise not_found("Stack", stack.name)
        if any(map(_is_going, (home, resource))):
            message = f"It is too late to protect {path or stack.name}: it is being deleted."
            raise Refusal(message, "ActionInProgress")
        for each in transaction.all(Protection, root_id=stack.root_id):
            if each.is_of(resource) if resource else _is_of_stack(each, stack):
                return False
        transaction.put(protection)
    return True


def unprotect(service: Service, stack: Stack, path: str | None) -> bool:
    """Returns False if it was not protected. Refuses if it is, but through something else."""
    tree = service.view(stack).tree
    resource = None if path is None else resource_at(tree, stack, path)
    own = [each.protection for each in listed(service, stack) if each.path == (path or "")]
    if own:
        with service.store.write(root_id=stack.root_id) as transaction:
            transaction.remove(*own)
        return True
    place = (resource.stack_id, resource.name) if resource else (stack.id, None)
    if cover := tree.guard().cover(*place):
        message = f"{path or stack.name} has no protection of its own: {cover} is protected."
        raise Refusal(message, "HTTPBadRequest")
    return False


def spent(service: Service, stack: Stack) -> list[Protection]:
    """Those whose resources are gone, or go with the delete or abandon that `stack` is starting."""
    with service.store.read() as reader:
        stored = reader.all(Protection, root_id=stack.root_id)
        root = reader.one(Stack, id=stack.root_id) or stack
    live = {each.protection for each in listed(service, root)}
    if stack.action is Action.DELETE:
        live -= {each.protection for each in listed(service, stack)}
    return [each for each in stored if each not in live]


def refuse_harm(service: Service, asked: Stack, revision: Revision | None) -> None:
    """`asked` is the stack with the operation that a request would start."""
    operation, stored = asked.operation, service.view(asked).tree
    if operation.action is Action.DELETE and not operation.abandon:
        objections = list(_against_deleting(stored, asked))
    elif operation.action in (Action.UPDATE, Action.ROLLBACK, Action.RESTORE):
        draft = Draft(asked, revision or stored.revision(asked.revision_id), [])
        objections = list(_against_updating(service, stored, draft))
    else:
        return
    if objections:
        more = len(objections) - MOST_OBJECTIONS
        lines = [*objections[:MOST_OBJECTIONS], *([f"And {more} more."] if more > 0 else [])]
        raise Refusal("\n".join([*lines, "Nothing was changed."]), RESTRICTED)


def _against_deleting(tree: Tree, stack: Stack) -> Iterator[str]:
    guard = tree.guard()
    kept = [guard.cover(stack.id), *map(guard.keeper, tree.objects(stack.id))]
    for each in dict.fromkeys(filter(None, kept[:1] if kept[0] else kept)):
        yield f"Cannot delete {stack.name}: {each} is protected."


def _against_updating(service: Service, stored: Tree, draft: Draft) -> Iterator[str]:
    tree, stack = draft.scratch_tree(service), draft.stack
    before, after = stored.guard(), tree.guard()
    stored.load_all()
    for item in stored.loaded_objects():
        moved = tree.object(item.id) or item
        evicted = moved.role is not item.role
        cover = not item.owner_id and before.cover(item.stack_id, item.resource)
        if cover and (evicted or not after.cover(moved.stack_id, moved.resource)):
            path = stored.path_of(item.stack_id, item.resource)
            harm = "give way to a move" if evicted else "be moved out"
            yield f"{path}: it would {harm}, but {cover} is protected."

    view = ForeseenView(tree, service.runtime, stack.id)
    observer = Observer(view, Calls(service.pools, service.runtime.patience))
    objects = [item for each in tree.below(stack.id) for item in tree.objects(each.id)]
    unreadable = asyncio.run(observer.survey(objects))
    rows = Preview(view, Directory(view, foreseeing=True), unreadable).plan()
    yield from _objections(rows, "")


def _objections(rows: Sequence[Planned], way: str) -> Iterator[str]:
    for row in rows:
        path = way + row.resource.name
        if row.verdict is Verdict.REFUSE and is_objection(row.reason):
            yield f"{path}: {row.reason}."
        yield from _objections(row.children or (), f"{path}/")


def _is_of_stack(protection: Protection, stack: Stack) -> bool:
    return (protection.stack_id, protection.resource) == (stack.id, None)


def _is_going(record: Stack | Resource | None) -> bool:
    return record is not None and (record.action, record.status) == (
        Action.DELETE,
        Status.IN_PROGRESS,
    )
