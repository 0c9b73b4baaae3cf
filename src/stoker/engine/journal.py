"""Groups a tree's writes into few commits."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from stoker.model.records import Config, Deployment, Event, Object, Resource, Role, Stack
from stoker.store.database import Store
from stoker.store.errors import StoreUnavailable
from stoker.store.reader import Reader

SECONDS_TO_GATHER = 0.02  # for writes that nobody is waiting for
RECORDS_AHEAD = 100  # of the last commit, before new work waits for the next
RECORDS_IN_SHORT_COMMIT = 20  # new work waits for a longer one to end


class JournalBroken(Exception):
    """A commit failed. Memory is now ahead of the store, so the loop must start afresh."""


@dataclass(frozen=True)
class Lease:
    """A node's right to write for one tree of a cluster."""

    epoch: int
    confirm: Callable[[int], None]  # raises Deposed once the epoch is over


@dataclass
class Batch:
    kept: dict[tuple[type, Any], Any] = field(default_factory=dict)
    removed: dict[tuple[type, Any], Any] = field(default_factory=dict)
    done: asyncio.Event = field(default_factory=asyncio.Event)

    def __len__(self) -> int:
        return len(self.kept) + len(self.removed)


def _key(record: Any) -> tuple[type, Any]:
    name = (record.stack_id, record.name) if isinstance(record, Resource) else record.id
    return type(record), name


class Journal:
    """Whatever is written between two awaits lands in the same commit."""

    def __init__(
        self, store: Store, root_id: str | None = None, lease: Lease | None = None
    ) -> None:
        self._store, self._root_id, self._lease = store, root_id, lease
        self._open, self._committing = Batch(), Batch()
        self._wanted, self._pacing = asyncio.Event(), asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._broken: Exception | None = None
        self._sent: set[str] = set()  # the objects for which this node has sent a create

    def put(self, record: object) -> None:
        self._open.removed.pop(_key(record), None)
        self._open.kept[_key(record)] = record
        if self._lease and type(record) is Object and record.doubted:
            self._sent.add(record.id)
        self._commit_soon()

    def remove(self, record: object) -> None:
        self._open.kept.pop(_key(record), None)
        self._open.removed[_key(record)] = record
        self._commit_soon()

    def read(self, kind: type, record_id: str) -> Any:
        """The record as it will be once all is committed."""
        for batch in (self._open, self._committing):
            if (kind, record_id) in batch.removed:
                return None
            if (found := batch.kept.get((kind, record_id))) is not None:
                return found
        with self.reading() as reader:
            return reader.one(kind, id=record_id)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        with self.minding_outages(), self._store.read() as reader:
            yield reader

    @contextmanager
    def minding_outages(self) -> Iterator[None]:
        """An outage stops the loop, and is never stored as a resource's or a signal's failure."""
        try:
            yield
        except StoreUnavailable as error:
            self._broken = self._broken or error
            raise

    @property
    def clean(self) -> bool:
        return not (self._open or self._committing)

    async def durable(self) -> None:
        """Returns once all that was written so far is on disk."""
        if (last := self._open or self._committing) and not self._broken:
            if last is self._open:
                self._wanted.set()
            await last.done.wait()
        if self._broken:
            raise JournalBroken from self._broken

    async def keep_pace(self) -> None:
        """Keeps commits short, as a long one would hold up every other stack's."""
        async with self._pacing:
            if len(self._open) > RECORDS_AHEAD:
                await self.durable()
            elif len(self._committing) > RECORDS_IN_SHORT_COMMIT:
                # Beside a busy engine, it would wait for the interpreter after each row.
                await self._committing.done.wait()

    def confirm(self) -> None:
        """From any thread. A failure here stops the loop, and is never taken for a resource's."""
        try:
            if self._lease:
                self._lease.confirm(self._lease.epoch)
        except Exception as error:
            self._broken = self._broken or error
            raise JournalBroken from error

    def unrecorded(self) -> list[Object]:
        """After a commit has failed: what was made in the cloud, and is not known in the store."""
        left = (self._committing.kept | self._open.kept).values()
        return [
            item
            for item in left
            if type(item) is Object and item.id in self._sent
            if item.physical_id and item.role is Role.PENDING
        ]

    async def keep_committing(
        self, off_thread: Callable[[Callable[[], None]], Awaitable[None]] = asyncio.to_thread
    ) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            if self._timer:
                self._timer.cancel()
                self._timer = None
            self._committing, self._open = self._open, Batch()
            try:
                if self._broken:
                    raise self._broken
                await off_thread(partial(self._commit, self._committing))
            except Exception as error:
                self._broken = error
                self._open.done.set()
                raise
            finally:
                self._committing.done.set()
            self._committing = Batch()

    def _commit_soon(self) -> None:
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SECONDS_TO_GATHER, self._wanted.set)

    def _commit(self, batch: Batch) -> None:
        ours = {item.id: item.generation for item in batch.kept.values() if type(item) is Stack}
        records = (*batch.kept.values(), *batch.removed.values())
        shared = (item.project_id for item in records if type(item) in (Config, Deployment))
        with self._store.write(
            project_id=next(shared, None),
            root_id=self._root_id,
            epoch=self._lease.epoch if self._lease else None,
        ) as transaction:
            stored = transaction.generations(ours) if ours else {}
            # A newer request owns these stacks' status. What was done in the cloud still counts.
            overtaken = {key for key, generation in stored.items() if generation > ours[key]}
            transaction.remove(*batch.removed.values())
            transaction.put(
                *(item for item in batch.kept.values() if _status_of(item) not in overtaken)
            )


def _status_of(record: object) -> str | None:
    """The id of the stack whose own status this record states, if it does."""
    if isinstance(record, Event) and record.resource is None:
        return record.stack_id
    return record.id if isinstance(record, Stack) else None
