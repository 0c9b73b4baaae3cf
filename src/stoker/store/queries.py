"""Filtered, sorted and paged listings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Select, Table, and_, func, literal, or_, select, tuple_

from stoker.store.tables import events, stacks

STACK_SORT_KEYS = ("name", "status", "created_at", "updated_at")
EVENT_SORT_KEYS = ("time", "type")


@dataclass(frozen=True, kw_only=True)
class Page:
    limit: int | None = None
    marker: str | None = None  # the id of the last item of the page before
    sort_keys: Sequence[str] = ()
    descending: bool = False


@dataclass(frozen=True, kw_only=True)
class StackQuery:
    project_id: str | None  # none for every project's
    # Values to match, by column: id, name, action, status, owner, project_id or parent_id.
    matching: Mapping[str, Sequence[str]] = field(default_factory=dict)
    states: Sequence[tuple[str | None, str]] = ()  # (action or none, status): any of them
    deleted: bool = False
    nested: bool = False
    all_tags: Sequence[str] = ()
    any_tags: Sequence[str] = ()
    not_all_tags: Sequence[str] = ()
    not_any_tags: Sequence[str] = ()
    page: Page = Page(descending=True)

    def conditions(self) -> list[ColumnElement[bool]]:
        found: list[ColumnElement[bool]] = [
            stacks.c[name].in_(values) for name, values in self.matching.items()
        ]
        if self.project_id is not None:
            found.append(stacks.c.project_id == self.project_id)
        if not self.deleted:
            found.append(stacks.c.deleted_at.is_(None))
        if not self.nested:
            found.append(stacks.c.parent_id.is_(None))
        if self.states:
            found.append(or_(*(_in_state(*state) for state in self.states)))
        for tags, combine, wanted in (
            (self.all_tags, and_, True),
            (self.any_tags, or_, True),
            (self.not_all_tags, and_, False),
            (self.not_any_tags, or_, False),
        ):
            if tags:
                has = combine(*map(_has_tag, tags))
                found.append(has if wanted else ~has)
        return found

    def statement(self) -> Select[Any]:
        keys = [*(self.page.sort_keys or ["created_at"]), "id"]
        return paged(select(stacks.c.sealed).where(*self.conditions()), stacks, keys, self.page)


@dataclass(frozen=True, kw_only=True)
class EventQuery:
    stack_ids: Sequence[str]
    resources: Sequence[str] = ()  # a stack's own events go by the stack's name
    # Values to match, by column: id, action, status or type.
    matching: Mapping[str, Sequence[str]] = field(default_factory=dict)
    page: Page = Page()

    def statement(self) -> Select[Any]:
        query = select(events.c.sealed).where(events.c.stack_id.in_(self.stack_ids))
        query = query.where(*(events.c[name].in_(found) for name, found in self.matching.items()))
        if self.resources:
            query = query.join(stacks, stacks.c.id == events.c.stack_id)
            query = query.where(func.coalesce(events.c.resource, stacks.c.name).in_(self.resources))
        # Position is the order of commits, so following by marker never skips an event.
        keys = [key for key in self.page.sort_keys if key != "time"]
        return paged(query, events, [*keys, "position"], self.page)


def _has_tag(tag: str) -> ColumnElement[bool]:
    """Not with LIKE, which in SQLite ignores case."""
    return func.replace(stacks.c.tags, literal(f",{tag},", stacks.c.tags.type), "") != stacks.c.tags


def _in_state(action: str | None, status: str) -> ColumnElement[bool]:
    same_status = stacks.c.status == status
    return same_status if action is None else and_(stacks.c.action == action, same_status)


def paged(query: Select[Any], table: Table, keys: Sequence[str], page: Page) -> Select[Any]:
    def sortable(source: Any) -> list[Any]:
        columns = [source.c[key] for key in keys]
        return [func.coalesce(each, 0) if each.name == "updated_at" else each for each in columns]

    columns = sortable(table)
    if page.marker is not None:
        other = table.alias()
        last = select(*sortable(other)).where(other.c.id == page.marker).scalar_subquery()
        query = query.where(tuple_(*columns) < last if page.descending else tuple_(*columns) > last)
    order = [column.desc() for column in columns] if page.descending else columns
    return query.order_by(*order).limit(page.limit)
