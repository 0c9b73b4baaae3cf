"""A stack at a glance: its place in its tree, and its resources.

No nested stack is loaded but a group's, so the cost does not grow with what its members hold.
"""

from collections import Counter
from dataclasses import dataclass

from stoker.engine.view import StackView
from stoker.model.records import Object, Resource, Role, Stack
from stoker.service.places import is_group


@dataclass(frozen=True)
class Node:
    resource: Resource
    item: Object | None  # its newest attempt
    nested: tuple[str, str] | None  # the name and the id of its nested stack
    members: Counter[str] | None  # of a group: how many are in each state


@dataclass(frozen=True)
class Ancestor:
    stack: Stack
    resource: str  # that leads down from it
    is_group: bool


def nodes(view: StackView) -> list[Node]:
    tree, store = view.tree, view.runtime.store
    with store.read() as reader:
        names = {stack_id: name for stack_id, name, _ in reader.lineage(tree.root_id)}
    found = []
    for name, resource in tree.resources(view.stack_id).items():
        item = tree.main(view.stack_id, name, Role.PENDING, Role.CURRENT, Role.RETIRED)
        nested = (names[item.id], item.id) if item and item.id in names else None
        members = None
        if item and is_group(view, item):
            with store.read() as reader:
                members = Counter(each.state for each in reader.all(Resource, stack_id=item.id))
        found.append(Node(resource, item, nested, members))
    return found


def ancestors(view: StackView, stack: Stack) -> list[Ancestor]:
    """From the root down."""
    found: list[Ancestor] = []
    with view.runtime.store.read() as reader:
        while stack.parent_id and (parent := reader.one(Stack, id=stack.parent_id)):
            item = reader.one(Object, id=stack.id)
            grouped = item is not None and is_group(view, item)
            found.insert(0, Ancestor(parent, str(stack.parent_resource), grouped))
            stack = parent
    return found
