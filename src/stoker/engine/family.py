"""What the views of one tree share."""

import weakref
from collections.abc import Callable
from typing import Any

from stoker.engine.runtime import Runtime
from stoker.engine.tree import Tree
from stoker.hot.blueprint import Blueprint
from stoker.hot.haste import may_take_long
from stoker.model.context import Cloud


class Family:
    """It holds no view strongly: with a cycle, only a full collection would free a large tree."""

    def __init__(self, tree: Tree, runtime: Runtime, cloud: Cloud | None) -> None:
        self._tree, self._runtime, self._cloud = tree, runtime, cloud
        self.views: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self.viewed: set[str] = set()  # ids of stacks
        # By stack, and by revision unless it is the present one:
        self.bound: dict[tuple[str, str | None], tuple[str, Blueprint]] = {}
        self.fingerprints: dict[str, str] = {}  # by revision

    def cloud(self) -> Cloud:
        may_take_long()
        return self._cloud or self._runtime.clouds.of(self._tree.stack(self._tree.root_id))

    def cloud_finder(self) -> Callable[[], Cloud]:
        """A shared blueprint outlives the views, and must not keep their whole tree alive."""
        itself, runtime, root_id = weakref.ref(self), self._runtime, self._tree.root_id
        return lambda: (itself() or Family(Tree(runtime.store, root_id), runtime, None)).cloud()
