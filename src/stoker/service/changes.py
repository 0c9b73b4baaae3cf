"""Requests that start an operation. Its IN_PROGRESS status is stored before they return."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from stoker.engine.export import export_stack
from stoker.model.caller import Caller
from stoker.model.records import Action, Json, Resource, Revision, Stack, Status, stack_event
from stoker.service import protection
from stoker.service.core import Service
from stoker.service.delegation import refuse_borrowed_rights, renewal
from stoker.service.drafts import Draft, StackRequest, draft_create, draft_update, start
from stoker.service.errors import Refusal, not_found
from stoker.service.vetting import refuse_harm
from stoker.store.queries import StackQuery
from stoker.store.reader import Reader

SUPERSEDABLE = (Action.CREATE, Action.UPDATE, Action.ROLLBACK, Action.RESTORE, Action.ADOPT)
LISTED_AT_ONCE = 500  # resources of a new stack; the loop adds the rest, in shorter commits


def create(service: Service, caller: Caller, name: str, request: StackRequest) -> Draft:
    draft = draft_create(service, caller, name, request)
    with service.store.read() as reader:
        refuse_taken_name(reader.stack_named(caller.project_id, name))
    draft.check(service, caller)
    draft.pass_on(service)
    credential = service.tenancy.credential(caller, None)
    # With no revision to go back to, a later rollback would delete all that was adopted.
    good = draft.revision.id if draft.stack.action is Action.ADOPT else None
    stack = draft.stack = replace(
        draft.stack, cloud=service.tenancy.cloud_id, credential=credential, good_revision_id=good
    )
    try:
        with service.store.write(project_id=caller.project_id, root_id=stack.id) as transaction:
            refuse_taken_name(transaction.stack_named(caller.project_id, name))
            refuse_too_many(service, transaction, caller)
            transaction.put(stack, draft.revision, stack_event(stack, stack.created_at))
            transaction.put(
                *(
                    Resource(stack_id=stack.id, name=key, type=kind, created_at=stack.created_at)
                    for key, kind in islice(draft.resources.items(), LISTED_AT_ONCE)
                )
            )
    except Refusal:
        service.tenancy.dismiss(stack)
        raise
    service.wake(stack.id)
    return draft


def update(service: Service, caller: Caller, stack: Stack, request: StackRequest) -> Draft:
    refuse_update(stack)
    draft = draft_update(service, caller, stack, request)
    draft.check(service, caller)

    def check(latest: Stack) -> None:
        if request.patch and latest.revision_id != stack.revision_id:
            raise _busy(latest)  # it was laid over a revision that is no longer the present one

    accept(service, caller, stack, draft, check)
    return draft


def accept(
    service: Service,
    caller: Caller,
    stack: Stack,
    draft: Draft,
    check: Callable[[Stack], None] = lambda latest: None,
) -> Stack:
    """Start a draft that has been checked. `check` may refuse it, inside the transaction."""

    def revise(latest: Stack) -> Stack:
        check(latest)
        refuse_update(latest)
        kept = ("good_revision_id", "parent_id", "parent_resource", "depth")  # the loop's to set
        return replace(draft.stack, **{name: getattr(latest, name) for name in kept})

    draft.pass_on(service)
    draft.stack = commit(service, caller, stack, revise, draft.revision)
    return draft.stack


def delete(service: Service, caller: Caller, stack: Stack) -> None:
    commit(service, caller, stack, lambda latest: start(latest, Action.DELETE))


def abandon(service: Service, caller: Caller, stack: Stack) -> Json:
    """Forget the stack and leave its objects in the cloud. Returns what adopting them takes."""
    exported = export(service, stack)

    def forget(latest: Stack) -> Stack:
        if latest.operation.open or latest.generation != stack.generation:
            raise _busy(latest)
        return start(latest, Action.DELETE, abandon=True)

    commit(service, caller, stack, forget)
    return exported


def export(service: Service, stack: Stack) -> Json:
    view = service.view(stack)
    view.tree.load_all()
    return export_stack(view)


def act(service: Service, caller: Caller, stack: Stack, action: Action) -> None:
    """Suspend, resume or check."""

    def begin(latest: Stack) -> Stack:
        refuse_while_busy(latest)
        suspended = latest.action is Action.SUSPEND or latest.state == "RESUME_FAILED"
        if latest.action is Action.DELETE or (suspended and action is Action.CHECK):
            raise Refusal(f"{action} of a stack that is {latest.state} is not supported.")
        return start(latest, action)

    commit(service, caller, stack, begin, only_looks=action is Action.CHECK)


def commit(
    service: Service,
    caller: Caller,
    stack: Stack,
    change: Callable[[Stack], Stack],
    *more: object,
    only_looks: bool = False,
) -> Stack:
    """Change the latest version of a stack, in one transaction, and wake its loop."""
    service.refuse_other_cloud(stack)
    spent = []
    if not only_looks:
        refuse_borrowed_rights(service, caller, stack)
        if service.view(stack).tree.guard():
            revision = next((each for each in more if isinstance(each, Revision)), None)
            spent = protection.spent(service, asked := change(stack))
            refuse_harm(service, asked, revision)
    # One who may only look must not put a weaker trust in the place of a working one.
    may_write = not only_looks or not caller.roles.isdisjoint(("member", "_member_", "admin"))
    renew = may_write and stack.parent_id is None and stack.deleted_at is None
    fresh = unused = service.tenancy.credential(caller, stack) if renew else {}
    try:
        with service.store.write(root_id=stack.root_id) as transaction:
            latest = transaction.one(Stack, id=stack.id)
            if latest is None or latest.deleted_at is not None:
                raise not_found("Stack", stack.name)
            kept, revoked = renewal(transaction, latest, fresh)
            changed = replace(change(latest), generation=latest.generation + 1, credential=kept)
            transaction.put(changed, *more, stack_event(changed, time.time()))
            transaction.remove(*spent)
        unused = revoked
        service.wake(stack.root_id)
    finally:
        service.tenancy.dismiss(replace(stack, credential=unused))
    return changed


def refuse_taken_name(existing: Stack | None) -> None:
    if existing is not None:
        raise Refusal(f"The Stack ({existing.name}) already exists.", "StackExists")


def refuse_too_many(service: Service, reader: Reader, caller: Caller) -> None:
    limit = service.stacks_per_project
    if limit is not None and reader.count_stacks(StackQuery(project_id=caller.project_id)) >= limit:
        message = f"You have reached the maximum stacks per project, {limit}. Delete some first."
        raise Refusal(message, "RequestLimitExceeded")


def refuse_update(stack: Stack) -> None:
    if stack.action in (Action.SUSPEND, Action.DELETE):
        doing = "suspended" if stack.action is Action.SUSPEND else "deleting"
        raise Refusal(f"Updating a stack when it is {doing} is not supported.")
    if stack.action not in SUPERSEDABLE:
        refuse_while_busy(stack)


def refuse_while_busy(stack: Stack) -> None:
    if stack.status is Status.IN_PROGRESS:
        raise _busy(stack)


def _busy(stack: Stack) -> Refusal:
    message = f"Stack {stack.name} already has an action ({stack.action}) in progress."
    return Refusal(message, "ActionInProgress")
