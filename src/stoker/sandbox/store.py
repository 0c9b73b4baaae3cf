"""The simulated cloud's records: indexed in memory, and written through to SQLite."""

import json
import sqlite3
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Index = str | Callable[[Record], Iterable[Hashable]]
"""A field's name, or a module-level function that gives a record's keys."""


def _keys(index: Index, record: Record | None) -> set[Hashable]:
    if record is None:
        return set()
    return {record.get(index)} if isinstance(index, str) else set(index(record))


class Table:
    """Records of one kind, by id. A record is replaced and never edited, so it can be restored."""

    def __init__(self) -> None:
        self._records: dict[str, Record] = {}
        self._indexes: dict[Index, dict[Hashable, dict[str, None]]] = {}
        self.before: dict[str, Record | None] = {}  # what the open transaction replaced

    def __iter__(self) -> Iterator[Record]:
        return iter(list(self._records.values()))

    def __contains__(self, id: str) -> bool:
        return id in self._records

    def __getitem__(self, id: str) -> Record:
        return self._records[id]

    def get(self, id: str | None) -> Record | None:
        return None if id is None else self._records.get(id)

    def put(self, record: Record) -> Record:
        self.before.setdefault(record["id"], self.get(record["id"]))
        self.replace(record["id"], record)
        return record

    def update(self, id: str, changes: Mapping[str, Any]) -> Record:
        return self.put({**self[id], **changes})

    def delete(self, id: str) -> None:
        self.before.setdefault(id, self.get(id))
        self.replace(id, None)

    def where(self, index: Index, key: Hashable) -> list[Record]:
        return [self._records[id] for id in self._built(index).get(key, ())]

    def first(self, index: Index, key: Hashable) -> Record | None:
        return self.get(next(iter(self._built(index).get(key, ())), None))

    def count(self, index: Index, key: Hashable) -> int:
        return len(self._built(index).get(key, ()))

    def counts(self, index: Index) -> dict[Any, int]:
        return {key: len(ids) for key, ids in self._built(index).items()}

    def replace(self, id: str, record: Record | None) -> None:
        """Changes memory alone, outside any transaction."""
        old = self.get(id)
        for index, entries in self._indexes.items():
            had, has = _keys(index, old), _keys(index, record)
            for key in had - has:
                del entries[key][id]
                if not entries[key]:
                    del entries[key]
            for key in has - had:
                entries.setdefault(key, {})[id] = None
        if record is None:
            self._records.pop(id, None)
        else:
            self._records[id] = record

    def _built(self, index: Index) -> dict[Hashable, dict[str, None]]:
        if index not in self._indexes:
            entries = self._indexes[index] = {}
            for id, record in self._records.items():
                for key in _keys(index, record):
                    entries.setdefault(key, {})[id] = None
        return self._indexes[index]


class Store:
    """All tables. A commit writes only the records that changed."""

    def __init__(self) -> None:
        self._tables: dict[str, Table] = {}
        self._database: sqlite3.Connection | None = None

    def __getitem__(self, kind: str) -> Table:
        if kind not in self._tables:
            self._tables[kind] = Table()
        return self._tables[kind]

    def open(self, path: Path) -> None:
        """Loads the file and holds it exclusively: two writers would each miss the other's work."""
        path.touch(mode=0o600)
        database = sqlite3.connect(path, check_same_thread=False, timeout=2)
        try:
            # Without fsync a commit survives the death of the process, but not of the machine.
            database.executescript(
                "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF;"
                "CREATE TABLE IF NOT EXISTS records (kind, id, body, PRIMARY KEY (kind, id))"
            )
        except sqlite3.Error as error:
            database.close()
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            reason = "another sandbox is using it" if busy else str(error)
            raise OSError(f"Cannot open {path}: {reason}") from error
        self._tables.clear()
        for kind, id, body in database.execute("SELECT kind, id, body FROM records ORDER BY rowid"):
            self[kind].replace(id, json.loads(body))
        self._database = database

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def commit(self) -> None:
        changed = [(kind, table) for kind, table in self._tables.items() if table.before]
        if changed and self._database:
            with self._database as database:
                for kind, table in changed:
                    for id in table.before:
                        _write(database, kind, id, table.get(id))
        for _, table in changed:
            table.before.clear()

    def rollback(self) -> None:
        for table in self._tables.values():
            for id, record in table.before.items():
                table.replace(id, record)
            table.before.clear()


def _write(database: sqlite3.Connection, kind: str, id: str, record: Record | None) -> None:
    if record is None:
        database.execute("DELETE FROM records WHERE kind = ? AND id = ?", (kind, id))
    else:
        database.execute(
            "INSERT INTO records VALUES (?, ?, ?)"
            " ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body",
            (kind, id, json.dumps(record)),
        )
