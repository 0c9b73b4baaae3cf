"""PostgreSQL, for any number of processes. Advisory locks keep its writers apart."""

import time
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import Connection, Engine, create_engine
from sqlalchemy.dialects import postgresql
from sqlalchemy.exc import OperationalError

from stoker.store import tables
from stoker.store.backend import Scope
from stoker.store.errors import StoreUnavailable, explained
from stoker.store.jobs import Jobs

READERS, WRITERS = 8, 6  # connections; apart, as a writer may have to read
SECONDS_TO_RECONNECT = 10  # alarms and guests do not retry, so a request sits out a restart
SECONDS_STALLED = 4  # for which a paused node may keep the others from a lock
# The first half of a lock's key. Locks are always taken in this order.
EVERYTHING, PROJECT, TREE = range(0x5707E, 0x5707E + 3)

_EVICT = f"""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND wait_event = 'ClientRead'
    AND state_change < now() - interval '{SECONDS_STALLED} seconds'
    AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = {EVERYTHING})
"""


class Postgres:
    insert = staticmethod(postgresql.insert)

    def __init__(self, url: str) -> None:
        """Raises StoreUnavailable."""
        try:
            self.settings = {"connect_timeout": "5", **psycopg.conninfo.conninfo_to_dict(url)}
        except psycopg.ProgrammingError:  # its message would quote the password
            raise StoreUnavailable("The URL must be like postgresql://USER@HOST/NAME") from None
        self._readers, self._writers = self._pool(READERS), self._pool(WRITERS)
        self._patience = 0.0  # a start says at once that the database is not there
        self.jobs = Jobs()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._begin(self._readers, "BEGIN ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection
            connection.commit()  # a rollback would make psycopg forget its prepared statements

    @contextmanager
    def writing(self, scope: Scope) -> Iterator[Connection]:
        with self._begin(self._writers, f"BEGIN; {_locking(scope)}") as connection:
            if scope.epoch is not None:
                self.jobs.confirm(connection, scope.epoch)
            yield connection
            connection.commit()

    def prepare(self, connection: Connection) -> None:
        self.jobs.install(connection)
        self._patience = SECONDS_TO_RECONNECT

    def announce(self, connection: Connection, scope: Scope, root_ids: Collection[str]) -> None:
        for root_id in sorted(root_ids):
            # A job that this one merges with may start before we commit. It then waits for this.
            if root_id != scope.root_id:
                connection.exec_driver_sql(_lock(TREE, root_id))
            self.jobs.defer(connection, root_id)

    def confirm(self, epoch: int) -> None:
        """Raises Deposed if the epoch is over."""
        with explained(), self._begin(self._readers, None) as connection:
            self.jobs.confirm(connection, epoch)

    def evict_stalled(self) -> None:
        """End the sessions that a paused node left in the middle of a write.

        The server's own timeout would miss one that stopped within a batch of statements.
        """
        with self._begin(self._readers, None) as connection:
            connection.exec_driver_sql(_EVICT)

    def live_nodes(self) -> int:
        with self._begin(self._readers, None) as connection:
            return self.jobs.live_nodes(connection)

    def compact(self) -> None:
        with self._begin(self._writers, None) as connection:
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(tables.metadata.tables)}")

    def close(self) -> None:
        self._readers.dispose()
        self._writers.dispose()

    def _pool(self, size: int) -> Engine:
        return create_engine(
            "postgresql+psycopg://",
            connect_args={**self.settings, "autocommit": True},  # each block sends its own BEGIN
            pool_size=size,
            max_overflow=0,
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )

    @contextmanager
    def _begin(self, pool: Engine, opening: str | None) -> Iterator[Connection]:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                connection = pool.connect()
                try:
                    if opening:
                        connection.exec_driver_sql(opening)
                    break
                except BaseException:
                    connection.close()
                    raise
            except OperationalError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        with connection:
            yield connection


def _locking(scope: Scope) -> str:
    if scope.project_id is None and scope.root_id is None:
        return f"SELECT pg_advisory_xact_lock({EVERYTHING}, 0)"
    named = (PROJECT, scope.project_id), (TREE, scope.root_id)
    return "; ".join(
        (
            f"SET LOCAL idle_in_transaction_session_timeout = '{SECONDS_STALLED}s'",
            f"SELECT pg_advisory_xact_lock_shared({EVERYTHING}, 0)",
            *(_lock(kind, name) for kind, name in named if name is not None),
        )
    )


def _lock(kind: int, name: str) -> str:
    return f"SELECT pg_advisory_xact_lock({kind}, {zlib.crc32(name.encode()) >> 1})"
