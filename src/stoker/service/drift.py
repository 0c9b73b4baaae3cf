"""How the cloud differs from what Stoker last made of it. Nothing here writes to the cloud."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from stoker.engine.calls import Calls
from stoker.engine.observer import Observer
from stoker.engine.secrecy import Secrets
from stoker.engine.view import StackView
from stoker.hot.problems import Place
from stoker.model.records import Action, Object, Role, Stack, Status
from stoker.model.steps import Failure
from stoker.model.types import NestingType
from stoker.model.watch import Sighting, Watch
from stoker.service.core import Service
from stoker.service.places import Spot, place_of, spots
from stoker.service.showing import readable
from stoker.store.queries import StackQuery
from stoker.store.reader import Reader

LIVE = (Role.CURRENT, Role.PENDING)


class Kind(StrEnum):
    MISSING = "missing"
    ERROR = "error"
    DETACHED = "detached"
    CHANGED = "changed"
    UNKNOWN = "unknown"  # it could not be told, which is not drift


@dataclass(frozen=True)
class Difference:
    property: str
    expected: Any
    actual: Any


@dataclass(frozen=True)
class Finding:
    """Its message and values are masked."""

    spot: Spot
    kind: Kind
    message: str
    item: Object | None = None  # none if the resource never got one
    changes: tuple[Difference, ...] = ()

    @property
    def place(self) -> Place:
        return place_of(self.spot.view, self.spot.resource.name)


@dataclass(frozen=True)
class Drift:
    view: StackView  # with the fresh observations
    at: float
    checked: int  # objects in the cloud
    findings: tuple[Finding, ...]
    unknown: tuple[Finding, ...]

    @property
    def sighting(self) -> Sighting:
        counts = Counter(finding.kind.value for finding in self.findings)
        generation, unknown = self.view.stack.generation, len(self.unknown)
        return Sighting(at=self.at, generation=generation, counts=dict(counts), unknown=unknown)


def detect(service: Service, stack: Stack) -> Drift:
    """Look at the cloud now, and keep the sum of it for listings."""
    service.refuse_other_cloud(stack)
    found = asyncio.run(look(service, stack))
    if stack.parent_id is None:
        with service.store.write(root_id=stack.root_id) as transaction:
            if is_at_rest(transaction, found.view.stack):
                transaction.put(replace(watch_of(transaction, stack), drift=found.sighting))
    return found


async def look(service: Service, stack: Stack) -> Drift:
    view, calls = service.view(stack), Calls(service.pools, service.runtime.patience)
    await calls.evaluate(view.tree.load_all)
    objects = [item for spot in spots(view, *LIVE) for item in spot.objects if item.role in LIVE]
    at, observer = time.time(), Observer(view, calls)
    try:
        unreadable = await observer.survey(objects)
    finally:
        await observer.close()
    found = await calls.evaluate(lambda: list(_Judge(view, unreadable).findings()))
    types = service.runtime.types
    return Drift(
        view,
        at,
        checked=sum(bool(item.type in types and types[item.type].service) for item in objects),
        findings=tuple(each for each in found if each.kind is not Kind.UNKNOWN),
        unknown=tuple(each for each in found if each.kind is Kind.UNKNOWN),
    )


def last_known(service: Service, project_id: str) -> list[tuple[Stack, Watch]]:
    """Of each stack of the project, with no call to the cloud."""
    with service.store.read() as reader:
        watches = {watch.id: watch for watch in reader.all(Watch, project_id=project_id)}
        stacks = reader.stacks(StackQuery(project_id=project_id))
    return [(stack, _current(watches.get(stack.id), stack)) for stack in stacks]


def watch_of(reader: Reader, stack: Stack) -> Watch:
    return _current(reader.one(Watch, id=stack.id), stack)


def is_at_rest(reader: Reader, root: Stack) -> bool:
    """Whether nothing is at work on the tree, and no request has come since `root` was read."""
    return reader.one(Stack, id=root.id) == root and not (
        root.deleted_at
        or reader.busy_stacks(root.id)
        or reader.restless_objects(root.id)
        or reader.pending_signals(root.id)
    )


def _current(watch: Watch | None, stack: Stack) -> Watch:
    if watch is None:
        return Watch(id=stack.id, root_id=stack.root_id, project_id=stack.project_id)
    outdated = watch.drift and watch.drift.generation != stack.generation
    return replace(watch, drift=None) if outdated else watch


class _Judge:
    def __init__(self, view: StackView, unreadable: Mapping[str, str]) -> None:
        self._view, self._unreadable, self._secrets = view, unreadable, Secrets(view)

    def findings(self) -> Iterator[Finding]:
        for spot in spots(self._view, *LIVE):
            for finding in self._of_resource(spot):
                secrets = self._secrets.within(spot.view)
                yield replace(finding, message=secrets.scrub(finding.message))

    def _of_resource(self, spot: Spot) -> Iterator[Finding]:
        resource, item = spot.resource, spot.main(*LIVE)
        if resource.action is Action.DELETE:
            return
        try:
            kind = spot.view.kind(item) if item else None
        except Failure as failure:
            yield Finding(spot, Kind.UNKNOWN, failure.message, item)
            return
        if item and isinstance(kind, NestingType) and item.physical_id:
            if item.gone:
                yield Finding(spot, Kind.MISSING, "its nested stack was deleted", item)
        elif resource.status is Status.IN_PROGRESS:
            if kind and kind.service:
                yield Finding(spot, Kind.UNKNOWN, "Stoker is working on it", item)
        elif item is None or (item.physical_id is None and item.id not in self._unreadable):
            if resource.status is Status.FAILED:
                yield Finding(spot, Kind.MISSING, "its create failed", item)
        elif kind and kind.service:
            parts = spot.view.context(item).parts
            own = list(self._of_object(spot, item, parts))
            yield from own
            if not any(each.kind in (Kind.MISSING, Kind.UNKNOWN) for each in own):
                for part in parts.values():
                    yield from self._of_object(spot, part, {})

    def _of_object(
        self, spot: Spot, item: Object, parts: Mapping[str, Object]
    ) -> Iterator[Finding]:
        kind = spot.view.kind(item)
        it = f"its {item.type.rpartition('::')[2].lower()}" if item.owner_id else "it"
        if why := self._unreadable.get(item.id):
            yield Finding(spot, Kind.UNKNOWN, why, item)
        elif item.gone:
            lost = ", and its data with it" if kind.keeps_data else ""
            foreign = "; it is external, so Stoker cannot make it again" if item.external else ""
            message = f"{it} has vanished from the cloud{lost}{foreign}"
            yield Finding(spot, Kind.MISSING, message, item)
        elif fault := kind.fault(item.seen):
            yield Finding(spot, Kind.ERROR, f"{it}: {fault}" if item.owner_id else fault, item)
        elif item.role is Role.CURRENT and not item.external and not _is_suspended(spot):
            # What a failed update left half done was not done by hand.
            present = {name: part for name, part in parts.items() if not part.gone}
            loose = set(kind.detached(item, present)) - item.dirty
            if loose and not item.released and present.keys() == parts.keys():
                message = f"{it} was detached by hand: {', '.join(sorted(loose))}"
                yield Finding(spot, Kind.DETACHED, message, item)
            changed = {k: v for k, v in kind.drift(item).items() if k not in item.dirty | loose}
            if changed:
                message = f"{it} was changed by hand: {', '.join(sorted(changed))}"
                yield Finding(spot, Kind.CHANGED, message, item, self._changes(spot, item, changed))

    def _changes(
        self, spot: Spot, item: Object, changed: Mapping[str, Any]
    ) -> tuple[Difference, ...]:
        mask, schema = self._secrets.within(spot.view).mask, spot.view.kind(item).properties
        names = {found: key.partition("/")[2] for key, found in item.names.items()}
        expected = {key: readable(item.properties.get(key), names) for key in changed}
        expected, actual = mask(expected, schema), mask(readable(dict(changed), names), schema)
        return tuple(Difference(key, expected[key], actual[key]) for key in sorted(changed))


def _is_suspended(spot: Spot) -> bool:
    """To suspend is itself to change things, such as an alarm's `enabled`."""
    return spot.resource.action is Action.SUSPEND
