"""Writes. All that one transaction does is on disk together, or not at all."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from sqlalchemy import Executable, Table, bindparam, delete
from sqlalchemy.dialects.sqlite import insert

from stoker.model.records import Revision
from stoker.store import tables
from stoker.store.reader import Reader
from stoker.store.rows import SHAPES, StoredFiles


@cache
def _upsert(table: Table, key: tuple[str, ...]) -> Executable:
    statement = insert(table)
    others = (column.name for column in table.c if not column.primary_key)
    fresh = {name: statement.excluded[name] for name in others if name not in key}
    return statement.on_conflict_do_update(index_elements=key, set_=fresh)


_KEEP_BLOB = insert(tables.blobs).on_conflict_do_nothing()


class Transaction(Reader):
    def put(self, *records: object) -> None:
        """Insert the records, or overwrite those with the same keys."""
        for kind, same in _by_class(records).items():
            shape = SHAPES[kind]
            storable = self._without_content(same) if kind is Revision else same
            rows = [shape.to_row(self._cipher, record) for record in storable]
            self._connection.execute(_upsert(shape.table, tuple(shape.key)), rows)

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
        rows = [{"id": key, "sealed": self._cipher.seal(plain)} for key, plain in blobs.items()]
        self._connection.execute(_KEEP_BLOB, rows)
        return lean


def _by_class(records: Iterable[object]) -> dict[type, list[Any]]:
    grouped: dict[type, list[Any]] = defaultdict(list)
    for record in records:
        grouped[type(record)].append(record)
    return grouped
