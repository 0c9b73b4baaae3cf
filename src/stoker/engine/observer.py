"""Looks at the cloud. Objects of one type that ask together share one listing."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace

from stoker.cloud.errors import CloudError
from stoker.engine.calls import Calls, stop, together
from stoker.engine.view import StackView
from stoker.model.records import Json, Object, Role, new_id
from stoker.model.steps import Failure
from stoker.model.types import NestingType

Listing = dict[str, Json]


class Observer:
    def __init__(self, view: StackView, calls: Calls) -> None:
        self._view, self._tree, self._calls = view, view.tree, calls
        self._forming: dict[str, tuple[list[Object], asyncio.Task[Listing]]] = {}
        self._latest: dict[str, asyncio.Task[Listing]] = {}

    async def look(self, item: Object) -> Json | None:
        """Observe it, and record that. None means absent; "could not tell" is a CloudError."""
        kind = self._view.kind(item)

        async def attempt() -> Json | None:
            listed = (await self._listing_with(item)).get(str(item.physical_id))
            # Being left out of a listing is not being absent: only a read by id can tell that.
            return listed or await self._calls.read(lambda: kind.observe(self._view.cloud, item))

        seen = await self._calls.retry(attempt)
        if seen is None:
            self._tree.amend(item, gone=True)
        else:
            self._tree.amend(item, seen=seen, **({"gone": False} if item.external else {}))
        return seen

    async def survey(self, objects: Iterable[Object]) -> dict[str, str]:
        """Observe them all. Returns, by object id, why some could not be read."""
        unreadable: dict[str, str] = {}

        async def visit(item: Object) -> None:
            try:
                item = await self.recover(item) if item.physical_id is None else item
                if item.physical_id is not None:
                    await self.look(item)
            except CloudError as error:
                unreadable[item.id] = str(error)

        in_cloud = []
        for item in objects:
            try:
                kind = self._view.kind(item)
            except Failure:
                continue
            if isinstance(kind, NestingType) and item.physical_id == item.id:
                child = self._tree.find_stack(item.id)
                self._tree.amend(item, gone=child is not None and child.deleted_at is not None)
            elif kind.service and (item.external or not item.gone):
                in_cloud.append(item)
        await together(*map(visit, in_cloud))
        return unreadable

    async def recover(self, item: Object) -> Object:
        """Search for what a create of unknown outcome made. Twins are retired, to be deleted."""
        if not item.doubted:
            return item
        context = self._view.context(item)
        found = await self._calls.retry(
            lambda: self._calls.read(lambda: context.kind.find(context))
        )
        for physical_id in found:
            known = self._tree.same_physical(replace(item, physical_id=physical_id))
            if any(not other.gone or other.id == item.id for other in known):
                continue
            if context.object.physical_id is None:
                self._tree.amend(item, physical_id=physical_id)
                continue
            twin = replace(item, id=new_id(), physical_id=physical_id, seen={}, doubted=False)
            self._tree.put(
                replace(twin, role=Role.RETIRED, condemned=True, deletion_policy="Delete")
            )
        return context.object

    async def close(self) -> None:
        await stop(*self._latest.values())

    async def _listing_with(self, item: Object) -> Listing:
        if item.type not in self._forming:
            batch: list[Object] = []
            task = asyncio.create_task(self._list(item.type, batch, self._latest.get(item.type)))
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._forming[item.type], self._latest[item.type] = (batch, task), task
        batch, task = self._forming[item.type]
        batch.append(item)
        return await asyncio.shield(task)

    async def _list(
        self, name: str, batch: list[Object], previous: asyncio.Task[Listing] | None
    ) -> Listing:
        # One listing of a type at a time: whoever asks meanwhile joins the next.
        await (asyncio.wait([previous]) if previous and not previous.done() else asyncio.sleep(0))
        del self._forming[name]
        if len(batch) == 1:
            return {}
        kind = self._view.kind(batch[0])
        return dict(await self._calls.read(lambda: kind.observe_many(self._view.cloud, batch)))
