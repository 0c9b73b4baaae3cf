"""One group: its members, how many it has had, and the alarms that moved it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from stoker.engine.view import StackView
from stoker.model.records import Action, Event, Object, Resource, Role, Stack, Status
from stoker.resources.groups.policy import ScalingPolicy
from stoker.service import outline, reading
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.service.places import is_group
from stoker.store.queries import EventQuery, Page

EVENTS_READ = 5000
POINTS_KEPT = 300
ALARMS_KEPT = 100
_EARLIER = "?"  # for the id of a member that was made before the oldest event that is read


@dataclass(frozen=True)
class GroupStory:
    resource: Resource
    item: Object
    nested: Stack | None  # which holds its members
    members: Sequence[outline.Node]
    sizes: Sequence[tuple[float, int]]  # when it changed, and to what
    alarms: Sequence[Event]  # newest first, each with its outcome as the reason
    policies: Mapping[str, Sequence[str]]  # each with the resources that refer to it

    @property
    def failure(self) -> str | None:
        """A resize that failed leaves the group's own status as it was."""
        if self.resource.status is Status.FAILED:
            return self.resource.reason
        return self.nested.reason if self.nested and self.nested.status is Status.FAILED else None


def group_story(service: Service, stack: Stack, name: str) -> GroupStory:
    view = service.view(stack)
    if (resource := view.tree.resource(stack.id, name)) is None:
        raise reading.no_such_resource(stack, name)
    item = view.tree.main(stack.id, name, Role.CURRENT, Role.PENDING, Role.RETIRED)
    if item is None or not is_group(view, item):
        raise Refusal(f"The resource {name} is not a group, or is not made yet.", "NotFound")
    nested = view.tree.child(item)
    members = outline.nodes(view.of(item.id)) if nested else []
    policies = _policies(view, item)
    signalled = EventQuery(
        stack_ids=[stack.id],
        resources=[name, *policies],
        matching={"action": [Action.SIGNAL]},
        page=Page(limit=ALARMS_KEPT, descending=True),
    )
    finished = EventQuery(
        stack_ids=[item.id],
        matching={"status": [Status.COMPLETE]},
        page=Page(limit=EVENTS_READ, descending=True),
    )
    with service.store.read() as reader:
        alarms, events = reader.events(signalled), reader.events(finished)[::-1]
    if len(events) < EVENTS_READ:
        sizes = _sizes(events, item.created_at, ())
    else:
        present = [it.resource.name for it in members if it.item and it.item.role is Role.CURRENT]
        sizes = _sizes(events, events[0].time, _already_there(events, present))
    return GroupStory(resource, item, nested, members, _thinned(sizes), alarms, policies)


def _policies(view: StackView, group: Object) -> dict[str, list[str]]:
    resources, found = view.tree.resources(view.stack_id).values(), {}
    for item in view.objects:
        kind = view.runtime.types.get(item.type)
        if isinstance(kind, ScalingPolicy) and item.properties:
            named = kind.terms(item.properties).get("auto_scaling_group_id")
            if named in (group.name, group.physical_id):
                found[item.resource] = [it.name for it in resources if item.resource in it.requires]
    return found


def _already_there(events: Sequence[Event], present: Collection[str]) -> list[str]:
    """The members whose first event, if they have any, is not their making."""
    first = {event.resource: event.action for event in reversed(events) if event.resource}
    return [it for it in {*first, *present} if first.get(it) not in (Action.CREATE, Action.ADOPT)]


def _sizes(
    events: Sequence[Event], since: float, members: Collection[str]
) -> list[tuple[float, int]]:
    alive: dict[str, str | None] = dict.fromkeys(members, _EARLIER)
    sizes = [(since, len(alive))]
    for event in events:
        if event.resource is None or event.action is Action.SIGNAL:
            continue
        if event.action is not Action.DELETE:
            alive[event.resource] = event.physical_id
        elif alive.get(event.resource, "") in (event.physical_id, _EARLIER):  # not a predecessor
            del alive[event.resource]
        if len(alive) != sizes[-1][1]:
            sizes.append((event.time, len(alive)))
    return sizes


def _thinned(sizes: list[tuple[float, int]]) -> list[tuple[float, int]]:
    """Of each slice of time: its first and last points, its lowest and its highest."""
    if len(sizes) <= POINTS_KEPT:
        return sizes
    width = (sizes[-1][0] - sizes[0][0]) / (POINTS_KEPT / 4) or 1
    slices: dict[float, list[tuple[float, int]]] = {}
    for point in sizes:
        slices.setdefault((point[0] - sizes[0][0]) // width, []).append(point)
    kept = set()
    for points in slices.values():
        by_size = sorted(points, key=lambda point: point[1])
        kept |= {points[0], points[-1], by_size[0], by_size[-1]}
    return [point for point in sizes if point in kept]
