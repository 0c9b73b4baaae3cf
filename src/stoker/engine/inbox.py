"""Deals with a stored signal, and says in an event what became of it."""

from dataclasses import replace

from stoker.engine import effects
from stoker.engine.failures import as_failure
from stoker.engine.healing import take_heal
from stoker.engine.hooks import clear_hook
from stoker.engine.secrecy import Secrets
from stoker.engine.workspace import Running, Workspace
from stoker.model import telemetry
from stoker.model.records import Action, Resource, Role, Signal, SignalKind, Status
from stoker.model.steps import Receipt


def deliver(work: Workspace, signal: Signal, *, repeated: bool) -> None:
    """The outcome is committed together with the signal's effects, so it counts exactly once."""
    resource = work.tree.resource(signal.stack_id, signal.resource or "")
    if signal.object_id and not work.tree.object(signal.object_id):
        work.tree.load_all()
    if signal.object_id and (item := work.tree.object(signal.object_id)):  # it may have been moved
        signal = replace(signal, stack_id=item.stack_id, resource=item.resource)
        resource = work.tree.resource(item.stack_id, item.resource)
    match signal.kind:
        case SignalKind.CANCEL:
            outcome = _cancel(work, signal, work.running(signal.stack_id))
        case SignalKind.CLEAR_HOOK if resource:
            outcome = clear_hook(work, resource, signal.body["hook"])
        case SignalKind.MARK if resource:
            outcome = _mark(work, resource, **signal.body)
        case SignalKind.HEAL:
            outcome = take_heal(work, signal)
        case SignalKind.DATA | SignalKind.SCALE:
            outcome = _hand_over(work, signal, resource, repeated)
        case _:
            outcome = "Noted"
    work.ring(signal.object_id or "")
    work.tree.put(replace(signal, outcome=outcome))


def _hand_over(work: Workspace, signal: Signal, resource: Resource | None, repeated: bool) -> str:
    view, item = work.view.of(signal.stack_id), work.tree.object(signal.object_id or "")
    status = Status.COMPLETE
    if repeated:
        receipt = Receipt("Repeated: this request was already received")
    elif item is None:
        receipt = Receipt("Stale: the attempt that it was meant for is over")
    else:
        try:
            context = view.context(item)
            receipt = context.kind.signal(context, signal)
            for effect in receipt.effects:
                effects.apply(work, context, effect)
        except Exception as error:
            status, receipt = Status.FAILED, Receipt(str(as_failure(view, error)))
    telemetry.signal_handled(signal.kind, receipt, failed=status is Status.FAILED)
    outcome = Secrets(view).scrub(receipt.outcome)
    about = resource or Resource(
        stack_id=signal.stack_id, name=signal.resource or "", type="", created_at=0
    )
    work.announce(about, Action.SIGNAL, status, outcome, item)
    return outcome


def _cancel(work: Workspace, signal: Signal, run: Running | None) -> str:
    stack = work.tree.stack(signal.stack_id)
    same = stack.operation.id == signal.body["operation"]
    if run is None or not same or stack.status is not Status.IN_PROGRESS:
        return "Stale: the operation had already ended"
    operation = replace(stack.operation, cancelled=True, roll_back=signal.body["roll_back"])
    work.tree.put(replace(stack, operation=operation))
    run.cancel()
    return "Cancelled"


def _mark(work: Workspace, resource: Resource, unhealthy: bool, reason: str) -> str:
    item = work.tree.main(resource.stack_id, resource.name, Role.CURRENT, Role.PENDING)
    marked = (resource.action, resource.status) == (Action.CHECK, Status.FAILED)
    if not unhealthy and not marked:
        return "It was not marked unhealthy"
    if item is not None:
        work.tree.amend(item, condemned=unhealthy)
    status = Status.FAILED if unhealthy else Status.COMPLETE
    work.set_status(resource, Action.CHECK, status, reason, item)
    return "Marked"
