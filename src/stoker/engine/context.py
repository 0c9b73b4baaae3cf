"""The Context that resource types are given."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from stoker.engine.runtime import Runtime
from stoker.engine.tree import Tree
from stoker.hot.blueprint import Blueprint
from stoker.model.context import Cloud, Library, StackFacts
from stoker.model.records import Json, Object, Operation, Resource, Revision, Role, Stack
from stoker.model.types import ResourceType


class Home(StackFacts, Protocol):
    tree: Tree
    runtime: Runtime

    @property
    def cloud(self) -> Cloud: ...
    @property
    def revision(self) -> Revision: ...
    @property
    def blueprint(self) -> Blueprint: ...
    def child_of(self, item: Object) -> StackFacts | None: ...


@dataclass
class ObjectContext:
    home: Home
    kind: ResourceType
    _object: Object
    wanted: Json | None = None  # if not the recorded properties
    under: Operation | None = None  # if not the stack's own

    @property
    def object(self) -> Object:
        self._object = self.home.tree.object(self._object.id) or self._object
        return self._object

    @property
    def properties(self) -> Json:
        return self.object.properties if self.wanted is None else self.wanted

    @property
    def id(self) -> str:
        return self.object.physical_id or ""

    @property
    def seen(self) -> Json:
        return self.object.seen

    @property
    def data(self) -> Json:
        return self.object.data

    @property
    def parts(self) -> Mapping[str, Object]:
        parts = self.home.tree.parts(self.object)
        return {item.part: item for item in parts if item.role is Role.CURRENT}

    @property
    def former_parts(self) -> Sequence[Object]:
        parts = self.home.tree.parts(self.object)
        return [item for item in parts if item.role is Role.RETIRED and item.physical_id]

    @property
    def resource(self) -> Resource:
        item = self.object
        found = self.home.tree.resource(item.stack_id, item.resource)
        return found or Resource(
            stack_id=item.stack_id, name=item.resource, type=item.type, created_at=item.created_at
        )

    @property
    def stack(self) -> Stack:
        return self.home.stack

    @property
    def operation(self) -> Operation:
        return self.under or self.stack.operation

    @property
    def child(self) -> StackFacts | None:
        return self.home.child_of(self.object)

    @property
    def cloud(self) -> Cloud:
        return self.home.cloud

    @property
    def library(self) -> Library:
        return self.home.tree

    @property
    def region(self) -> str | None:
        return self.home.runtime.region

    @property
    def public_url(self) -> str:
        return self.home.runtime.public_url

    @property
    def now(self) -> float:
        return time.time()
