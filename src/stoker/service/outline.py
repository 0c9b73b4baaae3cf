"""A stack at a glance: its place in its tree, its resources, and its latest events.

No nested stack is loaded but a group's, so the cost does not grow with what its members hold.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from stoker.engine.view import StackView
from stoker.model.records import Event, Object, Resource, Role, Stack, Status
from stoker.resources.groups.base import Group
from stoker.service import reading
from stoker.service.core import Service
from stoker.service.errors import not_found
from stoker.store.queries import EventQuery, Page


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


def is_group(view: StackView, item: Object) -> bool:
    return isinstance(view.runtime.types.get(item.type), Group)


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


def latest_events(
    service: Service, stack: Stack, page: Page, *, failures_only: bool
) -> list[tuple[Event, Sequence[str]]]:
    """Of a stack and all below it, each with the resource names that lead to its own."""
    matching = {"status": [Status.FAILED]} if failures_only else {}
    query = EventQuery(stack_ids=(), matching=matching, page=page)
    events, _ = reading.events(service, stack, query, service.runtime.limits.nesting)
    with service.store.read() as reader:

        @cache
        def path_of(stack_id: str | None) -> tuple[str, ...]:
            if stack_id == stack.id:
                return ()
            if (inner := reader.one(Stack, id=stack_id)) is None:
                raise not_found("Stack", str(stack_id))
            return (*path_of(inner.parent_id), str(inner.parent_resource))

        return [(it, (*path_of(it.stack_id), *filter(None, [it.resource]))) for it in events]
