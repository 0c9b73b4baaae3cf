"""One node's part in a cluster: it takes "reconcile this root" jobs from Procrastinate."""

import asyncio
import logging
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status

from stoker.engine.calls import finish
from stoker.engine.dispatch import Dispatcher
from stoker.engine.journal import Lease
from stoker.engine.runtime import Runtime
from stoker.store.jobs import LEASE_SECONDS, NEWS, RECONCILE
from stoker.store.postgres import Postgres

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1
POLL_SECONDS = 0.25  # a finished job does not wake the one that waited for its lock
SECONDS_BEFORE_REJOINING = 0.5
STACKS_AT_ONCE = 100_000  # a job is a task that mostly waits: the pools bound the real work


class Node(Dispatcher):
    """Its heartbeat has a thread of its own, so that a busy engine is not taken for dead."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        assert isinstance(runtime.store.backend, Postgres)
        self._database, self._store = runtime.store.backend, runtime.store
        self._member = threading.Thread(target=self._take_part, name="cluster", daemon=True)
        self._ended: dict[int, tuple[float, Job]] = {}  # jobs that should be gone by now
        self._handing_over: set[int] = set()  # jobs
        self._joined, self._leaving = threading.Event(), threading.Event()

    def start(self, cloud_id: str) -> None:
        self._database.jobs.serve(cloud_id)
        super().start(cloud_id)
        self._member.start()

    def wake(self, root_id: str) -> None:
        """The write has queued a job. This only spares a loop that runs here the wait for word."""
        self.rouse(root_id)

    def stop(self) -> None:
        """Its stacks are queued for the other nodes at once."""
        self._leaving.set()
        self._member.join()
        super().stop()

    def readiness(self) -> str | None:
        return super().readiness() or (None if self._joined.is_set() else "It is taking no work.")

    def _resume(self, root_id: str) -> None:
        with self._store.write(root_id=root_id) as transaction:
            transaction.woken.add(root_id)

    def _take_part(self) -> None:
        while not self._leaving.is_set():
            try:
                asyncio.run(self._work())
            except Exception as error:
                log.warning("Lost touch with the cluster, and will join again: %s", error)
            self._joined.clear()
            self._leaving.wait(SECONDS_BEFORE_REJOINING)

    async def _work(self) -> None:
        """Until the node stops, or any of its duties fails, as all do if PostgreSQL restarts."""
        connector = PsycopgConnector(
            kwargs=self._database.settings,
            min_size=1,
            max_size=3,
            timeout=LEASE_SECONDS,
            configure=_autocommit,
        )
        app, queue = App(connector=connector), self._database.jobs.queue
        app.task(name=RECONCILE, pass_context=True)(self._reconcile)
        # Only a worker with a periodic task notices that its heartbeat has failed, and stops.
        app.periodic(cron="0 0 1 1 *")(app.task(name="yearly", queue=queue)(_nothing))
        settings: dict[str, Any] = self._database.settings
        async with (
            await psycopg.AsyncConnection.connect(**settings, autocommit=True) as listening,
            app.open_async(),
        ):
            await listening.execute(f"LISTEN {NEWS}")
            worker = app.run_worker_async(
                queues=[queue],
                concurrency=STACKS_AT_ONCE,
                fetch_job_polling_interval=POLL_SECONDS,
                update_heartbeat_interval=HEARTBEAT_SECONDS,
                shutdown_graceful_timeout=0,
                delete_jobs="always",
                install_signal_handlers=False,
            )
            duties = worker, self._listen(listening), self._sweep(app), self._await_leaving()
            tasks = list(map(asyncio.create_task, duties))
            self._joined.set()
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            await self._end_duties(*tasks)
            if errors := [
                error for it in tasks if not it.cancelled() and (error := it.exception())
            ]:
                raise errors[0]

    async def _end_duties(self, worker: asyncio.Task[None], *others: asyncio.Task[None]) -> None:
        """A cancellation can be lost in the database's pool, so it is sent until it is heeded."""
        worker.cancel()
        pending = {worker, *others}
        while pending:
            for task in pending - {worker}:
                task.cancel()
            _, pending = await asyncio.wait(pending, timeout=HEARTBEAT_SECONDS)
            if worker in pending and not self._handing_over:  # or a second would cut that short
                worker.cancel()

    async def _reconcile(self, context: JobContext, root_id: str) -> None:
        lease = Lease(int(context.job.id or 0), self._database.confirm)
        ended = asyncio.wrap_future(self.reconcile(root_id, lease))
        try:
            await asyncio.shield(ended)
        except asyncio.CancelledError:
            self._handing_over.add(lease.epoch)
            self.release(root_id)
            await finish(ended)
            await asyncio.to_thread(self._hand_over, root_id)
            raise
        finally:
            self._handing_over.discard(lease.epoch)
            self._ended[lease.epoch] = time.monotonic(), context.job

    def _hand_over(self, root_id: str) -> None:
        """The job ends whatever happens here, so its successor must be queued, however late."""
        while True:
            try:
                return self._resume(root_id)
            except Exception:
                if self._leaving.wait(SECONDS_BEFORE_REJOINING):
                    return None  # the next node to start looks for work that has no job

    async def _listen(self, connection: psycopg.AsyncConnection[Any]) -> None:
        async for word in connection.notifies():
            self.rouse(word.payload)

    async def _sweep(self, app: App) -> None:
        """Take over from nodes that have died or stalled."""
        jobs, queue = app.job_manager, self._database.jobs.queue
        while True:
            await asyncio.to_thread(self._database.evict_stalled)
            stalled = await jobs.get_stalled_jobs(
                queue=queue, seconds_since_heartbeat=LEASE_SECONDS
            )
            for job in (*stalled, *await self._unfinished(app)):
                # Its successor comes first, so that dying between the two steps loses nothing.
                await asyncio.to_thread(self._resume, str(job.lock))
                with suppress(ConnectorException):  # another node was quicker
                    await jobs.finish_job(job, Status.FAILED, delete_job=True)
                    log.warning("Took stack %s from a node that stopped answering", job.lock)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _unfinished(self, app: App) -> list[Job]:
        """This node's jobs that ended but still stand: the worker tries only once to say so."""
        overdue = time.monotonic() - LEASE_SECONDS
        if not (old := [epoch for epoch, (at, _) in self._ended.items() if at < overdue]):
            return []
        standing = {job.id for job in await app.job_manager.list_jobs_async(status="doing")}
        for epoch in set(old) - standing:
            del self._ended[epoch]
        return [self._ended[epoch][1] for epoch in old if epoch in standing]

    async def _await_leaving(self) -> None:
        while not self._leaving.is_set():
            await asyncio.sleep(0.05)


async def _nothing(timestamp: int) -> None:
    return None


async def _autocommit(connection: psycopg.AsyncConnection[Any]) -> None:
    """So that a node that is paused between two statements holds no job's row."""
    await connection.set_autocommit(True)
