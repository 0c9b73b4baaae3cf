"""Procrastinate's queue, as transactions see it. A job is "reconcile this root stack".

The id of the job that is running for a root is that root's epoch: a node may write for it only
while that job still stands.
"""

import hashlib
from contextlib import suppress
from typing import Any

import psycopg
from procrastinate import App, SyncPsycopgConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.schema import SchemaManager
from sqlalchemy import Connection, text

from stoker.store.errors import Deposed, StoreUnavailable

RECONCILE = "reconcile"
NEWS = "stoker_news"  # the channel on which a loop that is already running hears of more work
LEASE_SECONDS = 5  # without a heartbeat, after which a node's stacks are taken over

_STANDS = text("SELECT 1 FROM procrastinate_jobs WHERE id = :epoch AND status = 'doing'")
_TELL = text("SELECT pg_notify(:channel, :root_id)")
_LIVE_NODES = text(
    "SELECT count(*) FROM procrastinate_workers"
    f" WHERE last_heartbeat > now() - interval '{LEASE_SECONDS} seconds'"
)


class Jobs:
    def __init__(self) -> None:
        self._app = App(connector=SyncPsycopgConnector())  # never opened: it borrows connections
        self.queue = ""

    def serve(self, cloud_id: str) -> None:
        """Each cloud has a queue, so that no node takes up a stack that it cannot reach."""
        self.queue = hashlib.sha256(cloud_id.encode()).hexdigest()[:16]

    def install(self, connection: Connection) -> None:
        if connection.scalar(text("SELECT to_regclass('procrastinate_jobs')")) is None:
            _driver(connection).execute(SchemaManager.get_schema())

    def defer(self, connection: Connection, root_id: str) -> None:
        driver = _driver(connection)
        once: dict[str, Any] = {"lock": root_id, "queueing_lock": root_id, "queue": self.queue}
        # Without the savepoint, finding one already queued would undo the caller's writes.
        try:
            with suppress(AlreadyEnqueued), driver.transaction():
                task = self._app.configure_task(RECONCILE, connection=driver, **once)
                task.defer(root_id=root_id)
        except (ConnectorException, psycopg.Error) as error:
            raise StoreUnavailable("The database is not available: no job was queued") from error
        connection.execute(_TELL, {"channel": NEWS, "root_id": root_id})

    def confirm(self, connection: Connection, epoch: int) -> None:
        if connection.scalar(_STANDS, {"epoch": epoch}) is None:
            raise Deposed

    def live_nodes(self, connection: Connection) -> int:
        return int(connection.execute(_LIVE_NODES).scalar_one())


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection
