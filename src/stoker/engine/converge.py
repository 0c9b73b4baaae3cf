"""Create, update, rollback and delete: visit what is wanted, and then delete what is not."""

import time
from collections.abc import Collection
from contextlib import AsyncExitStack

from stoker.engine.aftermath import fail_child
from stoker.engine.calls import stop
from stoker.engine.failures import as_failure
from stoker.engine.hooks import pause_at
from stoker.engine.lifecycle import Lifecycle
from stoker.engine.moves import due_moves, make_moves
from stoker.engine.requirements import requirements
from stoker.engine.visit import Visit
from stoker.engine.walk import Walker
from stoker.engine.workspace import Mandate, Workspace
from stoker.hot.problems import TemplateError
from stoker.model.frozen import replace
from stoker.model.records import Action, Object, Resource, Role, Status
from stoker.model.steps import Failure
from stoker.plan.changes import RESTRICTED
from stoker.plan.order import Graph, deletion_order, entangled, leftovers


class Convergence:
    def __init__(self, work: Workspace, mandate: Mandate, stack_id: str, walker: Walker) -> None:
        self._work, self._mandate, self._walker = work, mandate, walker
        self._tree, self._view, self._stack_id = work.tree, work.view.of(stack_id), stack_id
        self._added = mandate.operation.only if mandate.operation.adds else None

    async def converge(self) -> None:
        graph = await self._work.calls.evaluate_briefly(self._graph)
        if due_moves(self._tree, self._stack_id):
            await self._move()
        await self._declare(graph)
        only = self._mandate.operation.only
        visited = graph.keys() if only is None else graph.keys() & only
        writes_before, earlier = self._work.cloud_writes, self._concerned()
        await self.visit({name: graph[name] & visited for name in graph if name in visited})
        await self.clean_up(graph.keys(), visited)
        if self._work.cloud_writes > writes_before:
            # Attachments change what others show: a port's device, a server's addresses.
            linked = entangled((*earlier, *self._concerned()))
            objects = self._objects_of(visited)
            await self._work.observer.survey(it for it in objects if it.id in linked or it.doubted)

    async def visit(self, graph: Graph) -> None:
        self._mandate.unreadable = await self._work.observer.survey(self._objects_of(graph))

        async def visit(name: str) -> None:
            async with self._work.claim(self._stack_id, name):
                if resource := self._tree.resource(self._stack_id, name):
                    await Visit(self._work, self._mandate, resource).run()

        await self._walker.walk(graph, visit)

    async def clean_up(self, wanted: Collection[str], visited: Collection[str] = ()) -> None:
        doomed = {item.id: item for item in leftovers(self._concerned(), wanted, visited)}
        self._spare_protected(doomed.values())
        for item in doomed.values():
            self._tree.amend(item, role=Role.RETIRED, condemned=_unfinished(item))
        await self._walker.walk(
            deletion_order(doomed.values()), lambda key: self._delete(doomed[key], wanted)
        )
        if self._added is None:
            for name, resource in self._tree.resources(self._stack_id).items():
                if name not in wanted:
                    self._tree.remove(resource)

    async def _move(self) -> None:
        """Scaling and stragglers know resources by their old names, so they are stopped first."""
        work, tree = self._work, self._tree
        inside = [item for stack in tree.below(self._stack_id) for item in tree.objects(stack.id)]
        async with AsyncExitStack() as claims:
            for item in inside:
                if tree.child(item):
                    await claims.enter_async_context(work.claim(item.stack_id, item.resource))
                if running := work.running(item.id):
                    await stop(running.task)
                    fail_child(work, item, "Interrupted")
            make_moves(tree, self._stack_id)

    def _spare_protected(self, doomed: Collection[Object]) -> None:
        """For protections that came after the request. The resource stays just as it was."""
        if not doomed or self._mandate.operation.abandon:
            return
        guard = self._tree.guard()
        for item in doomed:
            if objection := guard.against_deleting(item):
                raise Failure(objection, RESTRICTED).within(item.resource)

    def _graph(self) -> Graph:
        if errors := [problem for problem in self._view.blueprint.problems if not problem.warning]:
            raise TemplateError(*errors)
        return requirements(self._view, self._added)

    async def _declare(self, graph: Graph) -> None:
        """Every resource can be listed, and shows what it requires, before any is visited."""
        now, definitions = time.time(), self._view.blueprint.resources
        for name, before in graph.items():
            known = self._tree.resource(self._stack_id, name)
            resource = known or Resource(
                stack_id=self._stack_id, name=name, type=definitions[name].type, created_at=now
            )
            if known is None or set(known.requires) != before:
                self._tree.put(replace(resource, requires=tuple(sorted(before))))
                await self._work.keep_pace()

    def _concerned(self) -> Collection[Object]:
        return self._view.objects if self._added is None else self._objects_of(self._added)

    def _objects_of(self, names: Collection[str]) -> list[Object]:
        return [item for name in names for item in self._tree.objects(self._stack_id, name)]

    async def _delete(self, item: Object, wanted: Collection[str]) -> None:
        work, lifecycle = self._work, Lifecycle(self._work, self._mandate)
        resource = self._tree.resource(self._stack_id, item.resource)
        if resource is None or self._tree.object(item.id) is None:
            return await lifecycle.remove(item)
        leaving = item.resource not in wanted
        # The status of a resource that stays is its successor's, so the old one only gets events.
        tell = work.set_status if leaving else work.announce
        quiet = not leaving and (item.owner_id is not None or item.gone or not item.physical_id)
        async with work.claim(self._stack_id, item.resource):
            try:
                if leaving:
                    await pause_at(work, self._mandate, resource, "pre-delete")
                if not self._mandate.operation.abandon:
                    self._tree.guard().insist(item)
                if not quiet:
                    tell(resource, Action.DELETE, Status.IN_PROGRESS, "state changed", item)
                await lifecycle.remove(item)
                if not quiet:
                    tell(resource, Action.DELETE, Status.COMPLETE, "state changed", item)
                if leaving:
                    await pause_at(work, self._mandate, resource, "post-delete")
            except Exception as error:
                failure = as_failure(self._view, error).within(item.resource)
                tell(resource, Action.DELETE, Status.FAILED, str(failure), item)
                if failure.kind == RESTRICTED:  # it is spared, so its group must not drop it
                    self._tree.amend(item, role=item.role)
                    self._tree.put(resource)
                raise failure from None


def _unfinished(item: Object) -> bool:
    return item.condemned or item.role is Role.PENDING
