"""What must follow a healed group: the resources whose properties name its members."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.preview import Planned, Preview
from stoker.engine.view import StackView
from stoker.model.impact import Disruption
from stoker.model.records import Action, Object, Stack
from stoker.plan.changes import Verdict
from stoker.service.drafts import start

UNATTENDED_HARM = {Disruption.DATA_LOSS, Disruption.REBOOT}


@dataclass(frozen=True)
class Sequel:
    stack: Stack | None = None  # with the operation that visits them, if any is to be visited
    spared: tuple[str, ...] = ()  # those that are left to a user


def sequel(view: StackView, name: str) -> Sequel:
    """For one resource of a stack whose tree has just been observed."""
    stack, dependents = view.stack, _dependents(view, name)
    if not dependents or stack.action in (Action.SUSPEND, Action.DELETE):
        return Sequel()
    if stack.good_revision_id != stack.revision_id:  # a visit would roll that revision out
        return Sequel(spared=tuple(sorted(dependents)))
    repairing = start(stack, Action.UPDATE, repair=True)
    foreseen = ForeseenView(view.tree.scratch_copy(), view.runtime, stack.id)
    foreseen.tree.learn(repairing)
    rows = Preview(foreseen, Directory(foreseen, foreseeing=True), {}).plan()
    objects = {item.physical_id: item for item in view.tree.loaded_objects()}
    visited: list[str] = []
    spared: list[str] = []
    for row in rows:
        if row.resource.name in dependents and (row.changed or row.verdict is Verdict.REFUSE):
            harms = any(_harms(view, each, objects) for each in _within(row))
            (spared if harms else visited).append(row.resource.name)
    only = replace(repairing.operation, only=tuple(visited))
    return Sequel(replace(repairing, operation=only) if visited else None, tuple(spared))


def _dependents(view: StackView, name: str) -> set[str]:
    uses = {
        key: frozenset().union(*definition.property_references.values())
        for key, definition in view.blueprint.resources.items()
    }
    found = {name}
    while more := {key for key, used in uses.items() if key not in found and used & found}:
        found |= more
    return found - {name}


def _within(row: Planned) -> Iterator[Planned]:
    yield row
    for child in row.children or ():
        yield from _within(child)


def _harms(view: StackView, row: Planned, objects: Mapping[str | None, Object]) -> bool:
    if row.verdict is Verdict.REFUSE:
        return True
    item = objects.get(row.physical_id) if row.physical_id else None
    if item is None or item.gone or not row.changes:
        return False
    kind = view.kind(item)
    if row.verdict is Verdict.UPDATE:
        return not UNATTENDED_HARM.isdisjoint(kind.disruption(item, row.changed, row.properties))
    return not UNATTENDED_HARM.isdisjoint(kind.loss(item, item.properties))
