"""Who in a tree holds what exclusively: a port, an address, a volume, a name."""

from collections import defaultdict

from stoker.engine.view import StackView
from stoker.model.records import Object
from stoker.model.steps import Failure


class Holdings:
    def __init__(self, view: StackView) -> None:
        self._view, self._tree = view, view.tree
        self._holders: dict[str, set[str]] = defaultdict(set)
        self._held: dict[str, set[str]] = {}
        self.foreseen: dict[str, set[str]] = {}  # by operation id: all that its template wants

    def holders(self, holding: str) -> list[Object]:
        while self._tree.touched:
            self._catch_up(self._tree.touched.pop())
        found = map(self._tree.object, sorted(self._holders.get(holding, ())))
        return [item for item in found if item]

    def ancestry(self, item: Object) -> list[Object]:
        """From the root stack down: the objects that it is nested in, its owner, and itself."""
        chain = [item]
        while True:
            above = chain[0].owner_id or chain[0].stack_id
            if (stack := self._tree.stack(chain[0].stack_id)).parent_id:
                self._tree.objects(stack.parent_id, stack.parent_resource)
            if (found := self._tree.object(above)) is None:
                return chain
            chain.insert(0, found)

    def _catch_up(self, object_id: str) -> None:
        for holding in self._held.pop(object_id, ()):
            self._holders[holding].discard(object_id)
        item = self._tree.object(object_id)
        if item is None or item.gone or item.external or not (item.physical_id or item.doubted):
            return
        try:
            self._held[object_id] = set(self._view.kind(item).holds(item)) - item.vacated
        except Failure:
            return
        for holding in self._held[object_id]:
            self._holders[holding].add(object_id)
