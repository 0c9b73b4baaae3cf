"""Brings the cloud back to a stack's present revision. It makes no new one."""

from stoker.model.caller import Caller
from stoker.model.records import Action, Stack, Status
from stoker.service.applying import apply_plan
from stoker.service.changes import refuse_while_busy
from stoker.service.core import Service
from stoker.service.drafts import Draft, start
from stoker.service.errors import Refusal
from stoker.service.plans import Plan, plan_draft


def plan_repair(service: Service, caller: Caller, stack: Stack) -> Plan:
    """While a repair is under way, this is what remains of it."""
    if stack.action in (Action.SUSPEND, Action.DELETE) or stack.state == "RESUME_FAILED":
        raise Refusal(f"Repairing a stack that is {stack.state} is not supported.")
    if not is_repairing(stack):
        refuse_while_busy(stack)
    repairing = start(stack, Action.UPDATE, repair=True, converge=True)
    revision = service.store.revision(stack.revision_id)
    return plan_draft(service, caller, Draft(repairing, revision, []))


def repair(
    service: Service, caller: Caller, stack: Stack, digest: str | None = None, **leave: bool
) -> Stack:
    """`digest` and `leave` are as `apply_plan` takes them."""
    refuse_while_busy(stack)
    plan = plan_repair(service, caller, stack)
    return apply_plan(service, caller, stack, plan, digest, **leave)


def is_repairing(stack: Stack) -> bool:
    return stack.status is Status.IN_PROGRESS and stack.operation.repair


def is_sound(stack: Stack) -> bool:
    """If it is not, a repair that finds nothing to change still clears its status."""
    return stack.status is Status.COMPLETE
