"""Work on every row: copying a database to another, and sealing it with another key."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Connection,
    RowMapping,
    Table,
    bindparam,
    delete,
    func,
    select,
    tuple_,
    update,
)

from stoker.store import tables
from stoker.store.backend import Scope
from stoker.store.cipher import Cipher
from stoker.store.database import Store
from stoker.store.errors import explained

ROWS_AT_ONCE = 500


class NotEmpty(Exception):
    """The database that was to be filled holds something already."""


def copy(source: Store, target: Store) -> dict[str, int]:
    """One moment of `source`, whole or not at all. Returns how many rows each table has."""
    counts = {}
    with (
        explained(),
        source.backend.reading() as reading,
        target.backend.writing(Scope()) as writing,
    ):
        for table in tables.metadata.sorted_tables:
            if table is not tables.facts and writing.scalar(select(1).select_from(table).limit(1)):
                raise NotEmpty
            writing.execute(delete(table))
            counts[table.name] = 0
            for rows in _pages(reading, table):
                for row in rows:
                    target.cipher.open(row["sealed"])  # a damaged row is found now, not in a crisis
                writing.execute(table.insert(), [dict(row) for row in rows])
                counts[table.name] += len(rows)
            _continue_numbering(writing, table)
    return counts


def copy_file(source: Path, target: Path) -> None:
    """One moment of an SQLite database, in whatever format it has."""
    with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as image:
        live.backup(image)


def reseal(store: Store, new: Cipher) -> int:
    """In one commit. Blobs keep their ids, which revisions name. Returns the number of rows."""
    count = 0
    with explained(), store.backend.writing(Scope()) as connection:
        for table in tables.metadata.sorted_tables:
            key = list(table.primary_key)
            statement = update(table).where(*(it == bindparam(f"key_{it.name}") for it in key))
            for rows in _pages(connection, table):
                resealed = [
                    {f"key_{it.name}": row[it.name] for it in key}
                    | {"sealed": new.seal(store.cipher.open(row["sealed"]))}
                    for row in rows
                ]
                connection.execute(statement, resealed)
                count += len(rows)
    return count


def _pages(connection: Connection, table: Table) -> Iterator[Sequence[RowMapping]]:
    key = list(table.primary_key)
    first = query = select(table).order_by(*key).limit(ROWS_AT_ONCE)
    while rows := connection.execute(query).mappings().all():
        yield rows
        last: list[Any] = [rows[-1][column.name] for column in key]
        query = first.where(tuple_(*key) > tuple_(*last))


def _continue_numbering(connection: Connection, table: Table) -> None:
    if "position" in table.c and connection.dialect.name == "postgresql":
        sequence = func.pg_get_serial_sequence(table.name, "position")
        connection.execute(select(func.setval(sequence, func.max(table.c.position))))
