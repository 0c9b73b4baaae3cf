"""Looks at the cloud. Objects of one type that ask together share one listing."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from stoker.cloud.errors import CloudError
from stoker.engine.calls import Calls, stop, together
from stoker.engine.view import StackView
from stoker.model.records import Json, Object, Role, new_id
from stoker.model.steps import Failure
from stoker.model.types import NestingType

Listing = dict[str, Json | None]  # by physical id; none for what is known to be absent

DOUBT_SECONDS = 7 * 24 * 3600  # the first search for twins after this long is the last
LONGEST_REST = 2  # seconds; only a service that is slow to answer gets so long


def twin_of(item: Object, physical_id: str, twin_id: str) -> Object:
    """The record under which a surplus thing from one of the object's creates is deleted."""
    # It has none of the object's data: deleting a server would take the other's mailbox along.
    return Object(
        id=twin_id,
        stack_id=item.stack_id,
        resource=item.resource,
        owner_id=item.owner_id,
        part=item.part,
        type=item.type,
        role=Role.RETIRED,
        condemned=True,
        name=item.name,
        physical_id=physical_id,
        cause=item.cause,
        properties=item.properties,
        hidden=item.hidden,
        names=item.names,
        depends_on=item.depends_on,
        created_at=item.created_at,
    )


class Observer:
    def __init__(self, view: StackView, calls: Calls) -> None:
        self._view, self._tree, self._calls = view, view.tree, calls
        self._forming: dict[str, tuple[list[Object], asyncio.Task[Listing]]] = {}
        self._latest: dict[str, asyncio.Task[Listing]] = {}
        self._listing: set[asyncio.Task[Listing]] = set()
        self._rest_until: dict[str, float] = {}

    async def look(self, item: Object) -> Json | None:
        """Observe it, and record that. None means absent; "could not tell" is a CloudError."""
        kind = self._view.kind(item)

        async def attempt() -> Json | None:
            if (key := str(item.physical_id)) in (listing := await self._listing_with(item)):
                return listing[key]
            # Being left out of a listing is not being absent: only a read by id can tell that.
            return await self._calls.read(lambda: kind.observe(self._view.cloud, item))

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
                if item.physical_id is None:
                    item = await self.recover(item)
                elif item.doubted:
                    await self._seek_twins(item)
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
            self._tree.put(twin_of(item, physical_id, new_id()))
        return context.object

    async def close(self) -> None:
        await stop(*self._listing)

    async def _seek_twins(self, item: Object) -> None:
        with suppress(CloudError):  # the doubt stays, so the next survey searches again
            await self.recover(item)
            if item.role is Role.CURRENT and time.time() - item.created_at > DOUBT_SECONDS:
                self._tree.amend(item, doubted=False)

    async def _listing_with(self, item: Object) -> Listing:
        if item.type not in self._forming:
            batch: list[Object] = []
            task = asyncio.create_task(self._list(item.type, batch, self._latest.get(item.type)))
            self._listing.add(task)
            task.add_done_callback(self._listing.discard)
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
        if all(item.role is Role.PENDING for item in batch):  # they only wait: let the service rest
            await asyncio.sleep(self._rest_until.get(name, 0) - time.monotonic())
        del self._forming[name]
        kind, started = self._view.kind(batch[0]), time.monotonic()
        if len(batch) == 1:  # it is read here, so that those who come meanwhile gather
            seen = await self._calls.read(lambda: kind.observe(self._view.cloud, batch[0]))
            return {str(batch[0].physical_id): seen}
        found = await self._calls.read(lambda: kind.observe_many(self._view.cloud, batch))
        listing: Listing = {key: seen for key, seen in found.items() if seen}
        now = time.monotonic()
        self._rest_until[name] = now + min(3 * (now - started), LONGEST_REST)
        return listing
