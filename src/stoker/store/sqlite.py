"""One file, for one process."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.dialects import sqlite

from stoker.store.backend import Scope


class Sqlite:
    insert = staticmethod(sqlite.insert)

    def __init__(self, path: Path) -> None:
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": 60},
            pool_size=8,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _make_durable)
        self._one_writer = threading.Lock()  # SQLite's own lock is waited for by sleeping

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, scope: Scope) -> Iterator[Connection]:
        with self._one_writer, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def prepare(self, connection: Connection) -> None:
        return None

    def announce(self, connection: Connection, scope: Scope, root_ids: Collection[str]) -> None:
        """The writer wakes the loop itself, and a start looks for work that was left."""

    def live_nodes(self) -> int:
        return 0  # the state directory's lock tells

    def compact(self) -> None:
        with self._one_writer, self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()


def _make_durable(connection: Any, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
