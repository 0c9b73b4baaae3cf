"""The plan: what an operation would do, asked of the very function that execution asks."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter

from stoker.engine.failures import as_failure
from stoker.engine.foresight import ForeseenView
from stoker.engine.intent import intend
from stoker.engine.names import Directory
from stoker.engine.requirements import requirements
from stoker.engine.resolve import assess
from stoker.engine.secrecy import Secrets
from stoker.engine.staging import stage_child
from stoker.hot.problems import Place, TemplateError
from stoker.model.records import Json, Object, Resource, Role, Status
from stoker.model.steps import Child, Failure
from stoker.model.types import NestingType
from stoker.plan.changes import Change, Desired, Verdict
from stoker.plan.order import leftovers


@dataclass(frozen=True, kw_only=True)
class Planned:
    """One resource in a plan. Its values are masked, and may be UNKNOWN."""

    resource: Resource
    stack_name: str
    verdict: Verdict
    reason: str = ""
    certain: bool = True
    writes: bool = True  # false for an update that only has to be recorded
    physical_id: str | None = None
    properties: Json = field(default_factory=dict)
    before: Json = field(default_factory=dict)
    changed: tuple[str, ...] = ()
    drift: Json = field(default_factory=dict)  # changed by hand, and left so without `converge`
    names: Json = field(default_factory=dict)  # by id: the name that was looked up to get it
    place: Place = field(default_factory=Place)
    children: "tuple[Planned, ...] | None" = None  # none unless it is a nested stack
    retained: bool = False  # its old object is only forgotten, and stays in the cloud
    objected: bool = False  # it is refused because of a protection
    # What it was decided from. These are not masked, so they are never shown.
    old: Object | None = field(default=None, repr=False)  # the one in service, or to be deleted
    objects: tuple[Object, ...] = field(default=(), repr=False)  # all, or with `old` its parts
    desired: Desired | None = field(default=None, repr=False)
    change: Change | None = field(default=None, repr=False)

    @property
    def changes(self) -> bool:
        return self.verdict is not Verdict.KEEP


class Preview:
    def __init__(
        self,
        view: ForeseenView,
        directory: Directory,
        unreadable: Mapping[str, str],
        secrets: Secrets | None = None,
    ) -> None:
        """The view's tree holds the new revision and operation, and fresh observations."""
        self._view, self._tree = view, view.tree
        self._directory, self._unreadable = directory, unreadable
        self._secrets = secrets.within(view) if secrets else Secrets(view)

    def plan(self) -> tuple[Planned, ...]:
        """In an order in which it could be carried out."""
        view = self._view
        graph = {name: sorted(before) for name, before in requirements(view).items()}
        planned = [
            self._foresee(name, graph[name]) for name in TopologicalSorter(graph).static_order()
        ]
        return (*planned, *self.deletions(graph.keys()))

    def plan_one(self, name: str) -> Planned:
        """For a visit to that resource alone."""
        return self._foresee(name, self._view.blueprint.resources[name].requires)

    def deletions(self, wanted: Collection[str] = (), retained: bool = False) -> Iterator[Planned]:
        """All that is in a `retained` nested stack stays in the cloud with it."""
        view = self._view
        for item in leftovers(view.objects, wanted, wanted):
            if item.resource in wanted and (item.gone or item.id in view.changing):
                continue  # the resource's own row says it
            stays = retained or _is_retained(item)
            objection = self._tree.guard().against_deleting(item)
            if not (objection or stays):
                objection = self._against_loss(item, None)
            inner = None if objection else view.child_of(item)
            yield Planned(
                resource=view.context(item).resource,
                stack_name=view.stack.name,
                verdict=Verdict.REFUSE if objection else Verdict.DELETE,
                reason=objection or _why_deleted(item, wanted, stays),
                certain=not item.gone and item.physical_id is not None,
                physical_id=item.physical_id,
                before=self._secrets.mask(item.properties, view.kind(item).properties),
                children=tuple(self._within(inner).deletions((), stays)) if inner else None,
                retained=stays,
                objected=objection is not None,
                old=item,
                objects=(item, *self._tree.parts(item)),
            )

    def changing_members(self, item: Object, child: Child) -> set[str]:
        """The resources of the object's nested stack that `child` would change."""
        view = self._view.fork()
        stage_child(view.context(item), child)
        planned = self._within(view.of(item.id)).plan()
        return {each.resource.name for each in planned if each.changes}

    def _within(self, view: ForeseenView) -> "Preview":
        return Preview(view, self._directory, self._unreadable, self._secrets)

    def _against_loss(self, item: Object, wanted: Json | None) -> str | None:
        if item.gone or not (guard := self._tree.guard()):
            return None
        return guard.against_taking_along(self._view.kind(item).takes_along(item, wanted))

    def _foresee(self, name: str, requires: Collection[str]) -> Planned:
        view, definition = self._view, self._view.blueprint.resources[name]
        resource = self._tree.resource(view.stack_id, name) or Resource(
            stack_id=view.stack_id,
            name=name,
            type=definition.type,
            created_at=view.stack.created_at,
        )
        resource = replace(resource, type=definition.type, requires=tuple(sorted(requires)))
        current = self._tree.main(view.stack_id, name, Role.CURRENT)
        row = Planned(
            resource=resource,
            stack_name=view.stack.name,
            verdict=Verdict.REFUSE,
            physical_id=current.physical_id if current else None,
            place=definition.place,
            retained=current is not None and _is_retained(current),
            old=current,
            objects=self._tree.objects(view.stack_id, name),
        )
        try:
            operation = view.stack.operation
            desired, change = assess(view, name, operation, self._directory, self._unreadable)
            if change.verdict is Verdict.REFUSE:
                return replace(row, reason=change.reason, objected=change.is_objection)
            if current and change.verdict is Verdict.REPLACE and not row.retained:
                successor = desired.properties if desired.kind.name == current.type else None
                if objection := self._against_loss(current, successor):
                    return replace(row, reason=objection, objected=True)
            self._tree.put(replace(resource, metadata=desired.metadata, status=Status.COMPLETE))
            item = self._pretend(name, desired, change)
            children = self._children(item, desired)
            if item.id in view.opaque and (objection := self._tree.guard().against_unknown(item)):
                return replace(row, reason=objection, objected=True)
            if current and current.id != item.id and (old := view.child_of(current)):
                children = (*(children or ()), *self._within(old).deletions((), row.retained))
        except (TemplateError, Failure) as error:
            return replace(row, reason=as_failure(view, error).message)

        mask, schema = self._secrets.mask, desired.kind.properties
        kept = change.target is current and desired.kind.service and not desired.external_id
        drift = desired.kind.drift(current) if current and kept else {}
        undone = {key: it for key, it in drift.items() if key in change.changed}
        names = (current.names if current else {}) | desired.names
        row = replace(
            row,
            names=mask({found: key.partition("/")[2] for key, found in names.items()}),
            resource=replace(resource, metadata=mask(desired.metadata)),
            verdict=change.verdict,
            reason=self._secrets.scrub(change.reason),
            certain=change.certain,
            writes=change.writes,
            properties=mask(desired.properties, schema),
            before=mask(current.properties | undone, schema) if current else {},
            changed=tuple(sorted(change.changed)),
            drift=mask({key: it for key, it in drift.items() if key not in change.changed}, schema),
            children=children,
            desired=desired,
            change=change,
        )
        inside = [each for each in children or () if each.changes]
        if not row.changes and (inside or item.id in view.opaque):
            certain = any(each.certain for each in inside)
            return replace(
                row, verdict=Verdict.UPDATE, reason="its content changed", certain=certain
            )
        return row

    def _pretend(self, name: str, desired: Desired, change: Change) -> Object:
        """Leave the scratch tree as the change would, as far as that can be known."""
        view, tree = self._view, self._tree
        item = change.target
        if item is None:
            # The real id will be another. This one is the same each time, and so is the plan.
            stand_in = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{view.stack_id}/{name}"))
            item = intend(view, name, desired, view.stack.operation.cause, stand_in)
            item = replace(item, physical_id=desired.external_id or item.id)
        if item.role is Role.PENDING:
            view.unmade.add(item.id)
        used = {item.id, *(part.target.id for part in change.parts.values() if part.target)}
        for other in tree.objects(view.stack_id, name):
            if other.id not in used and other.role is not Role.RETIRED:
                tree.amend(other, role=Role.RETIRED)
                view.changing[other.id] = frozenset()
            elif other.id in used:
                tree.amend(other, role=Role.CURRENT)
        sources = {desired.parts[key].source for key, it in change.parts.items() if it.changed}
        view.changing[item.id] = change.changed | sources
        tree.put(replace(item, role=Role.CURRENT, physical_id=item.physical_id or item.id))
        return tree.amend(item, properties=desired.properties, update_policy=desired.update_policy)

    def _children(self, item: Object, desired: Desired) -> tuple[Planned, ...] | None:
        if not isinstance(desired.kind, NestingType) or desired.external_id:
            return None
        context = replace(self._view.context(item), kind=desired.kind)
        child = desired.kind.goal(context, lambda child: self.changing_members(item, child))
        if child is None:
            self._view.opaque.add(item.id)
            return ()
        stage_child(context, child)
        return self._within(self._view.of(item.id)).plan()


def _is_retained(item: Object) -> bool:
    return item.external or item.deletion_policy == "Retain"


def _why_deleted(item: Object, wanted: Collection[str], retained: bool) -> str:
    if retained:
        return "it is forgotten, and stays in the cloud"
    if item.resource in wanted:
        return "it is left over from a replacement"
    return "it is no longer wanted"
