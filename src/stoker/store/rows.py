"""Records to rows, and back."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Generic, TypeVar

import msgspec
from sqlalchemy import Table

from stoker.model import records
from stoker.model.protection import Protection
from stoker.model.watch import Watch
from stoker.store import tables
from stoker.store.cipher import Cipher

R = TypeVar("R")


class Shape(Generic[R]):
    """How one class of record is kept. A column copies the field of its name unless `derived`."""

    def __init__(self, record: type[R], table: Table, **derived: Callable[[R], Any]) -> None:
        self.table, self._derived = table, derived
        self._record, self._decode = record, msgspec.json.Decoder(record).decode
        plain = [name for name in table.c.keys() if name not in ("sealed", "position")]  # noqa: SIM118
        self._copied = [name for name in plain if name not in derived]
        self.key = ["id"] if "id" in plain else [column.name for column in table.primary_key]

    def to_row(self, cipher: Cipher, record: R) -> dict[str, Any]:
        row = {name: getattr(record, name) for name in self._copied}
        for name, derive in self._derived.items():
            row[name] = derive(record)
        row["sealed"] = cipher.seal(self._as_json(record))
        return row

    def from_sealed(self, cipher: Cipher, sealed: bytes) -> R:
        return self._from_json(cipher.open(sealed))

    def _as_json(self, record: R) -> bytes:
        try:
            text = msgspec.json.encode(record)
        except (TypeError, ValueError):  # a key that is no text, or a guest's lone surrogate
            text = json.dumps(asdict(record), default=list).encode()  # type: ignore[call-overload]
        self._from_json(text)  # store nothing that cannot be read
        return text

    def _from_json(self, text: bytes) -> R:
        try:
            return self._decode(text)
        except msgspec.DecodeError:  # what only Python's own JSON can spell
            return msgspec.convert(json.loads(text), self._record, strict=False)


SHAPES: dict[type, Shape[Any]] = {
    records.Stack: Shape(
        records.Stack,
        tables.stacks,
        busy=lambda stack: stack.operation.open and stack.operation.direct,
        tags=lambda stack: ",".join(("", *stack.tags, "")),
    ),
    records.Revision: Shape(records.Revision, tables.revisions),
    records.Resource: Shape(records.Resource, tables.resources),
    records.Object: Shape(records.Object, tables.objects),
    records.Event: Shape(records.Event, tables.events),
    records.Signal: Shape(
        records.Signal, tables.signals, pending=lambda signal: signal.outcome is None
    ),
    records.Config: Shape(records.Config, tables.configs),
    records.Deployment: Shape(records.Deployment, tables.deployments),
    records.Snapshot: Shape(records.Snapshot, tables.snapshots),
    Protection: Shape(Protection, tables.protections),
    Watch: Shape(Watch, tables.watches),
}


def batched(items: Sequence[R], size: int) -> Iterator[Sequence[R]]:
    """Python 3.11 has no `itertools.batched`."""
    return (items[start : start + size] for start in range(0, len(items), size))


def with_content(stored: records.Revision, blob: Callable[[str], Any]) -> records.Revision:
    """A stored revision has digests in the place of its template and its files."""
    files = StoredFiles(stored.files[""], blob)
    return replace(stored, template=blob(str(stored.template)), files=files)


class StoredFiles(Mapping[str, str]):
    """A revision's files, each read when first needed. A nested stack shares its parent's."""

    def __init__(self, digest: str, read: Callable[[str], Any]) -> None:
        self.digest, self._read = digest, read
        self._manifest: dict[str, str] = read(digest)

    def __getitem__(self, name: str) -> str:
        content: str = self._read(self._manifest[name])
        return content

    def __contains__(self, name: object) -> bool:
        return name in self._manifest

    def __iter__(self) -> Iterator[str]:
        return iter(self._manifest)

    def __len__(self) -> int:
        return len(self._manifest)
