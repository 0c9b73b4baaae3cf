"""Groups a tree's writes into few commits."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from stoker.model.records import Event, Resource, Stack
from stoker.store.database import Store


class JournalBroken(Exception):
    """A commit failed. Memory is now ahead of the store, so the loop must start afresh."""


@dataclass
class Batch:
    kept: dict[tuple[type, Any], Any] = field(default_factory=dict)
    removed: dict[tuple[type, Any], Any] = field(default_factory=dict)
    done: asyncio.Event = field(default_factory=asyncio.Event)

    def __bool__(self) -> bool:
        return bool(self.kept or self.removed)


def _key(record: Any) -> tuple[type, Any]:
    name = (record.stack_id, record.name) if isinstance(record, Resource) else record.id
    return type(record), name


class Journal:
    """Whatever is written between two awaits lands in the same commit."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open, self._committing = Batch(), Batch()
        self._wanted = asyncio.Event()
        self._broken: Exception | None = None

    def put(self, record: object) -> None:
        self._open.removed.pop(_key(record), None)
        self._open.kept[_key(record)] = record
        self._wanted.set()

    def remove(self, record: object) -> None:
        self._open.kept.pop(_key(record), None)
        self._open.removed[_key(record)] = record
        self._wanted.set()

    def read(self, kind: type, record_id: str) -> Any:
        """The record as it will be once all is committed."""
        for batch in (self._open, self._committing):
            if (kind, record_id) in batch.removed:
                return None
            if (found := batch.kept.get((kind, record_id))) is not None:
                return found
        with self._store.read() as reader:
            return reader.one(kind, id=record_id)

    @property
    def clean(self) -> bool:
        return not (self._open or self._committing)

    async def durable(self) -> None:
        """Returns once all that was written so far is on disk."""
        if (last := self._open or self._committing) and not self._broken:
            await last.done.wait()
        if self._broken:
            raise JournalBroken from self._broken

    async def keep_committing(self) -> None:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            self._committing, self._open = self._open, Batch()
            try:
                await asyncio.to_thread(self._commit, self._committing)
            except Exception as error:
                self._broken = error
                self._open.done.set()
                raise
            finally:
                self._committing.done.set()
            self._committing = Batch()

    def _commit(self, batch: Batch) -> None:
        ours = {item.id: item.generation for item in batch.kept.values() if type(item) is Stack}
        with self._store.write() as transaction:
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
