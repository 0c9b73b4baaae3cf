"""Records to rows, and back."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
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
        self._adapter = TypeAdapter(record)
        plain = [name for name in table.c.keys() if name not in ("sealed", "position")]  # noqa: SIM118
        self._copied = [name for name in plain if name not in derived]
        self.key = ["id"] if "id" in plain else [column.name for column in table.primary_key]

    def to_row(self, cipher: Cipher, record: R) -> dict[str, Any]:
        row = {name: getattr(record, name) for name in self._copied}
        row |= {name: derive(record) for name, derive in self._derived.items()}
        return row | {"sealed": cipher.seal(self._as_json(record))}

    def _as_json(self, record: R) -> bytes:
        try:
            return self._adapter.dump_json(record, warnings="error")
        except ValueError:  # a field of another type, or a lone surrogate that a guest sent
            text = json.dumps(self._adapter.dump_python(record, warnings=False), default=list)
            self._adapter.validate_python(json.loads(text))  # store nothing that cannot be read
            return text.encode()

    def from_sealed(self, cipher: Cipher, sealed: bytes) -> R:
        return self._adapter.validate_python(json.loads(cipher.open(sealed)))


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
