"""Undoes whatever is written to a database during a block."""

import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from stoker.store.tables import metadata


def rewound(database):
    return _on_sqlite(database) if isinstance(database, Path) else _on_postgres(database)


@contextmanager
def _on_sqlite(path):
    with closing(sqlite3.connect(path)) as disk, closing(sqlite3.connect(":memory:")) as image:
        disk.backup(image)
        yield
        image.backup(disk)


@contextmanager
def _on_postgres(url):
    """The queue is emptied, so the next start must find the work by itself."""
    with psycopg.connect(url) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        for table in metadata.tables:
            connection.execute(f"CREATE TEMPORARY TABLE kept_{table} AS TABLE {table}")
        connection.commit()
        yield
        connection.execute("DELETE FROM procrastinate_jobs")
        for table in metadata.tables:
            connection.execute(f"DELETE FROM {table}; INSERT INTO {table} TABLE kept_{table}")
