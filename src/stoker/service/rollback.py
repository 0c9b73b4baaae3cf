"""Going back to an earlier revision, which is an update to a copy of it."""

from dataclasses import replace

from stoker.engine.secrecy import inherited_secrets
from stoker.model.caller import Caller
from stoker.model.records import Revision, Stack
from stoker.service.applying import apply_plan
from stoker.service.changes import refuse_update
from stoker.service.core import Service
from stoker.service.drafts import StackRequest, draft_update
from stoker.service.errors import Refusal
from stoker.service.history import Entry, entries
from stoker.service.plans import Plan, plan_draft


def plan_rollback(
    service: Service, caller: Caller, stack: Stack, number: int | None = None
) -> tuple[Plan, Entry]:
    refuse_update(stack)
    target = _target(service, stack, number)
    old = service.store.revision(target.id)
    request = StackRequest(
        template=old.template,
        template_name=old.template_name,
        environment=old.environment,
        files=old.files,
    )
    draft = draft_update(service, caller, stack, request)
    present = service.store.revision(stack.revision_id)
    hidden = inherited_secrets(old, present) if stack.parent_id else None
    draft.revision = replace(draft.revision, restores=old.id, hidden=hidden)
    return plan_draft(service, caller, draft), target


def roll_back(
    service: Service,
    caller: Caller,
    stack: Stack,
    number: int | None = None,
    digest: str | None = None,
    **leave: bool,
) -> Entry:
    """`digest` and `leave` are as `apply_plan` takes them."""
    plan, target = plan_rollback(service, caller, stack, number)
    apply_plan(service, caller, stack, plan, digest, **leave)
    return target


def is_rolling_back(service: Service, stack: Stack, target: Entry) -> bool:
    restores = service.store.revision(stack.revision_id).restores
    return stack.state == "UPDATE_IN_PROGRESS" and restores == target.id


def _target(service: Service, stack: Stack, number: int | None) -> Entry:
    known = entries(service, stack)
    if number is not None:
        if not 1 <= number <= len(known):
            has = "only revision 1" if len(known) == 1 else f"revisions 1 to {len(known)}"
            raise Refusal(f"There is no revision {number}: {stack.name} has {has}.", "NotFound")
        return known[number - 1]
    if again := next((it for it in known if is_rolling_back(service, stack, it)), None):
        return again  # to repeat the request is not to go back from going back
    present = service.store.revision(stack.revision_id)
    for entry in reversed(known):
        if entry.present or not entry.good:
            continue
        # To go back to the same thing would surprise, unless the present one has not been reached.
        reached = stack.good_revision_id == present.id
        if not reached or _content(service.store.revision(entry.id)) != _content(present):
            return entry
    raise Refusal(f"{stack.name} has no earlier revision that completed, to go back to.")


def _content(revision: Revision) -> tuple[object, ...]:
    return revision.template, revision.environment, {**revision.files}
