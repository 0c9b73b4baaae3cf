"""Opens the database, brings its schema up to date, and hands out readers and transactions."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, create_engine, event, select

from stoker.model.records import Revision
from stoker.store import tables
from stoker.store.cipher import Cipher
from stoker.store.reader import Reader
from stoker.store.transaction import Transaction

MIGRATIONS = Path(__file__).with_name("migrations")
CACHED_REVISIONS = 4096
CACHED_BLOBS = 512


class Store:
    def __init__(self, path: Path, cipher: Cipher) -> None:
        """Raises WrongKey if the database was written with another key."""
        self._cipher = cipher
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"isolation_level": None, "timeout": 60},
            pool_size=8,
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _make_durable)
        self._one_writer = threading.Lock()  # SQLite's own lock is waited for by sleeping
        # Neither ever changes.
        self.revision = lru_cache(CACHED_REVISIONS)(self._read_revision)
        self._blob = lru_cache(CACHED_BLOBS)(self._read_blob)
        self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self._begin("BEGIN") as connection:
            yield Reader(connection, self._cipher, self._blob)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._one_writer, self._begin("BEGIN IMMEDIATE") as connection:
            yield Transaction(connection, self._cipher, self._blob)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _begin(self, statement: str) -> Iterator[Connection]:
        with self._engine.begin() as connection:
            connection.exec_driver_sql(statement)
            yield connection

    def _read_revision(self, revision_id: str) -> Revision:
        with self.read() as reader:
            return reader.revision(revision_id)

    def _read_blob(self, digest: str) -> Any:
        with self._engine.connect() as connection:
            query = select(tables.blobs.c.sealed).where(tables.blobs.c.id == digest)
            return json.loads(self._cipher.open(connection.execute(query).scalar_one()))

    def _upgrade(self) -> None:
        with self._begin("BEGIN IMMEDIATE") as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")
            if sample := connection.scalar(select(tables.stacks.c.sealed).limit(1)):
                self._cipher.open(sample)


def _make_durable(connection: Any, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
