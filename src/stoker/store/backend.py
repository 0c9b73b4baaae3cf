"""What differs between SQLite and PostgreSQL."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import Connection, Table


@dataclass(frozen=True, kw_only=True)
class Scope:
    """What a transaction has to itself. One that names nothing has the whole database."""

    project_id: str | None = None  # its stacks' names, its configs and its deployments
    root_id: str | None = None  # a tree of stacks
    epoch: int | None = None  # the job under which a node writes for that tree's loop


class Backend(Protocol):
    @property
    def insert(self) -> Callable[[Table], Any]:
        """The dialect's own, which knows what to do on a conflict."""

    def reading(self) -> AbstractContextManager[Connection]:
        """All its reads see the same moment."""

    def writing(self, scope: Scope) -> AbstractContextManager[Connection]:
        """Committed when the block ends. Raises Deposed if the scope's epoch is over."""

    def prepare(self, connection: Connection) -> None:
        """Make what it needs beyond Stoker's own tables."""

    def announce(self, connection: Connection, scope: Scope, root_ids: Collection[str]) -> None:
        """Have these roots reconciled, if the transaction commits."""

    def live_nodes(self) -> int:
        """How many processes are reconciling from it, as far as it knows."""

    def compact(self) -> None:
        """Leave no overwritten row in its files."""

    def close(self) -> None: ...
