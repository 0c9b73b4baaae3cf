"""Starts the operation that a plan describes, unless it no longer describes it."""

from dataclasses import replace

from stoker.model.caller import Caller
from stoker.model.records import Stack
from stoker.service import changes, quota
from stoker.service.core import Service
from stoker.service.digests import Digest, digest_of, state_of
from stoker.service.errors import Refusal
from stoker.service.plans import Plan

MOVED = {
    "stack": "The stack {} has changed since the plan was made.",
    "cloud": "The cloud has changed since the plan for {} was made.",
    "request": "This is not the request that the plan for {} was made from.",
}


def apply_plan(
    service: Service,
    caller: Caller,
    stack: Stack | None,
    plan: Plan,
    digest: str | None,
    *,
    force: bool = False,
    despite_scaling: bool = False,
) -> Stack:
    """`plan` is fresh, and was drafted from `stack`. `digest` is that of the one agreed to.

    Without one, the fresh plan is taken as it is. `force` goes beyond the quota.
    """
    name, now = plan.draft.stack.name, digest_of(service, plan)
    agreed = now if digest is None else Digest.parse(digest)
    if moved := agreed.outdated_by(now, despite_scaling=despite_scaling):
        raise _outdated(moved, name)
    if not force and (short := [it.message for it in quota.needs(plan)[0] if it.exceeded]):
        raise Refusal(f"{name} {'; '.join(short)}. Nothing was changed.", "QuotaExceeded")
    if stack is None:
        assert plan.request is not None
        return changes.create(service, caller, name, replace(plan.request, stack_id=None)).stack
    steady = despite_scaling or digest is None

    def check(latest: Stack) -> None:
        """No other write can come between this and the commit."""
        state = state_of(service, service.view(latest), steady=steady)
        expected = now.steady_stack if steady else now.stack
        if latest.generation != stack.generation or state != expected:
            raise _outdated("stack", name)

    return changes.accept(service, caller, stack, plan.draft, check)


def _outdated(moved: str, name: str) -> Refusal:
    return Refusal(f"{MOVED[moved].format(name)} Nothing was changed.", "PlanOutdated")
