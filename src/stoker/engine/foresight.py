"""A view of a scratch tree, in which what a plan would change is not known yet."""

from collections.abc import Sequence
from typing import Any

from stoker.engine.runtime import Runtime
from stoker.engine.tree import Tree
from stoker.engine.view import StackView
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Cloud
from stoker.model.records import Object, Role
from stoker.model.types import NestingType


class ForeseenView(StackView):
    shares_blueprints = False

    def __init__(
        self, tree: Tree, runtime: Runtime, stack_id: str, cloud: Cloud | None = None
    ) -> None:
        super().__init__(tree, runtime, stack_id, cloud)
        self.unmade: set[str] = set()  # ids of objects
        self.changing: dict[str, frozenset[str]] = {}  # by object id: properties
        self.opaque: set[str] = set()  # nested stacks whose very content is not known

    def fork(self) -> "ForeseenView":
        other = ForeseenView(self.tree.scratch_copy(), self.runtime, self.stack_id, self._cloud)
        other.unmade, other.opaque = set(self.unmade), set(self.opaque)
        other.changing = dict(self.changing)
        return other

    def reference(self, resource: str) -> Any:
        item = self._foreseen(resource)
        return UNKNOWN if item is None or item.id in self.unmade else super().reference(resource)

    def attribute(self, resource: str, name: str, path: Sequence[Any]) -> Any:
        item = self._foreseen(resource)
        if item is None or not self._can_tell(item, name):
            return UNKNOWN
        return super().attribute(resource, name, path)

    def attributes(self, resource: str) -> Any:
        return UNKNOWN if self._foreseen(resource) is None else super().attributes(resource)

    def _foreseen(self, resource: str) -> Object | None:
        item = self.tree.main(self.stack_id, resource, Role.CURRENT)
        return None if item is None or item.id in self.opaque else item

    def _can_tell(self, item: Object, name: str) -> bool:
        kind = self.kind(item)
        declared = kind.attributes.get(name)
        if isinstance(kind, NestingType) or (declared and declared.predictable):
            return True
        if item.id in self.unmade:
            return False
        changed = self.changing.get(item.id, frozenset())
        if declared is None:
            return not changed
        return changed.isdisjoint((name, *declared.follows))
