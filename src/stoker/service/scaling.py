"""Scaling a group by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

from stoker.engine.context import ObjectContext
from stoker.hot.problems import did_you_mean
from stoker.model.records import Action, Role, Signal, SignalKind, Stack, Status
from stoker.plan.changes import RESTRICTED
from stoker.resources.groups.named import ResourceGroup
from stoker.resources.groups.roster import protected_members
from stoker.resources.groups.scaling import ScalingGroup
from stoker.resources.groups.sizing import Sizing
from stoker.service import events, signals
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.service.places import resource_at
from stoker.store.queries import Page


@dataclass(frozen=True)
class GroupState:
    target: int
    least: int
    most: int
    members: list[str]  # those in service, oldest first
    protected: list[str]
    resizing: bool
    failure: str | None  # why its last resize failed


def group_state(service: Service, stack: Stack, path: str) -> GroupState:
    kind, group = _group(service, stack, path)
    inner = group.child.stack if group.child else None
    busy = group.object.restless or group.resource.status is Status.IN_PROGRESS
    failed = inner is not None and inner.status is Status.FAILED and not busy
    return GroupState(
        Sizing.of(group.data).size,
        *kind.limits(group.properties),
        members=kind.in_service(group),
        protected=sorted(protected_members(group)),
        resizing=busy,
        failure=inner.reason if inner and failed else None,
    )


def scale(service: Service, stack: Stack, path: str, size: int, remove: Sequence[str]) -> Signal:
    """Members are named by their names, or by their ids in the cloud."""
    kind, group = _group(service, stack, path)
    service.refuse_other_cloud(stack)
    for each in (stack, group.stack):
        if each.action in (Action.SUSPEND, Action.DELETE):
            raise Refusal(f"Scaling a group of a stack that is {each.state} is not supported.")
    least, most = kind.limits(group.properties)
    if not least <= size <= most:
        message = f"{path} can have {least} to {most} members, not {size}."
        hint = " Its template sets those bounds." if kind.bounded else ""
        raise Refusal(message + hint, "HTTPBadRequest")
    names = list(dict.fromkeys(_member(group, path, each) for each in remove))
    if kept := sorted(protected_members(group).intersection(names)):
        raise Refusal(f"Cannot remove {', '.join(kept)} from {path}: it is protected.", RESTRICTED)
    body, item = {"size": size, "remove": names}, group.object
    return signals.send(
        service, group.stack, SignalKind.SCALE, item.resource, body, object_id=item.id
    )


def last_event_id(service: Service, stack: Stack) -> str | None:
    """Of the stack and all below it."""
    newest = events.of_tree(service, stack, Page(limit=1, descending=True))
    return newest[0].id if newest else None


def _group(service: Service, stack: Stack, path: str) -> tuple[ScalingGroup, ObjectContext]:
    view = service.view(stack)
    resource = resource_at(view.tree, stack, path)
    item = view.tree.main(resource.stack_id, resource.name, Role.CURRENT, Role.PENDING)
    context = view.context(item) if item else None
    if context and isinstance(context.kind, ResourceGroup):
        raise Refusal(
            f"{path} is a ResourceGroup, whose size is its template's, so the next update would "
            "undo this. Update its count, and name members to remove in its removal_policies."
        )
    if context and not isinstance(context.kind, ScalingGroup):
        raise Refusal(f"{path} is no scaling group: its type is {resource.type}.")
    if not (context and isinstance(context.kind, ScalingGroup) and "target" in context.data):
        raise Refusal(f"{path} has not been made yet.", "ActionInProgress")
    return context.kind, context


def _member(group: ObjectContext, path: str, called: str) -> str:
    """A member also answers to the id of anything in it, such as its server."""
    tree, child = group.home.tree, group.child
    members = [name for name, it in (child.members() if child else {}).items() if not it.leaving]
    if (name := called.removeprefix(f"{path}/")) in members:
        return name
    for name in members:
        for item in tree.objects(group.object.id, name):
            stacks = tree.below(item.id) if tree.child(item) else ()
            inside = (each for stack in stacks for each in tree.objects(stack.id))
            if any(each.physical_id == called for each in (item, *inside)):
                return name
    message = f'{path} has no member "{called[:255]}".{did_you_mean(called, members)}'
    raise Refusal(message, "ResourceNotFound")
