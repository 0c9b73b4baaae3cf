"""One operation on one stack, from its start to its final status."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from stoker.engine.aftermath import fail_unfinished
from stoker.engine.calls import stop
from stoker.engine.converge import Convergence
from stoker.engine.failures import as_failure
from stoker.engine.handover import Handover
from stoker.engine.staging import begin, deadline_of
from stoker.engine.tours import TOURS, Tour, conclude_snapshot, delete_snapshots
from stoker.engine.walk import Walker
from stoker.engine.workspace import Workspace
from stoker.model import telemetry
from stoker.model.frozen import replace
from stoker.model.records import Action, Operation, Revision, Stack, Status, new_id, stack_event
from stoker.model.steps import Failure
from stoker.model.watch import Watch

HAND_BACK_SECONDS = 600  # a hand-back is owed even after the operation's own deadline
EMPTY_TEMPLATE = {"heat_template_version": "2013-05-23"}
TIMED_OUT = "Timed out"


class Run:
    def __init__(self, work: Workspace, stack_id: str, predecessor: "Run | None") -> None:
        self._work, self._tree, self._stack_id = work, work.tree, stack_id
        self._mandate = work.mandate(self._stack.operation)
        self.operation = self._mandate.operation
        self._walker = Walker(self._mandate)
        self._convergence = Convergence(work, self._mandate, stack_id, self._walker)
        self.outcome: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        self._earlier: list[asyncio.Task[None]] = []
        if predecessor is not None:
            self._earlier = [*predecessor._earlier, predecessor.task]
            # At once: given one more turn, its visits would go on under the new revision.
            for task in predecessor._walker.tasks:
                task.cancel()
        for task in self._earlier:
            task.cancel()
        self.task: asyncio.Task[None] = asyncio.create_task(self._run())
        self.task.add_done_callback(self._ended)
        if self.operation.cancelled:
            self.cancel()

    def cancel(self) -> None:
        """Start nothing more, here or below, and stop waiting for signals and hooks."""
        self._mandate.cancelled = True
        self._walker.halt(Failure(f"Stack {self.operation.action} cancelled", "Cancelled"))
        for listener in list(self._mandate.on_cancel):
            listener()

    @property
    def _stack(self) -> Stack:
        return self._tree.stack(self._stack_id)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not self.outcome.done():
            self.outcome.set_result(Failure("Superseded by a later operation on the nested stack"))

    async def _run(self) -> None:
        try:
            await stop(*self._earlier)
            self._earlier = []
            telemetry.operation_started(self._stack)
            if self._stack.status is Status.FAILED:
                await self._within_deadline(self._resume_stragglers)
            elif (failure := await self._within_deadline(self._work_through)) is None:
                self._succeed()
                return
            elif await self._fail(failure):
                return
            await self._within_deadline(self._await_stragglers)
            await self._hand_back()  # what those took, or what a nested stack then still had
        finally:
            await stop(*self._walker.tasks)
        self._abandon_rest("Interrupted")
        self._store(replace(self._stack, operation=replace(self._stack.operation, open=False)))

    async def _within_deadline(self, work: Callable[[], Awaitable[None]]) -> Failure | None:
        try:
            async with asyncio.timeout(self.operation.deadline - time.time()):
                await work()
        except TimeoutError:
            await stop(*self._walker.tasks)
            details = self._abandon_rest(TIMED_OUT)
            return details[0] if details else Failure(TIMED_OUT, "")
        except Exception as error:
            return as_failure(self._work.view.of(self._stack_id), error)
        return None

    async def _work_through(self) -> None:
        action = self.operation.action
        if action in TOURS:
            await Tour(self._work, self._mandate, self._stack_id, self._walker).run()
        elif action is Action.DELETE:
            await self._convergence.clean_up(wanted=())
            await self._dispose()
        else:
            await self._convergence.converge()

    async def _dispose(self) -> None:
        if not self.operation.abandon:
            await delete_snapshots(self._work, self._stack_id)
        if self._stack.parent_id is None:
            await self._work.calls.write(lambda: self._work.runtime.clouds.dismiss(self._stack))

    async def _resume_stragglers(self) -> None:
        """After a restart: what had been started before the failure is still seen to its end."""
        if self.operation.action not in (*TOURS, Action.DELETE) and not self.operation.cancelled:
            resources = self._tree.resources(self._stack_id)
            wanted = self._work.view.of(self._stack_id).blueprint.resources
            started = (name for name in wanted if name in resources)
            await self._convergence.visit(
                {name: set() for name in started if resources[name].status is Status.IN_PROGRESS}
            )

    async def _await_stragglers(self) -> None:
        if self._walker.tasks:
            await asyncio.wait(self._walker.tasks)

    def _abandon_rest(self, why: str) -> list[Failure]:
        return fail_unfinished(self._work, self._stack_id, why)

    def _succeed(self) -> None:
        stack, action = self._stack, self.operation.action
        stack = replace(stack, operation=replace(stack.operation, open=False))
        if action is Action.DELETE:
            stack = replace(stack, deleted_at=time.time(), credential={})
            if stack.parent_id is None:
                self._tree.remove(Watch(id=stack.id, root_id=stack.id, project_id=stack.project_id))
        elif not self.operation.adds:
            self._abandon_rest("Interrupted")
        if action not in (Action.DELETE, *TOURS):
            stack = replace(stack, good_revision_id=stack.revision_id)
        self._conclude(stack, Status.COMPLETE, f"Stack {action} completed successfully")
        self.outcome.set_result(None)

    async def _fail(self, failure: Failure) -> bool:
        """Hand back, and report. Returns whether a rollback has taken over."""
        self._walker.halt(failure)
        await self._hand_back()
        if not self._walker.tasks:
            self._abandon_rest("Interrupted")
        stack, action = self._stack, self.operation.action
        of_resource = failure.path and not failure.message.startswith(TIMED_OUT)
        reason = f"Resource {action} failed: {failure}" if of_resource else _plainly(failure)
        # Its parent stops waiting now, so what is still under way must be resumed by itself.
        rest = replace(stack.operation, direct=stack.operation.direct or bool(self._walker.tasks))
        self._conclude(replace(stack, operation=rest), Status.FAILED, reason)
        self.outcome.set_result(failure)
        if stack.operation.roll_back and stack.operation.id == self.operation.id:
            self._roll_back()
            return True
        return False

    async def _hand_back(self) -> None:
        if self.operation.action is Action.DELETE:
            return

        async def takers_finish() -> None:
            while unfinished := [task for task in self._mandate.takers if not task.done()]:
                await asyncio.wait(unfinished)

        await self._within_deadline(takers_finish)
        afresh = replace(self.operation, deadline=time.time() + HAND_BACK_SECONDS)
        handing_back = Handover(self._work, self._work.mandate(afresh)).hand_back(self._stack_id)
        try:
            await asyncio.wait_for(handing_back, HAND_BACK_SECONDS)
        except TimeoutError:
            return  # the holdings stay marked as released, so the next update regains them

    def _conclude(self, stack: Stack, status: Status, reason: str) -> None:
        if self._store(stack := replace(stack, status=status, reason=reason)):
            self._tree.put(stack_event(stack, time.time()))
            telemetry.operation_ended(stack)
        if self.operation.snapshot_id and self.operation.action is Action.SNAPSHOT:
            snapshot = self._tree.snapshot(self.operation.snapshot_id)
            if snapshot.stack_id == stack.id:
                conclude_snapshot(self._work, snapshot, status, reason)

    def _store(self, stack: Stack) -> bool:
        if ours := stack.operation.id == self.operation.id:
            self._tree.put(stack)
        return ours

    def _roll_back(self) -> None:
        stack, now = self._stack, time.time()
        good = Revision(stack_id=stack.id, template=EMPTY_TEMPLATE)
        if stack.good_revision_id:
            good = self._tree.revision(stack.good_revision_id)
        revision = self._tree.put(replace(good, id=new_id(), created_at=now))
        operation = Operation(
            action=Action.ROLLBACK,
            cause=new_id(),
            deadline=deadline_of(stack, now),
            undoes=self.operation.cause,
        )
        stack = self._tree.put(replace(begin(stack, operation, now), revision_id=revision.id))
        self._tree.put(stack_event(stack, now))
        self._work.launch(stack.id)


def _plainly(failure: Failure) -> str:
    if not failure.path:
        return failure.message
    return f"{TIMED_OUT}: {failure}"
