"""The events of a stack and all below it, and where its operations began."""

from collections.abc import Collection, Iterable
from functools import cache

from stoker.model.records import Action, Event, Stack, Status
from stoker.service import reading
from stoker.service.core import Service
from stoker.service.errors import not_found
from stoker.store.queries import EventQuery, Page

Located = tuple[Event, tuple[str, ...]]  # with the resource names that lead to its own

ASKED_BY_USERS = (Action.CREATE, Action.UPDATE, Action.DELETE)


def of_tree(
    service: Service, stack: Stack, page: Page, *, failures_only: bool = False
) -> list[Event]:
    matching = {"status": [Status.FAILED]} if failures_only else {}
    query = EventQuery(stack_ids=(), matching=matching, page=page)
    return reading.events(service, stack, query, service.runtime.limits.nesting)[0]


def located(service: Service, stack: Stack, events: Iterable[Event]) -> list[Located]:
    with service.store.read() as reader:

        @cache
        def path_of(stack_id: str | None) -> tuple[str, ...]:
            if stack_id == stack.id:
                return ()
            if (inner := reader.one(Stack, id=stack_id)) is None:
                raise not_found("Stack", str(stack_id))
            return (*path_of(inner.parent_id), str(inner.parent_resource))

        return [(it, (*path_of(it.stack_id), *filter(None, [it.resource]))) for it in events]


def history(
    service: Service, stack: Stack, marker: str | None, *, latest: bool, limit: int
) -> list[Located]:
    """After `marker` or, with `latest`, from where the last create, update or delete began."""
    start = last_start(service, stack, ASKED_BY_USERS) if latest else None
    events = of_tree(service, stack, Page(limit=limit, marker=start.id if start else marker))
    return located(service, stack, [start, *events] if start else events)


def last_start(service: Service, stack: Stack, actions: Collection[Action]) -> Event | None:
    query = EventQuery(
        stack_ids=[stack.id],
        resources=[stack.name],
        matching={"action": list(actions), "status": [Status.IN_PROGRESS]},
        page=Page(descending=True),
    )
    with service.store.read() as reader:
        # A resource may have the name of its stack.
        return next((event for event in reader.events(query) if not event.resource), None)
