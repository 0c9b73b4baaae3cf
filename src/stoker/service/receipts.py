"""What became of a stack's signals."""

from stoker.engine.tree import Tree
from stoker.model.records import Signal, Stack
from stoker.service.core import Service
from stoker.service.errors import not_found
from stoker.store.queries import Page


def receipts(
    service: Service, stack: Stack, page: Page
) -> tuple[list[tuple[Signal, str]], str | None]:
    """The signals to a stack and all below it, each with its target's path; and the next marker."""
    with service.store.read() as reader:
        if page.marker and not reader.one(Signal, id=page.marker, root_id=stack.root_id):
            raise not_found("Signal", page.marker[:255])
        found = reader.signals(stack.root_id, page)
    tree = service.view(stack).tree
    located = ((each, _target(tree, stack, each)) for each in found)
    marker = found[-1].id if found and len(found) == page.limit else None
    return [(each, path) for each, path in located if path is not None], marker


def receipt(service: Service, stack: Stack, signal_id: str) -> tuple[Signal, str]:
    with service.store.read() as reader:
        found = reader.one(Signal, id=signal_id, root_id=stack.root_id)
    if found is None or (path := _target(service.view(stack).tree, stack, found)) is None:
        raise not_found("Signal", signal_id[:255])
    return found, path


def _target(tree: Tree, stack: Stack, signal: Signal) -> str | None:
    """The path from the stack; none if the signal was for another part of the tree."""
    names, home = [signal.resource] if signal.resource else [], tree.find_stack(signal.stack_id)
    while home and home.id != stack.id:
        names.insert(0, str(home.parent_resource))
        home = tree.find_stack(home.parent_id) if home.parent_id else None
    return "/".join(names) if home else None
