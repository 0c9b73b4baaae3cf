"""Pages of stacks and events. As in Heat, a marker that names nothing starts from the top."""

from dataclasses import replace

from stoker.model.records import Event, Stack
from stoker.service.core import Service
from stoker.store.queries import Page, StackQuery


def stacks(service: Service, query: StackQuery) -> list[Stack]:
    with service.store.read() as reader:
        last = reader.one(Stack, id=query.page.marker) if query.page.marker else None
        if last is None or query.project_id not in (None, last.project_id):
            query = replace(query, page=replace(query.page, marker=None))
        return reader.stacks(query)


def count_stacks(service: Service, query: StackQuery) -> int:
    with service.store.read() as reader:
        return reader.count_stacks(query)


def event_page(service: Service, stack: Stack, page: Page) -> Page:
    with service.store.read() as reader:
        last = reader.one(Event, id=page.marker) if page.marker else None
    return page if last and last.root_id == stack.root_id else replace(page, marker=None)
