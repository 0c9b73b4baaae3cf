"""Brings one resource to what its template asks: decides, and then carries the change out."""

import asyncio

from stoker.engine.calls import together
from stoker.engine.failures import as_failure
from stoker.engine.handover import Handover
from stoker.engine.hooks import pause_at
from stoker.engine.intent import intend
from stoker.engine.lifecycle import Lifecycle
from stoker.engine.resolve import assess
from stoker.engine.workspace import Mandate, Workspace
from stoker.model.frozen import replace
from stoker.model.records import Action, Object, Resource, Role, Status, new_id
from stoker.model.steps import Failure
from stoker.model.types import NestingType
from stoker.plan.changes import RESTRICTED, Change, Desired, Verdict


class Visit:
    def __init__(self, work: Workspace, mandate: Mandate, resource: Resource) -> None:
        self._work, self._mandate, self._tree = work, mandate, work.tree
        self._view, self._name = work.view.of(resource.stack_id), resource.name
        self._resource = resource
        self._lifecycle, self._handover = Lifecycle(work, mandate), Handover(work, mandate)
        self._action = Action.UPDATE if self._main(Role.CURRENT) else Action.CREATE
        self._item: Object | None = None
        self._new_id = new_id()  # of its object, if it gets a new one
        self._depends_on: tuple[str, ...] = ()
        self._realised: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self) -> None:
        """Raises Failure, once the resource shows it."""
        try:
            await self._converge()
        except Exception as error:
            failure = as_failure(self._view, error).within(self._name)
            if failure.kind == RESTRICTED and len(failure.path) == 1:  # it is as sound as it was
                status = self._action, Status.FAILED, failure.message
                self._work.announce(self._resource, *status, self._main(Role.CURRENT))
                raise failure from None
            if self._item:
                self._item = self._tree.amend(self._item, failed=True)
            self._set_status(Status.FAILED, str(failure))
            raise failure from None

    async def _converge(self) -> None:
        work, mandate, view = self._work, self._mandate, self._view
        hooked = self._action.lower()
        await pause_at(work, mandate, self._resource, f"pre-{hooked}")
        desired, change = await work.calls.evaluate_briefly(
            lambda: assess(
                view, self._name, mandate.operation, mandate.directory, mandate.unreadable
            )
        )
        if change.verdict is Verdict.REFUSE:
            raise Failure(change.reason, change.refusal)
        resource = self._restate(desired)
        required = (
            self._tree.main(view.stack_id, name, Role.CURRENT) for name in resource.requires
        )
        self._depends_on = tuple(item.id for item in required if item)

        if change.verdict in (Verdict.CREATE, Verdict.REPLACE):
            adopting = mandate.operation.action is Action.ADOPT
            self._action = Action.ADOPT if adopting else Action.CREATE
        silent = change.verdict is Verdict.KEEP and not isinstance(desired.kind, NestingType)
        if not silent:
            self._item = change.target
            explained = change.verdict is not Verdict.KEEP and change.reason != "it is new"
            reason = change.reason if explained else "state changed"
            shown = self._item or self._coming_stack(desired)
            work.set_status(self._resource, self._action, Status.IN_PROGRESS, reason, shown)
        try:
            self._item = await self._realise(desired, change)
        finally:
            self._realised.set_result(None)
        if not silent or resource.status is not Status.COMPLETE:
            self._set_status(Status.COMPLETE)
        await pause_at(work, mandate, self._resource, f"post-{hooked}")

    def _coming_stack(self, desired: Desired) -> Object | None:
        """heatclient finds a nested stack's path by its name, which this event gives as the id."""
        if not isinstance(desired.kind, NestingType):
            return None
        item = intend(self._view, self._name, desired, "", self._new_id)
        return replace(item, physical_id=item.name)

    def _restate(self, desired: Desired) -> Resource:
        resource = self._tree.resource(self._view.stack_id, self._name) or self._resource
        restated = replace(
            resource,
            type=self._view.blueprint.resources[self._name].type,
            metadata=desired.metadata,
        )
        return resource if restated == resource else self._tree.put(restated)

    async def _realise(
        self, desired: Desired, change: Change, owner: Object | None = None, part: str = ""
    ) -> Object:
        tree, lifecycle, kind = self._tree, self._lifecycle, desired.kind
        place = (owner.id if owner else None, part)
        # What earlier failures left may hold the very quota that this attempt needs.
        for rival in self._rivals(place, change.target):
            if rival.role is Role.PENDING or (change.target is None and self._is_spent(rival)):
                await lifecycle.remove(rival)

        item = self._mark(desired, change, place)
        if owner is None and change.verdict is not Verdict.KEEP:
            self._item = item
        context = replace(lifecycle.context(item, desired.properties), kind=kind)
        nests = isinstance(kind, NestingType)
        await self._realise_parts(desired, change, item)

        if item.role is Role.PENDING and (item.external or self._action is Action.ADOPT):
            await lifecycle.driver(context).look()
        elif item.role is Role.PENDING or change.changed or item.released:
            await self._acquire(context.object, desired)
        self._work.roused.discard(item.id)
        if item.role is Role.PENDING and not item.external:
            if item.physical_id is None:
                await lifecycle.create(context)
            if self._action is not Action.ADOPT or nests or kind.settles_when_adopted:
                await lifecycle.settle(context)
        resumed = change.target is not None
        mirrors = change.verdict is Verdict.UPDATE and kind.mirrors_metadata(desired.properties)
        if (item.role is not Role.PENDING) if nests else (resumed and (change.changed or mirrors)):
            await self._handover.give_way(context)
            await lifecycle.update(context, change.changed)

        for rival in self._rivals(place, item):
            tree.amend(rival, role=Role.RETIRED)
        restored = desired.after_restore
        return tree.amend(
            item,
            role=Role.CURRENT,
            properties=desired.properties if restored is None else restored,
            restored_by=item.restored_by if restored is None else self._mandate.operation.cause,
            revision_id=self._view.stack.revision_id if nests else None,
            hidden=desired.hidden,
            names=desired.names,
            depends_on=self._depends_on,
            attempts=(),
            dirty=frozenset(),
            released=frozenset(),
            vacated=frozenset(),
            failed=False,
            restless=item.id in self._work.roused,
        )

    def _mark(self, desired: Desired, change: Change, place: tuple[str | None, str]) -> Object:
        """Record what is about to be done, so that a crash leaves no doubt about it."""
        if (item := change.target) is None:
            cause, object_id = self._mandate.operation.cause, None if place[0] else self._new_id
            where = {"owner_id": place[0], "part": place[1]}
            item = intend(self._view, self._name, desired, cause, object_id, **where)
            item = replace(item, names=desired.names, depends_on=self._depends_on)
            return self._tree.put(self._taken_over(item, desired) if place[0] is None else item)
        item = self._tree.amend(
            item, update_policy=desired.update_policy, deletion_policy=desired.deletion_policy
        )
        if not change.changed:
            return item
        tried = desired.properties in (item.properties, *item.attempts)
        return self._tree.amend(
            item,
            dirty=item.dirty | change.changed,
            hidden=item.hidden | desired.hidden,
            attempts=item.attempts if tried else (*item.attempts, desired.properties),
            depends_on=tuple(dict.fromkeys((*item.depends_on, *self._depends_on))),
        )

    def _taken_over(self, item: Object, desired: Desired) -> Object:
        if desired.external_id:
            return replace(item, physical_id=desired.external_id, external=True)
        if self._action is not Action.ADOPT:
            return item
        origin = self._view.revision.origins.get(self._name) or {}
        if isinstance(desired.kind, NestingType):
            context = replace(self._lifecycle.context(item), kind=desired.kind)
            return replace(item, data=desired.kind.adopted(context, origin))
        if not origin.get("resource_id"):
            raise Failure("Resource ID was not provided.")
        item = replace(item, physical_id=str(origin["resource_id"]))
        data = origin.get("resource_data") or {}
        return replace(item, data=desired.kind.adopted(self._lifecycle.context(item), data))

    async def _realise_parts(self, desired: Desired, change: Change, owner: Object) -> None:
        if self._action is Action.ADOPT:
            await self._adopt_parts(desired, owner)
            return
        for part in self._tree.parts(owner):
            if part.part not in desired.parts:
                unfinished = part.role is Role.PENDING or part.condemned
                self._tree.amend(part, role=Role.RETIRED, condemned=unfinished)
        if desired.parts:
            wanted = desired.parts.items()
            await together(
                *(self._realise(it, change.parts[key], owner, key) for key, it in wanted)
            )

    async def _adopt_parts(self, desired: Desired, owner: Object) -> None:
        if not desired.parts or self._tree.parts(owner):
            return
        seen = await self._lifecycle.driver(self._lifecycle.context(owner)).look()
        for key, found in desired.kind.adopted_parts(desired.properties, seen).items():
            fields = {"owner_id": owner.id, "part": key, "physical_id": found, "role": Role.CURRENT}
            part = intend(self._view, self._name, desired.parts[key], owner.cause, **fields)
            self._tree.put(replace(part, depends_on=self._depends_on))

    async def _acquire(self, item: Object, desired: Desired) -> None:
        kind = desired.kind
        wanted = set(kind.wants(desired.properties))
        # What it never asked for, such as an address that the cloud chose, it still needs back.
        unasked = item.released - set(kind.wants(item.properties))
        owed = (item.released & wanted) | unasked
        if wanted or owed:
            await self._handover.take(item, wanted | owed, self._realised)
            await self._handover.regain(item, owed)

    def _is_spent(self, item: Object) -> bool:
        """Whether it is retired, with nothing that depends on it and no rollback to want it."""
        operation = self._tree.stack(self._tree.root_id).operation
        if item.role is not Role.RETIRED or item.owner_id or operation.roll_back:
            return False
        kind = self._view.kind(item)
        if kind.keeps_data or isinstance(kind, NestingType):  # going back may still need its data
            return False
        return not any(item.id in other.depends_on for other in self._view.objects)

    def _rivals(self, place: tuple[str | None, str], chosen: Object | None) -> list[Object]:
        own = self._tree.objects(self._view.stack_id, self._name)
        same_place = (item for item in own if (item.owner_id, item.part) == place)
        return [item for item in same_place if chosen is None or item.id != chosen.id]

    def _main(self, *roles: Role) -> Object | None:
        return self._tree.main(self._view.stack_id, self._name, *roles)

    def _set_status(self, status: Status, reason: str = "state changed") -> None:
        self._work.set_status(self._resource, self._action, status, reason, self._item)
