"""What Stoker's own client asks beyond Heat's API. Nothing here writes anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stoker.engine.validation import Judged, Validation
from stoker.hot.problems import Problem
from stoker.hot.unknown import is_known
from stoker.hot.values import MASK
from stoker.model.caller import Caller
from stoker.model.records import Action, Json, Revision, Stack, Status
from stoker.service.core import Service
from stoker.service.drafts import Draft, StackRequest, draft_create
from stoker.service.events import ASKED_BY_USERS as ASKED_BY_USERS
from stoker.service.events import history as history


@dataclass(frozen=True)
class Review:
    description: str
    parameters: dict[str, Json]  # hidden values are masked
    warnings: Sequence[Problem]
    skipped: Sequence[str]


def review(service: Service, caller: Caller, request: StackRequest, *, use_cloud: bool) -> Review:
    """Checks all that can be checked with the values that there are. Raises TemplateError."""
    if not use_cloud:  # whose cloud it will run on is not known
        caller = replace(caller, roles=caller.roles | {"admin"})
    draft = draft_create(service, caller, "validate", request)
    validation = Validation(checks_names=use_cloud, checks_services=use_cloud)
    judged = draft.judge(service, caller, validation, values_required=False, skip_undecided=True)
    blueprint = judged.view.blueprint
    parameters = blueprint.described_parameters()
    for name, described in parameters.items():
        if blueprint.template.parameters[name].hidden:
            described |= dict.fromkeys(described.keys() & {"Default", "Value"}, MASK)
    skipped = []
    if unset := [name for name in parameters if not is_known(blueprint.parameters.get(name))]:
        skipped.append(f"what depends on {', '.join(unset)}, as no value was given.")
    if not use_cloud and any(_services(judged)):
        skipped.append("whether a cloud has the services, images, flavors and networks named.")
    return Review(draft.stack.description, parameters, draft.problems, skipped)


def _services(judged: Judged) -> Iterator[str | None]:
    yield from (kind.service or kind.needs_service for kind in judged.kinds.values())
    for child in judged.children.values():
        yield from _services(child)


def stack_named(service: Service, caller: Caller, name: str) -> Stack | None:
    with service.store.read() as reader:
        return reader.stack_named(caller.project_id, name)


def is_reached(service: Service, stack: Stack, draft: Draft) -> bool:
    """Whether the stack's record already says all that the draft does."""
    return (
        stack.status is Status.COMPLETE
        and stack.timeout_minutes == draft.stack.timeout_minutes
        and _is_present_revision(service, stack, draft)
    )


def is_under_way(service: Service, stack: Stack, draft: Draft) -> bool:
    """Whether the stack is already on its way to what the draft asks for."""
    heading_there = stack.status is Status.IN_PROGRESS and stack.action in (
        Action.CREATE,
        Action.UPDATE,
    )
    asks_more = draft.stack.operation.converge and not stack.operation.converge
    return heading_there and not asks_more and _is_present_revision(service, stack, draft)


def _is_present_revision(service: Service, stack: Stack, draft: Draft) -> bool:
    def content(revision: Revision) -> tuple[object, ...]:
        return revision.template, revision.template_name, revision.environment, {**revision.files}

    present = service.store.revision(stack.revision_id)
    return not draft.revision.moves and content(present) == content(draft.revision)
