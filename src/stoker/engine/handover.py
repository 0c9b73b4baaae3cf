"""Moves an exclusive holding from an object to its successor, and back if that one fails."""

import asyncio
import contextlib
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from stoker.cloud.errors import CloudError
from stoker.engine.calls import together
from stoker.engine.context import ObjectContext
from stoker.engine.driver import Vanished
from stoker.engine.foresight import ForeseenView
from stoker.engine.lifecycle import Lifecycle
from stoker.engine.names import Directory
from stoker.engine.preview import Planned, Preview
from stoker.engine.resolve import assess
from stoker.engine.secrecy import Secrets
from stoker.engine.workspace import Mandate, Workspace
from stoker.hot.problems import TemplateError
from stoker.model.records import Action, Object, Role, Status, new_id
from stoker.model.steps import Failure, nothing
from stoker.model.types import ResourceType
from stoker.plan.changes import Verdict


class Handover:
    def __init__(self, work: Workspace, mandate: Mandate) -> None:
        self._work, self._mandate, self._tree = work, mandate, work.tree
        self._holdings, self._lifecycle = work.holdings, Lifecycle(work, mandate)

    async def take(self, taker: Object, wanted: Iterable[str], visit: asyncio.Future[None]) -> None:
        """Have those who are done with these holdings let go. Any others the cloud will defend."""
        for holding in sorted(wanted):
            for holder in self._holdings.holders(holding):
                if holder.id != taker.id and await self._is_done_with(holder, holding, taker):
                    self._mandate.check()
                    self._mandate.takers.add(visit)
                    await self._let_go(holder, holding)

    async def give_way(self, context: ObjectContext) -> None:
        """Before an update: give up what it asks for no more, if another resource does ask.

        Its dependents must read its final state, so this cannot wait for the taker's visit.
        """
        kind, item = context.kind, context.object
        lingering = set(kind.lingering(item, context.properties))
        if not (dropped := lingering and lingering & _asked_for(kind, item)):
            return
        for holding in sorted(dropped & await self._foresee_wants(item)):
            self._work.cloud_writes += 1
            await self._lifecycle.driver(context).run(partial(kind.exchange, context, holding))

    async def _foresee_wants(self, item: Object) -> set[str]:
        """All that the operation's resources ask for, by one plan that its visits share."""
        work, known = self._work, self._holdings.foreseen
        stacks = (each.stack_id for each in self._holdings.ancestry(item))
        top = next(filter(work.running, stacks), item.stack_id)
        key = self._tree.stack(top).operation.id
        async with work.locks[f"foresight/{key}"]:
            if key not in known:
                view = ForeseenView(self._tree.scratch_copy(), work.runtime, top)
                preview = Preview(view, Directory(view, foreseeing=True), {})
                known[key] = await work.calls.evaluate(lambda: set(_wants(preview.plan())))
        return known[key]

    async def regain(self, item: Object, holdings: Iterable[str]) -> None:
        context = self._lifecycle.context(item)
        for holding in sorted(holdings):
            if holding not in context.object.vacated:
                await self._release(context, holding)  # one that is under way would undo this
            self._tree.amend(item, vacated=context.object.vacated - {holding})
            self._work.cloud_writes += 1
            await self._lifecycle.driver(context).run(
                partial(context.kind.regain, context, holding)
            )
            self._tree.amend(item, released=context.object.released - {holding})

    async def hand_back(self, stack_id: str) -> None:
        """After a failure: return to each object in service what no successor has put to use."""
        givers = [item for item in self._tree.loaded_objects() if item.released]
        await together(*(self._hand_back(item, stack_id) for item in givers))

    async def _hand_back(self, giver: Object, stack_id: str) -> None:
        if not self._in_service(giver, stack_id):
            return
        takers = {
            holding: [each for each in self._holdings.holders(holding) if each.id != giver.id]
            for holding in giver.released
        }
        owed = [
            holding
            for holding, holders in takers.items()
            if not any(self._in_service(each, stack_id, settled=True) for each in holders)
        ]
        concerned = (giver, *(each for holders in takers.values() for each in holders))
        if not owed or any(self._is_in_other_hands(each, stack_id) for each in concerned):
            return
        resource = self._work.view.context(giver).resource
        try:
            for holding in owed:
                for holder in takers[holding]:
                    await self._let_go(holder, holding)
            await (self._recreate(giver) if giver.gone else self.regain(giver, owed))
            status, reason = resource.status, f"Handed back {', '.join(sorted(owed))}"
        except (CloudError, Failure) as error:
            status, reason = (
                Status.FAILED,
                f"Could not hand back {', '.join(sorted(owed))}: {error}",
            )
        reason = Secrets(self._work.view.of(giver.stack_id)).scrub(reason)
        self._work.announce(resource, resource.action, status, reason, giver)

    def _is_in_other_hands(self, item: Object, stack_id: str) -> bool:
        """Whether a nested stack that it is in is still at work, and may yet succeed."""
        stacks = [each.stack_id for each in self._holdings.ancestry(item)]
        below = stacks[stacks.index(stack_id) :] if stack_id in stacks else stacks
        return any(self._work.running(each) for each in below if each != stack_id)

    def _in_service(self, item: Object, stack_id: str, *, settled: bool = False) -> bool:
        """Whether it, and all that it is within below that stack, are the current objects."""
        chain = self._holdings.ancestry(item)
        start = next((at for at, each in enumerate(chain) if each.stack_id == stack_id), None)
        if start is None:
            return False
        if settled:
            owners = chain[-2:] if item.owner_id else chain[-1:]
            current = all(each.role is Role.CURRENT for each in chain[start:])
            return current and not any(each.dirty for each in owners)
        return all(each.role is Role.CURRENT for each in chain[start:] if each.owner_id is None)

    async def _is_done_with(self, holder: Object, holding: str, taker: Object) -> bool:
        theirs, ours = self._holdings.ancestry(holder), self._holdings.ancestry(taker)
        shared = sum(one.id == other.id for one, other in zip(theirs, ours, strict=False))
        if shared >= min(len(theirs), len(ours)):
            return False  # one is a part of the other
        top, rival = theirs[shared], ours[shared]
        if any(each.role is Role.RETIRED for each in theirs[shared:]):
            return True
        if top.resource == rival.resource:
            return top.part == rival.part
        view = self._work.view.of(top.stack_id)
        if top.resource not in view.blueprint.resources:
            return True
        operation, directory = view.stack.operation, self._mandate.directory
        try:
            desired, change = await self._work.calls.evaluate(
                lambda: assess(view, top.resource, operation, directory, {})
            )
        except TemplateError:
            return False
        if change.verdict is Verdict.REFUSE or not operation.open:
            return False
        if change.target is None or change.target.id != top.id:
            return True
        if holder.owner_id == top.id:
            part = change.parts.get(holder.part)
            if part is None or part.target is None or part.target.id != holder.id:
                return True
            desired = desired.parts[holder.part]
        elif holder.id != top.id:
            return False
        holder = self._tree.object(holder.id) or holder  # its own visit may have ended meanwhile
        kind = desired.kind
        return holding in _asked_for(kind, holder) - set(kind.wants(desired.properties))

    async def _let_go(self, holder: Object, holding: str) -> None:
        self._tree.guard().insist(holder)
        if holder.role is Role.PENDING or not holder.seen:  # it was never in service
            await self._lifecycle.remove(holder)
            return
        context = self._lifecycle.context(holder)
        by_deletion = context.kind.release(context, holding) is None
        if by_deletion and holder.deletion_policy == "Retain":
            raise Failure(f"{holding} is held by {holder.physical_id}, which must be retained")
        await self._dismiss_guests(holder)
        self._tree.amend(holder, released=context.object.released | {holding})
        if by_deletion:
            await self._lifecycle.erase(holder)
        else:
            with contextlib.suppress(Vanished):
                await self._release(context, holding)
        self._tree.amend(holder, vacated=context.object.vacated | {holding})

    async def _release(self, context: ObjectContext, holding: str) -> None:
        self._work.cloud_writes += 1
        driver = self._lifecycle.driver(context)
        await driver.run(lambda: context.kind.release(context, holding) or nothing())
        await driver.look()

    async def _dismiss_guests(self, holder: Object) -> None:
        """What must say goodbye through a server that is being replaced does so while it can."""
        tree, view = self._tree, self._work.view
        host = self._holdings.ancestry(holder)[-2] if holder.owner_id else holder
        successor = tree.main(host.stack_id, host.resource, Role.PENDING)
        stays = host.resource in view.of(host.stack_id).blueprint.resources
        if not host.physical_id or (host.role is Role.CURRENT and stays and successor is None):
            return

        async def dismiss(guest: Object) -> None:
            resource = view.context(guest).resource
            self._work.set_status(resource, Action.DELETE, Status.IN_PROGRESS, item=guest)
            await self._lifecycle.remove(guest)
            self._work.set_status(resource, Action.DELETE, Status.COMPLETE, item=guest)

        everyone = tree.loaded_objects()
        guests = [it for it in everyone if view.kind(it).host(it.properties) == host.physical_id]
        await together(*map(dismiss, guests))

    async def _recreate(self, giver: Object) -> None:
        """It could let go only by being deleted, so its like is made again."""
        blank = replace(giver, physical_id=None, seen={}, gone=False)
        blank = replace(blank, released=frozenset(), vacated=frozenset())
        again = self._tree.put(
            replace(blank, id=new_id(), role=Role.PENDING, created_at=time.time())
        )
        for part in self._tree.parts(giver):
            self._tree.amend(part, owner_id=again.id)
        context = self._lifecycle.context(again)
        await self._lifecycle.create(context)
        await self._lifecycle.settle(context)
        self._tree.remove(giver)
        self._tree.amend(again, role=giver.role)
        for item in self._tree.objects(giver.stack_id):
            if giver.id in item.depends_on:
                self._tree.amend(item, depends_on=(*item.depends_on, again.id))


def _asked_for(kind: ResourceType, item: Object) -> set[str]:
    return {each for old in (item.properties, *item.attempts) for each in kind.wants(old)}


def _wants(rows: Iterable[Planned]) -> Iterator[str]:
    for row in rows:
        for desired in (row.desired, *row.desired.parts.values()) if row.desired else ():
            yield from desired.kind.wants(desired.properties)
        yield from _wants(row.children or ())
