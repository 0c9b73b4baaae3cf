"""Why a stack is as it is: what failed, innermost first, and what is being waited for."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stoker.engine.secrecy import Secrets
from stoker.engine.view import StackView
from stoker.hot.problems import Place
from stoker.model.records import Action, Deployment, Event, Object, Role, Stack, Status
from stoker.service import events
from stoker.service.core import Service
from stoker.service.places import Path, Spot, place_of, spots
from stoker.store.queries import EventQuery, Page

# So not the rollback that follows a failure.
ASKED_FOR = [each for each in Action if each not in (Action.ROLLBACK, Action.SIGNAL)]


@dataclass(frozen=True, kw_only=True)
class Subject:
    path: Path
    type: str
    state: str
    physical_id: str | None
    place: Place


@dataclass(frozen=True, kw_only=True)
class Failed(Subject):
    message: str
    time: float


@dataclass(frozen=True, kw_only=True)
class Waiting(Subject):
    waits_for: str  # completes "waiting for ..."
    since: float
    hook: str | None
    detail: str


@dataclass(frozen=True)
class Explanation:
    stack: Stack
    failures: list[Failed]  # the first to fail comes first
    waiting: list[Waiting]  # the longest wait comes first


def explain(service: Service, stack: Stack) -> Explanation:
    view = service.view(stack)
    view.tree.load_all()
    return _Inquiry(service, view).explanation()


class _Inquiry:
    def __init__(self, service: Service, view: StackView) -> None:
        self._service, self._view, self._stack = service, view, view.stack
        self._spots, self._secrets = list(spots(view, *Role)), Secrets(view)
        self._start = events.last_start(service, view.stack, ASKED_FOR)

    def explanation(self) -> Explanation:
        failed = [spot for spot in self._spots if spot.resource.status is Status.FAILED]
        above = _enclosing(spot.path for spot in failed)
        failures = {each.path: each for each in self._from_events()}
        failures |= {it.path: self._failure_of(it) for it in failed if it.path not in above}
        waits = [wait for spot in self._spots if (wait := self._wait_of(spot))]
        outer, around = _enclosing(failures), _enclosing(wait.path for wait in waits)
        return Explanation(
            self._stack,
            sorted((it for it in failures.values() if it.path not in outer), key=self._rank),
            sorted((it for it in waits if it.path not in around), key=lambda it: it.since),
        )

    def _rank(self, failure: Failed) -> tuple[bool, float]:
        """What an earlier operation left failed comes last."""
        return self._start is not None and failure.time < self._start.time, failure.time

    def _failure_of(self, spot: Spot) -> Failed:
        resource, item = spot.resource, spot.main(Role.PENDING, Role.CURRENT, Role.RETIRED)
        event = self._latest_event(spot)
        return Failed(
            path=spot.path,
            type=resource.type,
            state=resource.state,
            physical_id=item.physical_id if item else None,
            place=place_of(spot.view, resource.name),
            message=_without_path(resource.reason, resource.name),
            time=event.time if event else resource.created_at,
        )

    def _from_events(self) -> Iterator[Failed]:
        """A rollback clears the failed resource away, and some failures never mark theirs."""
        stack = self._stack
        went_wrong = stack.status is Status.FAILED or stack.action is Action.ROLLBACK
        if self._start is None or not went_wrong:
            return
        page = Page(marker=self._start.id)
        found = events.of_tree(self._service, stack, page, failures_only=True)
        for event, path in events.located(self._service, stack, found):
            if event.resource is not None and event.action is not Action.SIGNAL:
                view = self._view.of(event.stack_id)
                yield Failed(
                    path=path,
                    type=event.type,
                    state=f"{event.action}_{event.status}",
                    physical_id=event.physical_id,
                    place=place_of(view, event.resource, before=event.time),
                    message=_without_path(event.reason, event.resource),
                    time=event.time,
                )

    def _wait_of(self, spot: Spot) -> Waiting | None:
        resource, stack = spot.resource, spot.view.stack
        began = stack.updated_at or stack.created_at
        # An abandoned wait leaves its note behind, and a retired object has no status to show.
        noted = [
            item
            for item in spot.objects
            if item.waits_for and (item.waiting_since or 0) >= began and stack.operation.open
            if resource.status is Status.IN_PROGRESS or item.role is Role.RETIRED
        ]
        if not (resource.hook or noted or resource.status is Status.IN_PROGRESS):
            return None
        item = noted[0] if noted else spot.main(Role.PENDING, Role.CURRENT, Role.RETIRED)
        if noted and not resource.hook:
            what = self._secrets.within(spot.view).scrub(noted[0].waits_for)
            since = noted[0].waiting_since or began
        else:
            what = f"its {resource.hook} hook to be cleared" if resource.hook else "its turn"
            if not resource.hook and item and spot.view.kind(item).service:
                what = "the cloud to answer"
            since = event.time if (event := self._latest_event(spot)) else began
        leaving = item is not None and item.role is Role.RETIRED and bool(noted)
        return Waiting(
            path=spot.path,
            type=resource.type,
            state="DELETE_IN_PROGRESS" if leaving else resource.state,
            physical_id=item.physical_id if item else None,
            place=place_of(spot.view, resource.name),
            waits_for=what,
            since=since,
            hook=resource.hook,
            detail=self._of_guest(item) if item and noted else "",
        )

    def _of_guest(self, item: Object) -> str:
        with self._service.store.read() as reader:
            deployment = reader.one(
                Deployment, id=item.physical_id, project_id=self._stack.project_id
            )
        if deployment is None:
            return ""
        if deployment.fetched_at:
            return "The guest has fetched the deployment, but has not answered."
        return (
            "The guest has not been seen to fetch the deployment. "
            "Is its agent running, and can it reach Stoker?"
        )

    def _latest_event(self, spot: Spot) -> Event | None:
        query = EventQuery(
            stack_ids=[spot.view.stack_id],
            resources=[spot.resource.name],
            matching={"action": [spot.resource.action], "status": [spot.resource.status]},
            page=Page(descending=True, limit=2),
        )
        with self._service.store.read() as reader:
            return next((event for event in reader.events(query) if event.resource), None)


def _enclosing(paths: Iterable[Path]) -> set[Path]:
    return {path[:length] for path in paths for length in range(1, len(path))}


def _without_path(reason: str, name: str) -> str:
    """A failure reads "KIND: resources.NAME: MESSAGE", and its path is shown beside it anyway."""
    found = re.fullmatch(rf"(?:(\w+): )?resources\.{re.escape(name)}: (.*)", reason, re.DOTALL)
    if found is None:
        return reason
    return found[2] if found[1] in (None, "Error") else f"{found[1]}: {found[2]}"
