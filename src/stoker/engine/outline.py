"""A plan's rows as one tree, in which each knows its path, its parent and its siblings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from weakref import WeakValueDictionary, ref

from stoker.engine.foresight import ForeseenView
from stoker.engine.preview import Planned
from stoker.model.impact import Disruption
from stoker.model.records import Role
from stoker.model.steps import Failure
from stoker.model.types import ResourceType
from stoker.plan.changes import Verdict
from stoker.resources.groups.base import Group


@dataclass(eq=False)
class Node:
    """Only the list of the topmost keeps them all alive, so that dropping it frees a large plan."""

    row: Planned
    path: str  # names parted by "/"
    view: ForeseenView  # of the stack that it is in
    _parent: "ref[Node] | None" = field(repr=False)
    siblings: Mapping[str, "Node"] = field(repr=False)  # those that are wanted, by name
    children: "list[Node]" = field(default_factory=list, repr=False)
    moved_from: str | None = None

    @property
    def parent(self) -> "Node | None":
        return self._parent() if self._parent else None

    @property
    def name(self) -> str:
        return self.row.resource.name

    @property
    def kind(self) -> ResourceType | None:
        """None if it is refused before it is made, or its type is no longer installed."""
        return self.row.desired.kind if self.row.desired else self.old_kind

    @property
    def old_kind(self) -> ResourceType | None:
        try:
            return self.view.kind(self.row.old) if self.row.old else None
        except Failure:
            return None

    @property
    def is_member(self) -> bool:
        return self.parent is not None and isinstance(self.parent.kind, Group)

    @property
    def is_leftover(self) -> bool:
        """It is an old object of a resource that has a row of its own."""
        own = self.siblings.get(self.name)
        return own is not None and own is not self and own.view is self.view

    @property
    def disruptions(self) -> list[Disruption]:
        """What its change does to a running system, from the least to the worst."""
        row, old, kind = self.row, self.row.old, self.old_kind
        if kind is None or old is None or old.gone or old.physical_id is None:
            return []
        found: set[Disruption] = set()
        if row.verdict is Verdict.UPDATE and row.desired and row.writes:
            found.update(kind.disruption(old, row.changed, row.desired.properties))
        elif row.verdict is Verdict.REPLACE and row.desired:
            same_type = kind.name == row.desired.kind.record_type
            found.update(kind.loss(old, row.desired.properties if same_type else None))
        elif row.verdict is Verdict.DELETE and not row.retained:
            found.update(kind.loss(old, None))
            if old.role is not Role.CURRENT:  # it serves nobody
                found &= {Disruption.DATA_LOSS} if old.role is Role.RETIRED else set()
        if row.verdict is not Verdict.UPDATE and old.deletion_policy != "Delete":
            found.discard(Disruption.DATA_LOSS)  # it is kept, or a snapshot is
        return [each for each in Disruption if each in found and each is not Disruption.NONE]


def outline(view: ForeseenView, rows: Sequence[Planned], moved_at: float | None) -> list[Node]:
    """`moved_at` is the time of the planned revision, which marks the moves that it makes."""
    return _nodes(view, rows, moved_at, None)


def _nodes(
    view: ForeseenView, rows: Sequence[Planned], moved_at: float | None, parent: Node | None
) -> list[Node]:
    wanted: WeakValueDictionary[str, Node] = WeakValueDictionary()
    found, above = [], ref(parent) if parent else None
    for row in rows:
        name = row.resource.name
        path = f"{parent.path}/{name}" if parent else name
        found.append(node := Node(row, path, view.of(row.resource.stack_id), above, wanted))
        if row.verdict is not Verdict.DELETE:
            wanted[name] = node
            if row.resource.former and row.resource.former[-1].left_at == moved_at:
                node.moved_from = row.resource.former[-1].path
        node.children = _nodes(view, row.children, moved_at, node) if row.children else []
    return found


def every(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        yield from every(node.children)
