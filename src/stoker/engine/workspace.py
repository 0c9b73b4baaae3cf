"""What all the work on one tree shares."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from stoker.engine.calls import Calls
from stoker.engine.holdings import Holdings
from stoker.engine.names import Directory
from stoker.engine.observer import Observer
from stoker.engine.view import StackView
from stoker.model.frozen import replace
from stoker.model.records import Action, Event, Object, Operation, Resource, Status
from stoker.model.steps import Failure, Listen, Pause, Wait


class Running(Protocol):
    """A stack's operation, under way."""

    outcome: asyncio.Future[Failure | None]
    task: asyncio.Task[None]

    def cancel(self) -> None: ...


@dataclass
class Mandate:
    """The operation that some work is done under, and what has become of it so far."""

    operation: Operation
    directory: Directory
    unreadable: dict[str, str] = field(default_factory=dict)
    failure: Failure | None = None  # once it is set, nothing new is started
    cancelled: bool = False
    on_cancel: set[Callable[[], object]] = field(default_factory=set)
    # The visits that took something from another object, and may have to hand it back.
    takers: set[asyncio.Future[None]] = field(default_factory=set)

    def check(self) -> None:
        if self.failure is not None:
            raise Failure("Not started, as the operation had already stopped", "Aborted")


class Workspace(ABC):
    def __init__(self, view: StackView, calls: Calls) -> None:
        self.view, self.tree, self.runtime, self.calls = view, view.tree, view.runtime, calls
        self.observer, self.holdings = Observer(view, calls), Holdings(view)
        self.cloud_writes = 0
        # All by object id:
        self.locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # one verb at a time
        self.waiting: dict[str, Wait | Listen | Pause] = {}  # left in place if it is abandoned
        self.listeners: dict[str, set[Callable[[], object]]] = defaultdict(set)
        self.roused: set[str] = set()  # by a signal that its verb has not seen yet
        self._directory: tuple[str, Directory] | None = None

    @abstractmethod
    def launch(self, stack_id: str) -> Running:
        """Start the stack's operation, superseding whichever is running on it."""

    @abstractmethod
    def running(self, stack_id: str) -> Running | None: ...

    @abstractmethod
    def claim(
        self, stack_id: str, name: str, *, patiently: bool = False
    ) -> AbstractAsyncContextManager[None]:
        """Keep the resource for an operation. Any scaling of it is stopped, or else awaited."""

    @abstractmethod
    async def reapply(self, stack_id: str, name: str, mandate: Mandate) -> None:
        """Visit one resource, outside the order of its stack's operation."""

    @abstractmethod
    async def keep_pace(self) -> None:
        """Wait, if many records are still to be committed."""

    def mandate(self, operation: Operation) -> Mandate:
        if self._directory is None or self._directory[0] != operation.cause:
            self._directory = operation.cause, Directory(self.view)
        return Mandate(operation, self._directory[1])

    def ring(self, object_id: str) -> None:
        for listener in list(self.listeners.get(object_id, ())):
            listener()

    def set_status(
        self,
        resource: Resource,
        action: Action,
        status: Status,
        reason: str = "state changed",
        item: Object | None = None,
    ) -> Resource:
        """Store a resource's new status, and announce it."""
        latest = self.tree.resource(resource.stack_id, resource.name) or resource
        updated_at = time.time() if action is Action.UPDATE else latest.updated_at
        latest = replace(latest, action=action, status=status, reason=reason, updated_at=updated_at)
        self.announce(latest, action, status, reason, item)
        return self.tree.put(latest)

    def announce(
        self, resource: Resource, action: Action, status: Status, reason: str, item: Object | None
    ) -> None:
        event = Event(
            stack_id=resource.stack_id,
            root_id=self.tree.root_id,
            resource=resource.name,
            type=resource.type,
            physical_id=item.physical_id if item else None,
            action=action,
            status=status,
            reason=reason,
            time=time.time(),
        )
        self.tree.put(event)
