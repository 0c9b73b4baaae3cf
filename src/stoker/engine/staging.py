"""Gives a stack its next operation, and a nested stack its next revision."""

import time

from stoker.engine.context import ObjectContext
from stoker.engine.secrecy import handed_down
from stoker.engine.view import StackView
from stoker.hot.environment import Environment
from stoker.hot.template import parse_template
from stoker.model.frozen import replace
from stoker.model.records import Action, Operation, Revision, Stack, Status, new_id
from stoker.model.steps import Child, Failure
from stoker.model.types import NestingType

DEFAULT_TIMEOUT_MINUTES = 60


def deadline_of(stack: Stack, now: float) -> float:
    return now + 60 * (stack.timeout_minutes or DEFAULT_TIMEOUT_MINUTES)


def begin(stack: Stack, operation: Operation, now: float) -> Stack:
    """The stack, with a new operation started on it."""
    changes = operation.action in (Action.UPDATE, Action.ROLLBACK, Action.RESTORE)
    return replace(
        stack,
        operation=operation,
        status=Status.IN_PROGRESS,
        reason=f"Stack {operation.action} started",
        updated_at=now if changes else stack.updated_at,
    )


def stage_child(
    context: ObjectContext, child: Child, only: tuple[str, ...] | None = None, *, adds: bool = False
) -> Stack:
    """Give the object's nested stack its next revision and operation, making it if need be."""
    home = context.home
    tree, item, parent, now = home.tree, context.object, home.stack, time.time()
    if parent.depth >= home.runtime.limits.nesting:
        limit = home.runtime.limits.nesting
        raise Failure(f"Recursion depth exceeds {limit}.", "RequestLimitExceeded")
    revision = _revision(context, child, now)
    existing = tree.find_stack(item.id)
    if existing and existing.deleted_at:
        raise Failure("Its nested stack was deleted. An update of this stack will restore it.")
    before = tree.revision(existing.revision_id) if existing else None
    if before and _same_content(before, revision):
        revision = before
    else:
        tree.put(revision)

    ours = context.operation
    action = Action.ADOPT if ours.action is Action.ADOPT else Action.CREATE
    if existing:
        unfinished = existing.operation.open and existing.operation.cause == ours.cause
        action = action if unfinished and existing.action is action else Action.UPDATE
    allowed = now + child.timeout_minutes * 60 if child.timeout_minutes else ours.deadline
    deadline = min(ours.deadline, allowed)
    operation = replace(inherit(ours, action), deadline=deadline, only=only, adds=adds)
    stack = existing or Stack(
        id=item.id,
        name=item.name,
        project_id=parent.project_id,
        cloud=parent.cloud,
        root_id=parent.root_id,
        parent_id=parent.id,
        parent_resource=item.resource,
        depth=parent.depth + 1,
        revision_id=revision.id,
        operation=operation,
        owner=parent.owner,
        created_at=now,
    )
    named = isinstance(child.template, str)
    stack = replace(
        begin(stack, operation, now),
        revision_id=revision.id,
        description=parse_template(child.template, revision.template_name).description
        if named
        else "",
        tags=parent.tags,
        timeout_minutes=parent.timeout_minutes,
    )
    return tree.put(stack)


def inherit(parent: Operation, action: Action) -> Operation:
    whole = replace(parent, only=None, adds=False)
    return replace(whole, id=new_id(), action=action, direct=False, open=True, roll_back=False)


def _revision(context: ObjectContext, child: Child, now: float) -> Revision:
    home = context.home
    assert isinstance(home, StackView)
    item, ours = context.object, home.revision
    environment = home.blueprint.environment
    if isinstance(context.kind, NestingType) and context.kind.registry:
        environment = Environment(resource_registry=context.kind.registry).over(environment)
    generated = child.template if isinstance(child.template, dict) else {}
    return Revision(
        stack_id=item.id,
        template=child.template,
        template_name=ours.template_name if child.template_name is None else child.template_name,
        environment=environment.for_child(
            item.resource, child.parameters, child.used_type, home.runtime.knows_type
        ).as_dict(),
        files=ours.files,
        facade={
            "metadata": context.resource.metadata,
            "deletion_policy": item.deletion_policy,
            "update_policy": item.update_policy,
        },
        origins=ours.origins.get(item.resource, {}).get("resources", {}),
        hidden=handed_down(home, context.resource.requires, [child.parameters, generated]),
        author=ours.author,
        created_at=now,
    )


def _same_content(one: Revision, other: Revision) -> bool:
    def content(revision: Revision) -> Revision:
        digest = getattr(revision.files, "digest", revision.id)
        return replace(revision, id="", author="", created_at=0, files={"": digest}, hidden=None)

    newly_secret = one.hidden is not None and not one.hidden.issuperset(other.hidden or ())
    return content(one) == content(other) and not newly_secret
