"""What every use case works with."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from stoker.engine.pools import Pools
from stoker.engine.runtime import Clouds, Runtime
from stoker.engine.tree import Tree
from stoker.engine.view import StackView
from stoker.model.caller import Caller
from stoker.model.context import Cloud
from stoker.model.records import Json, Stack
from stoker.service.errors import Refusal, not_found
from stoker.store.database import Store
from stoker.store.errors import StoreUnavailable


class Tenancy(Clouds, Protocol):
    @property
    def cloud_id(self) -> str:
        """Names the cloud for good. Each stack remembers it."""

    @property
    def sole_project(self) -> str | None:
        """The one project that is served, or None if every project is."""

    @property
    def auth_url(self) -> str:
        """Where callers get their tokens."""

    def identify(self, token: str) -> Caller | None:
        """None unless Keystone vouches for the token."""

    def for_caller(self, caller: Caller) -> Cloud:
        """The connection for the reads of one request."""

    def credential(self, caller: Caller, root: Stack | None) -> Json:
        """What to store with a tree, so that `of` can act for it. Empty: keep what it has."""


class Engine(Protocol):
    @property
    def active_loops(self) -> int: ...
    def readiness(self) -> str | None: ...


@dataclass(frozen=True, kw_only=True)
class Service:
    runtime: Runtime
    tenancy: Tenancy
    wake: Callable[[str], None]  # given a root stack's id
    pools: Pools
    engine: Engine | None = None
    stacks_per_project: int | None = None
    # Why guests and alarms could not call back, if they could not.
    unreachable: str | None = None

    @property
    def store(self) -> Store:
        return self.runtime.store

    def readiness(self) -> str | None:
        """Why this process should be sent no requests, if it should not."""
        if why := self.engine and self.engine.readiness():
            return why
        try:
            with self.store.read() as reader:
                reader.one(Stack, id="")
        except StoreUnavailable:
            return "The database is not available."
        return None

    def load(self) -> Mapping[str, float]:
        """The loops are this process's own. The rest is counted in the store."""
        with self.store.read() as reader:
            stored = reader.count_work()
        return {"active_loops": self.engine.active_loops if self.engine else 0, **stored}

    def stack(self, caller: Caller, stack_id: str) -> Stack:
        """A deleted stack is still there by id."""
        with self.store.read() as reader:
            stack = reader.one(Stack, id=stack_id)
        if stack is None or not (
            caller.reaches_all_projects or stack.project_id == caller.project_id
        ):
            raise not_found("Stack", stack_id)
        return stack

    def find_stack(self, caller: Caller, name_or_id: str) -> Stack:
        with self.store.read() as reader:
            named = reader.stack_named(caller.project_id, name_or_id)
        return named or self.stack(caller, name_or_id)

    def refuse_other_cloud(self, stack: Stack) -> None:
        if stack.cloud != self.tenancy.cloud_id:
            raise Refusal(f"The stack {stack.name} belongs to another cloud or region.")

    def view(self, stack: Stack) -> StackView:
        """For reading. It loads only as much of the tree as is asked about."""
        return StackView(Tree(self.store, stack.root_id), self.runtime, stack.id)

    def glance(self, stack: Stack) -> StackView:
        """For a read that needs few of the stack's resources, or none. It loads no others."""
        (view := self.view(stack)).tree.skim(stack.id, stack)
        return view
