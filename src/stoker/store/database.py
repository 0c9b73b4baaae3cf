"""Opens the database, brings its schema up to date, and hands out readers and transactions."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from cachetools import LRUCache, cached
from sqlalchemy import select

from stoker.model.records import Revision
from stoker.store import schema, tables
from stoker.store.backend import Backend, Scope
from stoker.store.cipher import Cipher
from stoker.store.errors import StoreUnavailable, explained
from stoker.store.reader import Reader
from stoker.store.rows import with_content
from stoker.store.schema import MIGRATIONS
from stoker.store.sqlite import Sqlite
from stoker.store.transaction import Transaction

__all__ = ["MIGRATIONS", "Store"]

CACHED_REVISIONS = 4096
CACHED_BLOB_BYTES, CACHED_BLOBS = 24 * 2**20, 100_000  # at most
_KEPT_OUTSIDE = b"outside"  # so that no row passes for it, nor it for a row


class Store:
    def __init__(self, path: Path | str, cipher: Cipher) -> None:
        """`path` is SQLite's file, or PostgreSQL's URL. Raises WrongKey and StoreUnavailable."""
        self.cipher, self.backend = cipher, _backend(path)
        self._awaited: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()
        # Neither ever changes.
        self._lean_revision = lru_cache(CACHED_REVISIONS)(self._read_revision)
        blobs: LRUCache[Any, tuple[Any, int]] = LRUCache(CACHED_BLOB_BYTES, itemgetter(1))
        self._sized_blob = cached(blobs, lock=threading.Lock())(self._read_blob)
        try:
            with explained(), self.backend.writing(Scope()) as connection:
                schema.upgrade(connection, cipher)
                self.backend.prepare(connection)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with explained(), self.backend.reading() as connection:
            yield Reader(connection, self.cipher, self._blob)

    @contextmanager
    def write(
        self, *, project_id: str | None = None, root_id: str | None = None, epoch: int | None = None
    ) -> Iterator[Transaction]:
        """No other writer of that project or tree runs meanwhile; with neither, none at all.

        In a cluster, the work that it stores is queued in the same commit.
        """
        scope = Scope(project_id=project_id, root_id=root_id, epoch=epoch)
        with explained(), self.backend.writing(scope) as connection:
            transaction = Transaction(connection, self.cipher, self._blob, self.backend.insert)
            yield transaction
            if epoch is None:  # a loop needs no word of its own work
                self.backend.announce(connection, scope, transaction.woken)
        for signal_id in transaction.answered:
            if awaited := self._awaited.get(signal_id):
                awaited.set()

    def outcome_of(self, signal_id: str) -> threading.Event:
        """It is set once this process has stored the outcome. Another node's commit is not seen."""
        return self._awaited.setdefault(signal_id, threading.Event())

    def revision(self, revision_id: str) -> Revision:
        return with_content(self._lean_revision(revision_id), self._blob)

    def seal(self, plain: bytes) -> bytes:
        """For what a client keeps, and any node must be able to read."""
        return self.cipher.seal(plain, _KEPT_OUTSIDE)

    def unseal(self, sealed: bytes) -> bytes:
        """Raises WrongKey."""
        return self.cipher.open(sealed, _KEPT_OUTSIDE)

    def digest(self, plain: bytes) -> str:
        """Names content, the same on all nodes, without letting a guess at it be checked."""
        return self.cipher.digest(plain)

    def close(self) -> None:
        self.backend.close()

    def _read_revision(self, revision_id: str) -> Revision:
        with self.read() as reader:
            (stored,) = reader.all(Revision, id=revision_id)
        return stored

    def _blob(self, digest: str) -> Any:
        return self._sized_blob(digest)[0]

    def _read_blob(self, digest: str) -> tuple[Any, int]:
        with explained(), self.backend.reading() as connection:
            query = select(tables.blobs.c.sealed).where(tables.blobs.c.id == digest)
            plain = self.cipher.open(connection.execute(query).scalar_one())
        return json.loads(plain), max(len(plain), CACHED_BLOB_BYTES // CACHED_BLOBS)


def _backend(place: Path | str) -> Backend:
    if isinstance(place, Path) or "://" not in place:
        return Sqlite(Path(place))
    try:
        from stoker.store.postgres import Postgres
    except ImportError as error:
        raise StoreUnavailable('PostgreSQL needs `pip install "stoker[postgres]"`') from error
    return Postgres(place)
