"""Operations that change no resource's definition: suspend, resume, check and snapshot."""

from dataclasses import replace
from functools import partial

from stoker.engine import effects
from stoker.engine.context import ObjectContext
from stoker.engine.driver import Vanished
from stoker.engine.export import export_stack
from stoker.engine.failures import as_failure
from stoker.engine.lifecycle import Lifecycle
from stoker.engine.nesting import operate
from stoker.engine.walk import Walker
from stoker.engine.workspace import Mandate, Workspace
from stoker.model.records import Action, Json, Resource, Role, Snapshot, Status
from stoker.model.steps import Failure, Made
from stoker.model.types import ResourceType
from stoker.plan.order import reverse

TOURS = (Action.SUSPEND, Action.RESUME, Action.CHECK, Action.SNAPSHOT)


class Tour:
    def __init__(self, work: Workspace, mandate: Mandate, stack_id: str, walker: Walker) -> None:
        self._work, self._mandate, self._walker = work, mandate, walker
        self._tree, self._view, self._stack_id = work.tree, work.view.of(stack_id), stack_id
        self._action, self._lifecycle = mandate.operation.action, Lifecycle(work, mandate)
        self._findings: list[Failure] = []

    async def run(self) -> None:
        resources = self._tree.resources(self._stack_id)
        graph = {name: resources.keys() & each.requires for name, each in resources.items()}
        if self._action is Action.CHECK:  # it looks at everything, whatever it finds
            graph = {name: set() for name in graph}
        elif self._action is Action.SUSPEND:
            graph = reverse(graph)
        await self._walker.walk(graph, lambda name: self._visit(resources[name]))
        if self._findings:
            raise self._findings[0]

    async def _visit(self, resource: Resource) -> None:
        work, action = self._work, self._action
        item = self._tree.main(self._stack_id, resource.name, Role.CURRENT, Role.PENDING)
        done = (resource.action, resource.status) == (action, Status.COMPLETE)
        if action is Action.RESUME and resource.action not in (Action.SUSPEND, Action.RESUME):
            return
        unmade = item is None and (action is not Action.CHECK or resource.action is Action.INIT)
        if unmade or (done and action is Action.SUSPEND):
            return
        async with work.claim(self._stack_id, resource.name, patiently=True):
            work.set_status(resource, action, Status.IN_PROGRESS, item=item)
            try:
                if item is None or item.physical_id is None:
                    raise Failure("Resource not created")
                await self._act(self._lifecycle.context(item))
            except Exception as error:
                failure = as_failure(self._view, error).within(resource.name)
                work.set_status(resource, action, Status.FAILED, str(failure), item)
                if action is not Action.CHECK:
                    raise failure from None
                self._findings.append(failure)
            else:
                work.set_status(resource, action, Status.COMPLETE, item=item)

    async def _act(self, context: ObjectContext) -> None:
        item, kind, driver = context.object, context.kind, self._lifecycle.driver(context)
        await operate(self._work, self._mandate, item, self._mandate.operation)
        if self._action is Action.CHECK:
            await self._check(context)
        elif item.external:
            return
        elif self._action is Action.SNAPSHOT:
            if data := await driver.run(lambda: kind.snapshot(context)):
                effects.apply(self._work, context, Made(data))
        else:
            verb = kind.suspend if self._action is Action.SUSPEND else kind.resume
            await driver.run(lambda: verb(context))
            await driver.look()

    async def _check(self, context: ObjectContext) -> None:
        for item in (context.object, *context.parts.values()):
            part = self._lifecycle.context(item)
            if item.gone or (item.physical_id == item.id and self._is_deleted_stack(item.id)):
                raise Vanished(part)
            if fault := part.kind.fault(await self._lifecycle.driver(part).look()):
                raise Failure(fault, "ResourceInError")
        item = context.object
        if item.role is Role.PENDING:
            raise Failure("Resource not created")
        if not item.external:
            audit = partial(context.kind.audit, context)
            await self._lifecycle.driver(context).run(audit, look_first=False)
        if not item.external and (loose := context.kind.detached(item, context.parts)):
            raise Failure(f"{', '.join(sorted(loose))}: detached by hand")

    def _is_deleted_stack(self, stack_id: str) -> bool:
        child = self._tree.find_stack(stack_id)
        return child is not None and child.deleted_at is not None


def conclude_snapshot(work: Workspace, snapshot: Snapshot, status: Status, reason: str) -> None:
    data = export_stack(work.view.of(snapshot.stack_id), snapshot.made)
    work.tree.put(replace(snapshot, status=status, reason=reason, data=data))


async def delete_snapshots(work: Workspace, stack_id: str) -> None:
    def delete(kind: ResourceType, data: Json) -> None:
        kind.delete_snapshot(work.view.cloud, data)

    with work.runtime.store.read() as reader:
        snapshots = reader.snapshots(stack_id)
    for snapshot in snapshots:
        for made in snapshot.made.values():
            kind, data = work.runtime.types[made["type"]], made["data"]
            await work.calls.retry(partial(work.calls.write, partial(delete, kind, data)))
        work.tree.remove(snapshot)
