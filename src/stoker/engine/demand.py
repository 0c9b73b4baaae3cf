"""The most quota that a plan holds at any moment, beyond what is in use when it starts."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from stoker.cloud.errors import CloudError
from stoker.engine.foresight import ForeseenView
from stoker.engine.outline import Node
from stoker.model.records import Json, Object, Role
from stoker.model.steps import Failure
from stoker.model.types import ResourceType
from stoker.plan.changes import Change, Desired, Verdict
from stoker.plan.groups import Rolling
from stoker.resources.groups.base import Group


@dataclass
class Demand:
    """By quota. Both are measured from the start, and `left` may be negative."""

    peak: Counter[str] = field(default_factory=Counter)
    left: Counter[str] = field(default_factory=Counter)

    def beside(self, other: "Demand") -> None:
        """Nothing orders the two, so their peaks may fall together."""
        self.peak.update(other.peak)
        self.left.update(other.left)

    def then(self, other: "Demand") -> None:
        for name, amount in other.peak.items():
            self.peak[name] = max(self.peak[name], self.left[name] + amount)
        self.left.update(other.left)


class Reckoning:
    def __init__(self, view: ForeseenView) -> None:
        self._view = view
        self._footprints: dict[tuple[str, str], Counter[str]] = {}
        self.doubts: dict[str, str] = {}  # why something could not be counted, and the first path

    def of(self, nodes: Iterable[Node]) -> Demand:
        """A stack deletes only when all its creates are done."""
        total = Demand()
        for node in nodes:
            total.beside(self._of_resource(node))
        return total

    def _of_resource(self, node: Node) -> Demand:
        row = node.row
        if not row.changes or row.verdict is Verdict.REFUSE or node.is_leftover:
            return Demand()
        if row.children is not None:
            return self._of_nested(node)
        demand, used = Demand(), set[str]()
        with self._doubting(node):
            if row.desired and row.change:
                self._add(demand, row.desired, row.change, used)
            for item in () if row.retained else row.objects:
                if item.id not in used:
                    demand.left.subtract(held := self._held(item))
                    if row.desired and item.role is Role.PENDING:  # it is cleared away first
                        demand.peak -= held
        return demand

    def _add(self, demand: Demand, desired: Desired, change: Change, used: set[str]) -> None:
        if desired.external_id:
            return
        growth = Counter(self._footprint(desired.kind, desired.properties))
        if change.target:
            used.add(change.target.id)
            growth.subtract(self._held(change.target))
        demand.beside(Demand(+growth, growth))
        for name, part in change.parts.items():
            self._add(demand, desired.parts[name], part, used)

    def _of_nested(self, node: Node) -> Demand:
        kind, row = node.kind, node.row
        item = node.view.tree.main(node.view.stack_id, node.name, Role.CURRENT)
        if row.desired and item and item.id in node.view.opaque:
            self.doubts.setdefault("what it holds is not known yet", node.path)
        policy = None
        if item and row.verdict is Verdict.UPDATE and isinstance(kind, Group):
            policy = kind.rolling(node.view.context(item))
        return self._rolled(node.children, policy) if policy else self.of(node.children)

    def _rolled(self, members: Sequence[Node], policy: Rolling) -> Demand:
        """Newcomers and the surge come first; each batch then gives back what it replaced.

        With 10 members to replace in batches of 4, and 8 to stay in service, there is a surge
        of 2: the peak is 2 + 4 more members.
        """
        changing = (Verdict.UPDATE, Verdict.REPLACE)
        outdated = [it for it in members if it.row.verdict in changing]
        leaving = [it for it in members if it.row.verdict is Verdict.DELETE]
        total = self.of(it for it in members if it.row.verdict is Verdict.CREATE)
        surge = Counter[str]()
        if outdated:
            staying = len(members) - min(policy.batch_size, len(outdated))
            extra = min(policy.min_in_service, len(members) - len(leaving)) - staying
            whole = self._whole(outdated[0]) if extra > 0 else {}
            surge.update({name: amount * extra for name, amount in whole.items()})
        total.then(Demand(surge, surge))
        for start in range(0, len(outdated), policy.batch_size):
            total.then(self.of(outdated[start : start + policy.batch_size]))
        total.then(self.of(leaving))
        total.left.subtract(surge)
        return total

    def _whole(self, node: Node) -> Counter[str]:
        """What one more of it would take."""
        total, desired = Counter[str](), node.row.desired
        with self._doubting(node):
            for each in (desired, *desired.parts.values()) if desired else ():
                if not each.external_id:
                    total += self._footprint(each.kind, each.properties)
        return sum(map(self._whole, node.children), total)

    @contextmanager
    def _doubting(self, node: Node) -> Iterator[None]:
        try:
            yield
        except (CloudError, Failure) as error:
            self.doubts.setdefault(str(error), node.path)

    def _held(self, item: Object) -> Counter[str]:
        if item.gone or item.external or item.physical_id is None:
            return Counter()
        return self._footprint(self._view.kind(item), item.properties)

    def _footprint(self, kind: ResourceType, properties: Json) -> Counter[str]:
        if kind.service is None:
            return Counter()
        key, view = (kind.name, json.dumps(properties, default=repr)), self._view
        if key not in self._footprints:
            found = view.runtime.patience.read(lambda: kind.footprint(view.cloud, properties))
            self._footprints[key] = Counter(found)
        return self._footprints[key]
