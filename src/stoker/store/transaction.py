"""Writes. All that one transaction does is on disk together, or not at all."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from sqlalchemy import Connection, Executable, Table, bindparam, delete
from sqlalchemy.dialects import sqlite

from stoker.model.records import Revision, Signal, Stack
from stoker.store import tables
from stoker.store.cipher import Cipher
from stoker.store.reader import Reader
from stoker.store.rows import SHAPES, StoredFiles, batched

Insert = Callable[[Table], Any]

ROWS_AT_ONCE = 500  # so that a node is never silent for long while it holds a lock


@cache
def _upsert(insert: Insert, table: Table, key: tuple[str, ...]) -> Executable:
    statement = insert(table).inline()
    others = (column.name for column in table.c if not column.primary_key)
    fresh = {name: statement.excluded[name] for name in others if name not in key}
    upsert: Executable = statement.on_conflict_do_update(index_elements=key, set_=fresh)
    return upsert


@cache
def _keep_blob(insert: Insert) -> Executable:
    statement: Executable = insert(tables.blobs).on_conflict_do_nothing()
    return statement


class Transaction(Reader):
    def __init__(
        self,
        connection: Connection,
        cipher: Cipher,
        blob: Callable[[str], Any],
        insert: Insert = sqlite.insert,
    ) -> None:
        super().__init__(connection, cipher, blob)
        self._insert = insert
        self.woken: set[str] = set()  # the roots for which it has stored work
        self.answered: list[str] = []  # the signals whose outcomes it has stored

    def put(self, *records: object) -> None:
        """Insert the records, or overwrite those with the same keys."""
        for kind, same in _by_class(records).items():
            shape = SHAPES[kind]
            storable = self._without_content(same) if kind is Revision else same
            upsert = _upsert(self._insert, shape.table, tuple(shape.key))
            for some in batched(storable, ROWS_AT_ONCE):
                self._connection.execute(upsert, [shape.to_row(self._cipher, it) for it in some])
            if kind in (Stack, Signal):
                self.woken.update(record.root_id for record in same)
            if kind is Signal:
                self.answered += [signal.id for signal in same if signal.outcome is not None]

    def remove(self, *records: object) -> None:
        for kind, same in _by_class(records).items():
            table, key = SHAPES[kind].table, SHAPES[kind].key
            statement = delete(table).where(*(table.c[name] == bindparam(name) for name in key))
            keys = [{name: getattr(record, name) for name in key} for record in same]
            self._connection.execute(statement, keys)

    def _without_content(self, revisions: list[Revision]) -> list[Revision]:
        """Store templates and files as blobs, and leave their digests in the revisions."""
        blobs: dict[str, bytes] = {}

        def keep(content: Any) -> str:
            plain = json.dumps(content).encode()
            blobs[digest := self._cipher.digest(plain)] = plain
            return digest

        def manifest(revision: Revision) -> str:
            if isinstance(revision.files, StoredFiles):
                return revision.files.digest
            return keep({name: keep(text) for name, text in sorted(revision.files.items())})

        lean = [
            replace(revision, template=keep(revision.template), files={"": manifest(revision)})
            for revision in revisions
        ]
        # In one order, or two trees that bring the same files could each wait for the other.
        rows = [{"id": key, "sealed": self._cipher.seal(blobs[key])} for key in sorted(blobs)]
        self._connection.execute(_keep_blob(self._insert), rows)
        return lean


def _by_class(records: Iterable[object]) -> dict[type, list[Any]]:
    grouped: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        grouped[type(record)].append(record)
    return grouped
