"""A stack's revisions, numbered from 1, and what became of each."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from stoker.model.records import Action, Event, Revision, Stack, Status
from stoker.service.core import Service
from stoker.store.queries import EventQuery

SUPERSEDED = "SUPERSEDED"
REVISING = (Action.CREATE, Action.ADOPT, Action.UPDATE, Action.ROLLBACK, Action.RESTORE)


@dataclass(frozen=True, kw_only=True)
class Entry:
    number: int
    id: str
    author: str
    created_at: float
    action: Action  # of the operation that brought it
    status: str  # how that ended: a Status, or SUPERSEDED
    reason: str
    ended_at: float | None
    present: bool
    good: bool  # the stack has been brought to it in full, if only by a later repair
    restores: int | None  # the number of the revision that it went back to


def entries(service: Service, stack: Stack) -> list[Entry]:
    """Oldest first."""
    query = EventQuery(stack_ids=[stack.id], resources=[stack.name], matching={"action": REVISING})
    with service.store.read() as reader:
        stack = reader.one(Stack, id=stack.id) or stack
        revisions = reader.all(Revision, stack_id=stack.id)
        events = [event for event in reader.events(query) if event.resource is None]
    told = _by_revision(revisions, events)
    # A revision is dated when its request arrives, but the order of commits is what counts.
    order = {key: position for position, key in enumerate(told)}
    if all(revision.id in order for revision in revisions):
        revisions.sort(key=lambda revision: order[revision.id])
    found: list[Entry] = []
    for revision in revisions:
        found.append(_entry(stack, revision, told.get(revision.id, []), found))
    return found


def _by_revision(revisions: Sequence[Revision], events: Sequence[Event]) -> dict[str, list[Event]]:
    """Events that were stored before they named their revision go by their time."""
    times, told = [revision.created_at for revision in revisions], defaultdict(list)
    for event in events:
        by_time = revisions[max(bisect_right(times, event.time) - 1, 0)]
        told[event.revision_id or by_time.id].append(event)
    return told


def _entry(
    stack: Stack, revision: Revision, events: Sequence[Event], earlier: Sequence[Entry]
) -> Entry:
    present = revision.id == stack.revision_id
    action = events[0].action if events else Action.UPDATE if earlier else Action.CREATE
    end = next((event for event in events if event.status is not Status.IN_PROGRESS), None)
    running = present and stack.status is Status.IN_PROGRESS and stack.action is action
    restores = next((each.number for each in earlier if each.id == revision.restores), None)
    if action is Action.ROLLBACK:
        restores = next((each.number for each in reversed(earlier) if each.good), None)
    return Entry(
        number=len(earlier) + 1,
        id=revision.id,
        author="" if action is Action.ROLLBACK else revision.author,
        created_at=revision.created_at,
        action=action,
        status=end.status if end else Status.IN_PROGRESS if running else SUPERSEDED,
        reason=end.reason if end else "",
        ended_at=end.time if end else None,
        present=present,
        good=revision.id == stack.good_revision_id
        or any(event.status is Status.COMPLETE for event in events),
        restores=restores,
    )
