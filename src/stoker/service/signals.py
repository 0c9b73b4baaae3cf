"""Messages for a running stack. Each is on disk before the request returns."""

import time
from typing import Any

from stoker.model.records import (
    Action,
    Event,
    Object,
    Resource,
    Role,
    Signal,
    SignalKind,
    Stack,
    Status,
)
from stoker.model.steps import Failure
from stoker.plan.changes import RESTRICTED
from stoker.service.changes import refuse_while_busy
from stoker.service.core import Service
from stoker.service.errors import Refusal, not_found
from stoker.service.reading import no_such_resource

HOOKS = tuple(
    f"{when}-{what}" for when in ("pre", "post") for what in ("create", "update", "delete")
)
# A request waits this long for its signal's outcome, so that the sender's next read shows it.
OUTCOME_PAUSES = (0.015, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5)


def signal(
    service: Service,
    stack: Stack,
    name: str,
    body: Any,
    *,
    request_id: str | None = None,
    item: Object | None = None,
    ticket: str | None = None,
) -> Signal:
    """A guest's credential names the `item` and the `ticket`; a user signals the newest attempt."""
    view = service.view(stack)
    view.tree.load_one(stack, name)
    if (resource := view.tree.resource(stack.id, name)) is None:
        stack, resource = _moved_from(service, stack, name)
        view, name = service.view(stack), resource.name
    if item is None and isinstance(body, dict) and "unset_hook" in body:
        return _clear_hook(service, stack, resource, body["unset_hook"])
    item = item or view.tree.main(stack.id, name, Role.PENDING, Role.CURRENT, Role.RETIRED)
    if item is None:
        raise Refusal(f"Signal resource during {resource.action} is not supported.")
    context = view.context(item)
    if not context.kind.takes_signals:
        raise Refusal(f"signal is not supported for resource {name}.", "ResourceActionNotSupported")
    # A deployment's SUSPEND action must still be answered.
    awaited = resource.status is Status.IN_PROGRESS
    if Action.SUSPEND in (stack.action, resource.action) and not awaited:
        _tell_of_refusal(service, stack, resource, item)
        raise Refusal("Signal resource during SUSPEND is not supported.")
    try:
        context.kind.check_signal(context, body)
    except Failure as failure:
        raise Refusal(failure.message, "HTTPBadRequest") from failure
    ticket = item.data.get("ticket", "") if ticket is None else ticket
    bound = {"object_id": item.id, "ticket": ticket, "request_id": request_id}
    return send(service, stack, SignalKind.DATA, name, body, **bound)


def mark(service: Service, stack: Stack, name_or_id: str, *, unhealthy: bool, reason: str) -> None:
    """An unhealthy resource is replaced by the next update."""
    refuse_while_busy(stack)
    view = service.view(stack)
    by_id = (item.resource for item in view.objects if item.physical_id == name_or_id)
    name = name_or_id if view.tree.resource(stack.id, name_or_id) else next(by_id, None)
    if name is None:
        raise no_such_resource(stack, name_or_id)
    item = view.tree.main(stack.id, name, Role.CURRENT)
    if unhealthy and item and (kept := view.tree.guard().keeper(item)):
        raise Refusal(
            f"To mark {name} unhealthy would replace it: {kept} is protected.", RESTRICTED
        )
    reason = reason or "state changed by resource_mark_unhealthy api"
    send(service, stack, SignalKind.MARK, name, {"unhealthy": unhealthy, "reason": reason})


def cancel(service: Service, stack: Stack, *, roll_back: bool) -> None:
    allowed = (Action.UPDATE,) if roll_back else (Action.UPDATE, Action.CREATE)
    if stack.status is not Status.IN_PROGRESS or stack.action not in allowed:
        raise Refusal(f"Cancelling update when stack is {stack.state} is not supported.")
    body = {"operation": stack.operation.id, "roll_back": roll_back and stack.operation.direct}
    send(service, stack, SignalKind.CANCEL, None, body)


def send(
    service: Service, stack: Stack, kind: SignalKind, name: str | None, body: Any, **bound: Any
) -> Signal:
    where = {"root_id": stack.root_id, "stack_id": stack.id, "resource": name}
    sent = Signal(kind=kind, body=body, received_at=time.time(), **where, **bound)  # type: ignore[arg-type]
    answered = service.store.outcome_of(sent.id)
    with service.store.write(root_id=stack.root_id) as transaction:
        transaction.put(sent)
    service.wake(stack.root_id)
    for pause in OUTCOME_PAUSES:
        answered.wait(pause)
        with service.store.read() as reader:
            sent = reader.one(Signal, id=sent.id) or sent
        if sent.outcome is not None:
            break
    return sent


def _moved_from(service: Service, stack: Stack, name: str) -> tuple[Stack, Resource]:
    """A resource's `signal_url` goes on naming the place where it was made."""
    with service.store.read() as reader:
        stacks, resources, _ = reader.tree(stack.root_id)
    for resource in resources:
        if any((each.stack_id, each.resource) == (stack.id, name) for each in resource.former):
            return next(each for each in stacks if each.id == resource.stack_id), resource
    raise not_found("Stack", stack.name) if stack.deleted_at else no_such_resource(stack, name)


def _tell_of_refusal(service: Service, stack: Stack, resource: Resource, item: Object) -> None:
    """An alarm shows nobody the error that it gets."""
    event = Event(
        stack_id=stack.id,
        root_id=stack.root_id,
        resource=resource.name,
        type=resource.type,
        physical_id=item.physical_id,
        action=resource.action,
        status=resource.status,
        reason="Cannot signal resource during SUSPEND",
        time=time.time(),
    )
    with service.store.write(root_id=stack.root_id) as transaction:
        transaction.put(event)


def _clear_hook(service: Service, stack: Stack, resource: Resource, hook: Any) -> Signal:
    if hook not in HOOKS:
        raise Refusal(f'Invalid hook type "{hook}" for {resource.name}', "InvalidBreakPointHook")
    if resource.hook != hook:
        message = f'The "{hook}" hook is not defined on {resource.name}'
        raise Refusal(message, "InvalidBreakPointHook")
    return send(service, stack, SignalKind.CLEAR_HOOK, resource.name, {"hook": hook})
