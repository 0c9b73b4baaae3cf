"""What healing does to the living: to a member's sound parts, and to what names the members."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.preview import Planned, Preview
from stoker.engine.view import StackView
from stoker.model.impact import Disruption
from stoker.model.records import Action, Object, Role, Stack
from stoker.plan.changes import Verdict
from stoker.resources.cinder.attachment import AttachmentBase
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
    rows = _preview(view, repairing).plan()
    objects = {item.physical_id: item for item in view.tree.loaded_objects()}
    visited: list[str] = []
    spared: list[str] = []
    for row in rows:
        if row.resource.name in dependents and (row.changed or row.verdict is Verdict.REFUSE):
            harms = any(_harms(view, each, objects) for each in _within(row))
            (spared if harms else visited).append(row.resource.name)
    only = replace(repairing.operation, only=tuple(visited))
    return Sequel(replace(repairing, operation=only) if visited else None, tuple(spared))


def bystander(view: StackView, member: str, dead: Collection[Object]) -> str | None:
    """The path of something sound that mending the member would restart, empty or fail on."""
    if member not in view.blueprint.resources:
        return None
    row = _preview(view, start(view.stack, Action.UPDATE, repair=True)).plan_one(member)
    lost = {item.physical_id for item in dead}
    for each in _within(row):
        item = each.old
        if item and _is_living(view, item, lost) and _harms(view, each, {item.physical_id: item}):
            return view.tree.path_of(item.stack_id, item.resource)
    return None


def _is_living(view: StackView, item: Object, lost: Collection[str | None]) -> bool:
    kind = view.kind(item)
    if isinstance(kind, AttachmentBase) and item.properties.get(kind.server_property) in lost:
        return False  # only that server would feel it
    return item.role is Role.CURRENT and not item.gone and item.physical_id not in lost


def _preview(view: StackView, repairing: Stack) -> Preview:
    foreseen = ForeseenView(view.tree.scratch_copy(), view.runtime, repairing.id)
    foreseen.tree.learn(repairing)
    return Preview(foreseen, Directory(foreseen, foreseeing=True), {})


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
