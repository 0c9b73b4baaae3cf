"""Reads, all from one consistent view of the database."""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Table, bindparam, func, select, text, union

from stoker.model.records import (
    Config,
    Deployment,
    Event,
    Object,
    Resource,
    Revision,
    Signal,
    Snapshot,
    Stack,
)
from stoker.model.watch import Watch
from stoker.store import tables
from stoker.store.cipher import Cipher
from stoker.store.queries import EventQuery, Page, StackQuery, paged
from stoker.store.rows import SHAPES, with_content

R = TypeVar("R")

stacks, objects, signals = tables.stacks, tables.objects, tables.signals


@cache
def _matching(table: Table, columns: tuple[str, ...]) -> Executable:
    query = select(table.c.sealed).where(*(table.c[name] == bindparam(name) for name in columns))
    return query.order_by(
        *(table.c[name] for name in ("position", "created_at") if name in table.c)
    )


# Building a statement costs more than running it, so the frequent ones are built once.
_OF_ROOT = stacks.c.root_id == bindparam("root_id")
_LIVE = _OF_ROOT, stacks.c.deleted_at.is_(None)
_TREE = (
    select(stacks.c.sealed).where(*_LIVE),
    *(
        select(table.c.sealed).join(stacks, stacks.c.id == table.c.stack_id).where(*_LIVE)
        for table in (tables.resources, objects)
    ),
)
_NAMED = (
    select(stacks.c.sealed)
    .where(stacks.c.project_id == bindparam("project_id"), stacks.c.name == bindparam("name"))
    .where(stacks.c.deleted_at.is_(None))
    .order_by(stacks.c.depth)
    .limit(1)
)
_BUSY = select(stacks.c.sealed).where(_OF_ROOT, text("busy")).order_by(stacks.c.depth)
_RESTLESS = select(objects.c.sealed).where(  # few are, while a tree can have many stacks
    text("restless"),
    select(stacks.c.root_id).where(stacks.c.id == objects.c.stack_id).scalar_subquery()
    == bindparam("root_id"),
)
_PENDING = (
    select(signals.c.sealed)
    .where(signals.c.root_id == bindparam("root_id"), text("pending"))
    .order_by(signals.c.position)
)
_GENERATIONS = select(stacks.c.id, stacks.c.generation).where(
    stacks.c.id.in_(bindparam("ids", expanding=True))
)


class Reader:
    def __init__(self, connection: Connection, cipher: Cipher, blob: Callable[[str], Any]) -> None:
        self._connection, self._cipher, self._blob = connection, cipher, blob

    def all(self, record: type[R], **columns: Any) -> list[R]:
        """The records whose columns have these values, oldest first."""
        return self._fetch(record, _matching(SHAPES[record].table, tuple(columns)), columns)

    def one(self, record: type[R], **columns: Any) -> R | None:
        return next(iter(self.all(record, **columns)), None)

    def revision(self, revision_id: str) -> Revision:
        (stored,) = self.all(Revision, id=revision_id)
        return with_content(stored, self._blob)

    def stack_named(self, project_id: str, name: str) -> Stack | None:
        """A live stack. A root comes before a nested stack of the same name."""
        return next(
            iter(self._fetch(Stack, _NAMED, {"project_id": project_id, "name": name})), None
        )

    def stacks(self, query: StackQuery) -> list[Stack]:
        return self._fetch(Stack, query.statement())

    def count_stacks(self, query: StackQuery) -> int:
        counting = select(func.count()).select_from(stacks).where(*query.conditions())
        return self._connection.execute(counting).scalar_one()

    def tree(self, root_id: str) -> tuple[list[Stack], list[Resource], list[Object]]:
        """Every live stack of a tree, with its resources and objects."""
        root, (own, resources, items) = {"root_id": root_id}, _TREE
        found = self._fetch(Stack, own, root)
        return found, self._fetch(Resource, resources, root), self._fetch(Object, items, root)

    def lineage(self, root_id: str) -> list[tuple[str, str, str | None]]:
        """The id, name and parent of each stack that a tree has ever had, parents first."""
        query = select(stacks.c.id, stacks.c.name, stacks.c.parent_id).order_by(stacks.c.depth)
        rows = self._connection.execute(query.where(stacks.c.root_id == root_id))
        return [(row.id, row.name, row.parent_id) for row in rows]

    def busy_stacks(self, root_id: str) -> list[Stack]:
        return self._fetch(Stack, _BUSY, {"root_id": root_id})

    def restless_objects(self, root_id: str) -> list[Object]:
        return self._fetch(Object, _RESTLESS, {"root_id": root_id})

    def pending_signals(self, root_id: str) -> list[Signal]:
        return self._fetch(Signal, _PENDING, {"root_id": root_id})

    def roots_with_work(self) -> list[str]:
        restless = select(stacks.c.root_id).join(objects, stacks.c.id == objects.c.stack_id)
        query = union(
            select(stacks.c.root_id).where(text("busy")),
            select(signals.c.root_id).where(text("pending")),
            restless.where(text("restless")),
        )
        return list(self._connection.scalars(query))

    def count_work(self) -> dict[str, int]:
        def count(table: Table, condition: str) -> int:
            query = select(func.count()).select_from(table).where(text(condition))
            return self._connection.execute(query).scalar_one()

        return {"busy_stacks": count(stacks, "busy"), "pending_signals": count(signals, "pending")}

    def generations(self, stack_ids: Collection[str]) -> dict[str, int]:
        rows = self._connection.execute(_GENERATIONS, {"ids": list(stack_ids)})
        return {row.id: row.generation for row in rows}

    def events(self, query: EventQuery) -> list[Event]:
        return self._fetch(Event, query.statement())

    def configs(self, project_id: str | None, page: Page) -> list[Config]:
        table = tables.configs
        query = select(table.c.sealed)
        if project_id is not None:
            query = query.where(table.c.project_id == project_id)
        return self._fetch(Config, paged(query, table, ["created_at", "id"], page))

    def server(self, project_id: str, server_id: str) -> Object | None:
        """The object that made that server, if a stack of the project has one."""
        query = select(objects.c.sealed).join(stacks, stacks.c.id == objects.c.stack_id)
        query = query.where(objects.c.physical_id == server_id, stacks.c.project_id == project_id)
        return next((item for item in self._fetch(Object, query) if not item.external), None)

    def offered(self, project_id: str, server_id: str) -> list[tuple[Deployment, Config]]:
        """What a server's guest is to run, in one indexed read."""
        deployments, configs = tables.deployments, tables.configs
        query = (
            select(deployments.c.sealed, configs.c.sealed)
            .join(configs, configs.c.id == deployments.c.config_id)
            .where(deployments.c.project_id == project_id, deployments.c.server_id == server_id)
            .order_by(deployments.c.created_at)
        )
        return [
            (self._open(Deployment, deployment), self._open(Config, config))
            for deployment, config in self._connection.execute(query)
        ]

    def due_watches(self, now: float, limit: int) -> list[Watch]:
        table = tables.watches
        query = select(table.c.sealed).where(table.c.due_at <= now).order_by(table.c.due_at)
        return self._fetch(Watch, query.limit(limit))

    def signals(self, root_id: str, page: Page) -> list[Signal]:
        query = select(signals.c.sealed).where(signals.c.root_id == root_id)
        return self._fetch(Signal, paged(query, signals, ["position"], page))

    def snapshots(self, stack_id: str) -> list[Snapshot]:
        return self.all(Snapshot, stack_id=stack_id)

    def _fetch(self, record: type[R], query: Executable, values: Any = None) -> list[R]:
        decode, cipher = SHAPES[record].from_sealed, self._cipher
        return [decode(cipher, row[0]) for row in self._connection.execute(query, values).all()]

    def _open(self, record: type[R], sealed: bytes) -> R:
        found: R = SHAPES[record].from_sealed(self._cipher, sealed)
        return found
