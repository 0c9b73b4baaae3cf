"""Forgets deleted stacks and old events, in short commits beside a running service."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, delete, exists, select, text

from stoker.model.records import Revision, Signal
from stoker.store import tables
from stoker.store.backend import Scope
from stoker.store.database import Store
from stoker.store.errors import explained
from stoker.store.rows import SHAPES, batched

ROWS_AT_ONCE, STACKS_AT_ONCE = 500, 50

stacks, events, signals, blobs = tables.stacks, tables.events, tables.signals, tables.blobs
_OF_A_STACK = (tables.revisions, tables.resources, tables.objects, tables.snapshots, events)
_OF_A_TREE = (signals, tables.protections, tables.watches)


class Purge:
    def __init__(self, store: Store) -> None:
        self._store, self._backend = store, store.backend
        self.counts: Counter[str] = Counter()  # rows, by table

    def deleted_stacks(self, before: float) -> None:
        """Not one that a live parent still lists, nor one whose tree has a signal to deal with.

        Nor one that a resource was moved out of, as that resource's URLs go on naming it.
        """
        listed = exists().where(tables.objects.c.id == stacks.c.id)
        signalled = exists().where(signals.c.root_id == stacks.c.root_id, text("pending"))
        doomed = select(stacks.c.id, stacks.c.root_id).where(
            stacks.c.deleted_at < before, ~listed, ~signalled
        )
        rows = self._read(doomed.order_by(stacks.c.depth.desc()))
        named = {key for root_id in {row.root_id for row in rows} for key in self._left(root_id)}
        purged = [row.id for row in rows if row.id not in named]
        for ids in batched(purged, STACKS_AT_ONCE):
            with explained(), self._backend.writing(Scope()) as connection:
                for table in _OF_A_STACK:
                    self._delete(connection, table, table.c.stack_id.in_(ids))
                for table in _OF_A_TREE:
                    self._delete(connection, table, table.c.root_id.in_(ids))
                self._delete(connection, stacks, stacks.c.id.in_(ids))

    def _left(self, root_id: str) -> set[str]:
        with self._store.read() as reader:
            _, resources, _ = reader.tree(root_id)
        return {address.stack_id for resource in resources for address in resource.former}

    def old_events(self, before: float) -> None:
        """A root's own events stay, as its history is told from them."""
        own = events.c.resource.is_(None) & (events.c.stack_id == events.c.root_id)
        old = select(events.c.position).where(events.c.time < before, ~own).limit(ROWS_AT_ONCE)
        while rows := self._read(old):
            self._delete_now(events, events.c.position.in_([row.position for row in rows]))

    def old_signals(self, before: float) -> None:
        done = select(signals.c.position, signals.c.sealed).where(~signals.c.pending)
        page, last = done.order_by(signals.c.position).limit(ROWS_AT_ONCE // 10), -1
        while rows := self._read(page.where(signals.c.position > last)):
            opened = {
                row.position: SHAPES[Signal].from_sealed(self._store.cipher, row.sealed)
                for row in rows
            }
            if not (old := [at for at, signal in opened.items() if signal.received_at < before]):
                return
            self._delete_now(signals, signals.c.position.in_(old))
            last = rows[-1].position

    def unused_files(self) -> None:
        """Most of the search is done first, so that writers wait only for what came meanwhile."""
        seen: set[str] = set()
        with explained(), self._backend.reading() as connection:
            unused = set(connection.scalars(select(blobs.c.id)))
            unused.difference_update(self._used(connection, seen))
        with explained(), self._backend.writing(Scope()) as connection:
            doomed = sorted(unused.difference(self._used(connection, seen)))
            for ids in batched(doomed, ROWS_AT_ONCE):
                self._delete(connection, blobs, blobs.c.id.in_(ids))

    def _used(self, connection: Connection, seen: set[str]) -> Iterator[str]:
        """The blobs of the revisions and lists of files that are not among `seen` yet."""
        revisions, cipher = tables.revisions, self._store.cipher
        new = [key for key in connection.scalars(select(revisions.c.id)) if key not in seen]
        for ids in batched(new, ROWS_AT_ONCE):
            some = revisions.c.id.in_(ids)
            for sealed in connection.scalars(select(revisions.c.sealed).where(some)).all():
                revision = SHAPES[Revision].from_sealed(cipher, sealed)
                yield from (revision.template, manifest := revision.files[""])
                if manifest not in seen:
                    listing = select(blobs.c.sealed).where(blobs.c.id == manifest)
                    yield from json.loads(
                        cipher.open(connection.execute(listing).scalar_one())
                    ).values()
                seen.update((revision.id, manifest))

    def _read(self, query: Select[Any]) -> Sequence[Row[Any]]:
        with explained(), self._backend.reading() as connection:
            return connection.execute(query).all()

    def _delete_now(self, table: Table, which: ColumnElement[bool]) -> None:
        with explained(), self._backend.writing(Scope()) as connection:
            self._delete(connection, table, which)

    def _delete(self, connection: Connection, table: Table, which: ColumnElement[bool]) -> None:
        self.counts[table.name] += connection.execute(delete(table).where(which)).rowcount
