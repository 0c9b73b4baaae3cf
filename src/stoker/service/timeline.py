"""When each resource of an operation was worked on, and which of them decided how long it took."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from math import inf

from stoker.model.records import Action, Event, Object, Resource, Stack, Status
from stoker.service.core import Service
from stoker.service.errors import not_found
from stoker.store.queries import EventQuery, Page
from stoker.store.reader import Reader

OPERATIONS_KEPT = 20
EVENTS_PER_READ = 500


@dataclass(eq=False)
class Span:
    resource: str
    type: str
    action: Action
    batch: int  # a group's stack runs one operation for each batch of members
    start: float
    end: float = inf  # until it has ended
    status: Status = Status.IN_PROGRESS
    physical_id: str | None = None
    critical: bool = False
    inside: list["Span"] = field(default_factory=list)  # the critical path of its nested stack


@dataclass(frozen=True)
class Timeline:
    starts: Sequence[Event]  # of the stack's latest operations, newest first
    start: Event
    outcome: Event | None
    spans: Sequence[Span]


def timeline(service: Service, stack: Stack, start_id: str | None = None) -> Timeline:
    """Of the operation that began with this event, or else of the latest."""
    with service.store.read() as reader:
        starts = list(islice(_starts(reader, stack), OPERATIONS_KEPT))
        if (start := next((it for it in starts if start_id in (None, it.id)), None)) is None:
            raise not_found("Operation", start_id or "latest")
        events, outcome = [], None
        for event in _after(reader, start):
            if event.resource is not None:
                events.append(event)
            elif event.status is Status.IN_PROGRESS:
                break
            elif (outcome := event).status is Status.COMPLETE:
                break  # but work goes on behind a failure
        spans = _spans(events)
        _mark_critical_path(reader, stack.id, spans)
    return Timeline(starts, start, outcome, spans)


def _starts(reader: Reader, stack: Stack) -> Iterator[Event]:
    """Newest first."""
    query = EventQuery(
        stack_ids=[stack.id],
        resources=[stack.name],
        matching={"status": [Status.IN_PROGRESS]},
        page=Page(limit=OPERATIONS_KEPT, descending=True),
    )
    # A resource may have the name of its stack.
    return (event for event in _paged(reader, query) if event.resource is None)


def _after(reader: Reader, start: Event) -> Iterator[Event]:
    page = Page(limit=EVENTS_PER_READ, marker=start.id)
    return _paged(reader, EventQuery(stack_ids=[start.stack_id], page=page))


def _paged(reader: Reader, query: EventQuery) -> Iterator[Event]:
    while True:
        yield from (events := reader.events(query))
        if len(events) != query.page.limit:
            return
        query = replace(query, page=replace(query.page, marker=events[-1].id))


def _spans(events: Iterable[Event]) -> list[Span]:
    spans: list[Span] = []
    running: dict[tuple[str, bool], Span] = {}  # a resource's old object is deleted on its own
    batch = 0
    for event in events:
        if event.resource is None:
            batch += event.status is Status.IN_PROGRESS
        elif event.action is not Action.SIGNAL:
            key = event.resource, event.action is Action.DELETE
            if event.status is not Status.IN_PROGRESS:
                if span := running.pop(key, None):
                    span.end, span.status = event.time, event.status
                    span.physical_id = event.physical_id
            elif key not in running:
                running[key] = Span(event.resource, event.type, event.action, batch, event.time)
                spans.append(running[key])
    return spans


def _mark_critical_path(reader: Reader, stack_id: str, spans: Sequence[Span]) -> list[Span]:
    """From the first failure, or else the last to end, back through what each waited for."""
    requires = {each.name: each.requires for each in reader.all(Resource, stack_id=stack_id)}
    failed = [span for span in spans if span.status is Status.FAILED]
    span = min(failed, key=lambda it: it.end) if failed else _last(spans)
    path: list[Span] = []
    while span is not None:
        span.critical, span.inside = True, _path_inside(reader, stack_id, span)
        path.append(span)
        span = _last(_awaited(span, spans, requires))
    return path[::-1]


def _awaited(
    span: Span, spans: Sequence[Span], requires: Mapping[str, Sequence[str]]
) -> Iterable[Span]:
    before = [it for it in spans if it.end <= span.start and not it.critical]
    # What was deleted has left no record of its dependencies, so there only time can tell.
    if span.action is Action.DELETE or span.resource not in requires:
        return before
    # Through the resources between, as one that did not change has no span.
    needed, frontier = set[str](), {span.resource}
    while frontier := {it for name in frontier for it in requires.get(name, ())} - needed:
        needed |= frontier
    return [it for it in before if it.resource in needed or it.batch < span.batch]


def _last(spans: Iterable[Span]) -> Span | None:
    return max(spans, key=lambda span: (span.end, -span.start), default=None)


def _path_inside(reader: Reader, stack_id: str, span: Span) -> list[Span]:
    candidates = [span.physical_id]
    if span.end == inf:  # only the event that ends a span names its nested stack
        candidates = [it.id for it in reader.all(Object, stack_id=stack_id, resource=span.resource)]
    for child_id in filter(None, reversed(candidates)):
        child = reader.one(Stack, id=child_id, parent_id=stack_id)
        starts = _starts(reader, child) if child else ()
        if since := list(takewhile(lambda it: it.time >= span.start, starts)):
            events = takewhile(lambda it: it.time <= span.end, _after(reader, since[-1]))
            return _mark_critical_path(reader, child_id, _spans(events))
    return []
