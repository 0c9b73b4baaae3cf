"""What a request would do, and whether it is sound. Nothing here writes anything."""

import asyncio
from dataclasses import dataclass

from stoker.engine.calls import Calls
from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.observer import Observer
from stoker.engine.preview import Planned, Preview
from stoker.engine.validation import Judged, Validation
from stoker.model.caller import Caller
from stoker.model.records import Stack
from stoker.service.changes import refuse_update
from stoker.service.core import Service
from stoker.service.drafts import Draft, StackRequest, draft_create, draft_update


@dataclass(frozen=True)
class Plan:
    draft: Draft  # with the warnings
    view: ForeseenView  # of the stack as it would be
    resources: tuple[Planned, ...]


def plan_create(service: Service, caller: Caller, name: str, request: StackRequest) -> Plan:
    return plan_draft(service, caller, draft_create(service, caller, name, request))


def plan_update(service: Service, caller: Caller, stack: Stack, request: StackRequest) -> Plan:
    refuse_update(stack)
    return plan_draft(service, caller, draft_update(service, caller, stack, request))


def plan_delete(service: Service, stack: Stack) -> tuple[Planned, ...]:
    view = ForeseenView(service.view(stack).tree, service.runtime, stack.id)
    view.tree.load_all()
    return tuple(Preview(view, Directory(view), {}).deletions())


def validate(
    service: Service,
    caller: Caller,
    request: StackRequest,
    *,
    skip_absent_services: bool = False,
    skip_undecided: bool = False,
    use_cloud: bool = True,
    shallow: bool = False,
) -> tuple[Draft, Judged]:
    """Parameters need no values, and names are not looked up. Raises TemplateError."""
    draft = draft_create(service, caller, "validate", request)
    validation = Validation(
        checks_names=False,
        checks_services=use_cloud,
        skip_absent_services=skip_absent_services,
        shallow=shallow,
    )
    binding = {"values_required": False, "skip_undecided": skip_undecided}
    return draft, draft.judge(service, caller, validation, **binding)


def plan_draft(service: Service, caller: Caller, draft: Draft) -> Plan:
    """Checks the draft too. Raises TemplateError."""
    draft.check(service, caller)
    cloud = service.tenancy.for_caller(caller)
    if draft.stack.cloud:  # it exists, and only its own credential surely sees its objects
        cloud = service.view(draft.stack).cloud
    view = ForeseenView(draft.scratch_tree(service), service.runtime, draft.stack.id, cloud)
    unreadable = asyncio.run(_survey(service, view))
    return Plan(draft, view, Preview(view, Directory(view, foreseeing=True), unreadable).plan())


async def _survey(service: Service, view: ForeseenView) -> dict[str, str]:
    observer = Observer(view, Calls(service.pools, service.runtime.patience))
    stacks = view.tree.below(view.stack_id)
    return await observer.survey([item for stack in stacks for item in view.of(stack.id).objects])
