"""The life of one object: intent, create, update and delete."""

import asyncio
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from stoker.cloud.errors import Absent, Busy, Refused, Unavailable
from stoker.engine.calls import together
from stoker.engine.context import ObjectContext
from stoker.engine.driver import Driver, Vanished
from stoker.engine.nesting import operate
from stoker.engine.workspace import Mandate, Workspace
from stoker.model.frozen import replace
from stoker.model.records import Action, Json, Object, Role
from stoker.model.steps import Failure, Steps, Wait
from stoker.model.types import AS_SEEN, Created, NestingType
from stoker.plan.changes import RESTRICTED

NO_WORD_FROM_THE_SERVICE = (None, 502, 504)  # a proxy, or Stoker, has stopped waiting for it


class Lifecycle:
    def __init__(self, work: Workspace, mandate: Mandate) -> None:
        self._work, self._mandate, self._tree = work, mandate, work.tree

    def context(self, item: Object, wanted: Json | None = None) -> ObjectContext:
        context = self._work.view.context(item)
        return replace(context, wanted=wanted, under=self._mandate.operation)

    def driver(self, context: ObjectContext) -> Driver:
        return Driver(self._work, self._mandate, context)

    async def create(self, context: ObjectContext) -> None:
        """Give a pending object its physical id, and never make two."""
        tree, calls, kind = self._tree, self._work.calls, context.kind
        # Creates whose outcome is unknown. Earlier processes may have sent more than one.
        unanswered = 2 if context.object.doubted else 0
        may_land = context.object.doubted  # the cloud may still be working on the last of them

        def send() -> Created:
            nonlocal may_land
            may_land = True
            return kind.create(context)

        def record(created: Created) -> None:
            known = {"physical_id": created.physical_id, "seen": created.seen}
            data = context.data | created.data
            tree.amend(context.object, **known, data=data, doubted=unanswered > 1)

        async def attempt() -> None:
            nonlocal unanswered, may_land
            if unanswered and (await self._seek(context, patiently=may_land)).physical_id:
                tree.amend(context.object, doubted=unanswered > 1)
                return
            unanswered, may_land = unanswered + 1, False
            tree.amend(context.object, doubted=True)
            try:
                await calls.write(send, record)
            except asyncio.CancelledError:
                if not may_land:  # it was never sent
                    tree.amend(context.object, doubted=unanswered > 1)
                raise
            except Unavailable as error:
                may_land = error.status in NO_WORD_FROM_THE_SERVICE
                raise
            except (Refused, Busy):
                unanswered, may_land = unanswered - 1, False
                tree.amend(context.object, doubted=unanswered > 0)
                # An earlier create that landed late can be the very reason for the refusal.
                if not (await self._work.observer.recover(context.object)).physical_id:
                    raise

        if kind.service is None:
            record(kind.create(context))
        else:
            self._work.cloud_writes += 1
            if not unanswered:
                early = await calls.retry(lambda: calls.read(lambda: kind.before_create(context)))
                tree.amend(context.object, data=context.data | early)
            is_hand_back = self._mandate.failure is not None
            async with self._turn(context):
                if kind.queue(context) and not is_hand_back:
                    self._mandate.check()
                await calls.retry(attempt)

    async def settle(self, context: ObjectContext) -> None:
        driver = self.driver(context)
        ending = await driver.run(lambda: context.kind.settle(context), look_first=not context.seen)
        await self._work.observer.recover(context.object)
        if ending != AS_SEEN:
            await driver.look()

    async def update(self, context: ObjectContext, changed: Collection[str]) -> None:
        self._work.cloud_writes += context.kind.service is not None
        driver, released = self.driver(context), None
        # What is taken from it meanwhile, such as a port's only address, must be made good.
        while released is None or context.object.released - released:
            released = context.object.released
            async with self._turn(context):
                await driver.run(lambda: context.kind.update(context, changed))
            await driver.look()

    async def erase(self, item: Object) -> None:
        """Delete the physical thing, and see it gone. The record stays."""
        context = self.context(await self._seek(self.context(item), patiently=True))
        item, kind = context.object, context.kind
        if item.gone or item.physical_id is None:
            return
        self._tree.guard().insist(item)
        await self._spare_belongings(context)
        if isinstance(kind, NestingType) and self._tree.child(item):
            deletion = replace(self._mandate.operation, action=Action.DELETE)
            await operate(self._work, self._mandate, item, deletion)
        if kind.service is None and not isinstance(kind, NestingType):
            self._tree.amend(item, condemned=True)  # nothing could tell later how far this got

        def delete() -> Steps:
            yield from kind.delete(context)
            if kind.service is not None:
                yield Wait("the cloud to delete it", lambda seen: False)

        self._work.cloud_writes += kind.service is not None
        try:
            async with self._turn(context):
                await self.driver(context).run(delete, look_first=not item.seen)
        except Vanished:
            self._work.waiting.pop(item.id, None)
        except Absent:
            if await self._work.observer.look(item) is not None:
                raise
        self._tree.amend(item, gone=True)

    async def remove(self, item: Object) -> None:
        """Delete an object with its parts, as far as its policy allows, and forget them."""
        tree = self._tree
        if tree.object(item.id) is None:
            return
        if self._is_left_alone(item):
            if not self._mandate.operation.abandon:
                await self._work.observer.recover(item)  # it is retained, but no twin of it is
            leaving = replace(self._mandate.operation, action=Action.DELETE, abandon=True)
            await operate(self._work, self._mandate, item, leaving)
            for part in tree.parts(item):
                tree.remove(part)
        else:
            await self.erase(item)
            await together(*map(self.remove, tree.parts(item)))
        if latest := tree.object(item.id):
            tree.remove(latest)
        if item.doubted:
            twins = [
                each for each in tree.objects(item.stack_id, item.resource) if _twin(item, each)
            ]
            await together(*map(self.remove, twins))

    async def _seek(self, context: ObjectContext, *, patiently: bool) -> Object:
        """Search for what an unanswered create has made, or is still making."""
        patience, started = self._work.runtime.patience, time.time()
        longest = patience.landing_seconds if patiently and context.kind.lands_slowly else 0
        while True:
            item = await self._work.observer.recover(context.object)
            if item.physical_id or not item.doubted or (now := time.time()) >= started + longest:
                return item
            await asyncio.sleep(patience.until_next_poll(now - started, now))

    async def _spare_belongings(self, context: ObjectContext) -> None:
        """Raises Failure if the cloud would delete something protected together with it."""
        if self._tree.guard():
            found = await together(*map(self._belongings, self._deleted_with(context.object)))
            if objection := self._tree.guard().against_taking_along(set().union(*found)):
                raise Failure(objection, RESTRICTED)

    def _deleted_with(self, item: Object) -> Iterator[Object]:
        """All that is inside a nested stack is asked about first, so that none is half deleted."""
        yield item
        for inner in self._tree.objects(item.id) if self._tree.child(item) else ():
            if not self._is_left_alone(inner):
                yield from self._deleted_with(inner)

    async def _belongings(self, item: Object) -> set[str]:
        context = self.context(item)
        in_cloud = context.kind.service and item.physical_id and not item.gone
        if not in_cloud or await self._work.observer.look(item) is None:
            return set()
        handed_on = {holding.rpartition("/")[2] for holding in item.released}
        return set(context.kind.takes_along(context.object, None)) - handed_on

    def _turn(self, context: ObjectContext) -> AbstractAsyncContextManager[Any]:
        """Only the first in a queue calls the cloud, so that none starves and none hammers it."""
        name = context.kind.queue(context)
        return nullcontext() if name is None else self._work.locks[f"queue/{name}"]

    def _is_left_alone(self, item: Object) -> bool:
        if item.external or item.deletion_policy == "Retain" or self._mandate.operation.abandon:
            return True
        # Never delete what another resource has taken over, as `external_id` can.
        removing_stack = self._tree.stack(item.stack_id).action is Action.DELETE
        return (
            not removing_stack
            and not item.gone
            and any(
                other.id != item.id and other.role is Role.CURRENT and not other.gone
                for other in self._tree.same_physical(item)
            )
        )


def _twin(item: Object, other: Object) -> bool:
    return other.name == item.name and other.role is Role.RETIRED and other.condemned
