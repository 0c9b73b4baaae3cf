"""Protecting resources, and lifting that."""

import time
from dataclasses import dataclass

from stoker.model.caller import Caller
from stoker.model.protection import Protection
from stoker.model.records import Action, Resource, Stack, Status
from stoker.service.core import Service
from stoker.service.errors import Refusal, not_found
from stoker.service.places import resource_at


@dataclass(frozen=True)
class Listed:
    protection: Protection
    path: str  # where it is now, from the stack that was asked about; empty for that stack
    type: str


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


def _is_of_stack(protection: Protection, stack: Stack) -> bool:
    return (protection.stack_id, protection.resource) == (stack.id, None)


def _is_going(record: Stack | Resource | None) -> bool:
    return record is not None and (record.action, record.status) == (
        Action.DELETE,
        Status.IN_PROGRESS,
    )
