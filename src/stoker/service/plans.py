"""What a request would do, and whether it is sound. Nothing here writes anything."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from stoker.engine.causes import Causes, Link
from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.outline import Node, outline
from stoker.engine.preview import Planned, Preview
from stoker.engine.secrecy import Secrets
from stoker.engine.validation import Judged, Validation
from stoker.engine.view import StackView
from stoker.hot.loading import Document, load_document
from stoker.model.caller import Caller
from stoker.model.records import Stack
from stoker.service.changes import refuse_update
from stoker.service.core import Service
from stoker.service.drafts import Draft, StackRequest, draft_create, draft_update
from stoker.service.foreseeing import foresee


@dataclass(frozen=True)
class Plan:
    draft: Draft  # with the warnings
    view: ForeseenView  # of the stack as it would be
    resources: tuple[Planned, ...]
    stored: StackView | None = None  # of the stack as it was just before, if there was one
    request: StackRequest | None = None  # if the draft was made from one

    @cached_property
    def nodes(self) -> list[Node]:
        return outline(self.view, self.resources, self.draft.revision.created_at)

    @cached_property
    def secrets(self) -> Secrets:
        return Secrets(self.view)

    def causes(self) -> Causes:
        given = dict(_given(self.request, self.draft.revision.files)) if self.request else {}
        return Causes(self.stored, given, self.view.stack_id)


def plan_create(service: Service, caller: Caller, name: str, request: StackRequest) -> Plan:
    # The real id will be another. This one is the same each time, and so is the plan.
    stand_in = service.store.digest(f"stack/{caller.project_id}/{name}".encode())
    request = replace(request, stack_id=request.stack_id or str(uuid.UUID(stand_in[:32])))
    plan = plan_draft(service, caller, draft_create(service, caller, name, request))
    return replace(plan, request=request)


def plan_update(service: Service, caller: Caller, stack: Stack, request: StackRequest) -> Plan:
    refuse_update(stack)
    plan = plan_draft(service, caller, draft_update(service, caller, stack, request))
    return replace(plan, request=request)


def plan_delete(service: Service, stack: Stack) -> tuple[Planned, ...]:
    return _deletions(service, stack)[1]


def outline_delete(service: Service, stack: Stack) -> list[Node]:
    return outline(*_deletions(service, stack), None)


def _deletions(service: Service, stack: Stack) -> tuple[ForeseenView, tuple[Planned, ...]]:
    view = ForeseenView(service.view(stack).tree, service.runtime, stack.id)
    view.tree.load_all()
    return view, tuple(Preview(view, Directory(view), {}).deletions())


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
    cloud, stored = service.tenancy.for_caller(caller), None
    if draft.stack.cloud:  # it exists, and only its own credential surely sees its objects
        stored = StackView(draft.stored_tree(service), service.runtime, draft.stack.id)
        cloud = stored.cloud
    view = ForeseenView(draft.scratch_tree(service), service.runtime, draft.stack.id, cloud)
    return Plan(draft, view, foresee(service, view), stored)


def _given(
    request: StackRequest, files: Mapping[str, str]
) -> Iterator[tuple[tuple[str, str], Link]]:
    """Where the request sets each value, in the order in which they override one another."""
    words = "-P {}" if request.parameters_win else "the request's value for {}"
    direct = [(("parameters", it), Link("given", words.format(it))) for it in request.parameters]
    sources = [(files[name], name) for name in request.environment_files if name in files]
    if request.environment and not request.environment_files:
        yield from _set_in(load_document(request.environment, "environment"))
    yield from direct
    for text, name in sources:
        yield from _set_in(load_document(text, name))
    yield from direct if request.parameters_win else ()


def _set_in(environment: Document) -> Iterator[tuple[tuple[str, str], Link]]:
    for section in ("parameters", "parameter_defaults"):
        for name in (environment.data or {}).get(section) or ():
            yield (section, name), Link("given", "its value", environment.place(section, name))
