"""Validation, and Heat's previews of a create and of an update."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from stoker.api import bodies
from stoker.api.calls import UserCall
from stoker.api.routing import PROJECT, STACK, Routes
from stoker.api.shapes import show_resource, stack_details
from stoker.api.wire import bad_request, show_warnings
from stoker.engine.preview import Planned
from stoker.engine.validation import Judged
from stoker.engine.view import StackView
from stoker.hot.environment import is_template_name
from stoker.hot.problems import Problem, TemplateError
from stoker.model.records import Action, Json
from stoker.plan.changes import Verdict
from stoker.plan.order import reverse
from stoker.service import plans, sources

routes = Routes()

SERVICE_ABSENT = "99001"  # the one error that Heat's validation can be told to pass over
NO_ID = "None"  # what Heat gives a stack that is only previewed
_HEADINGS = {
    Verdict.KEEP: "unchanged",
    Verdict.UPDATE: "updated",
    Verdict.REPLACE: "replaced",
    Verdict.CREATE: "added",
    Verdict.DELETE: "deleted",
}


@routes.on("POST", PROJECT + "/validate", "stacks:validate_template")
def validate(call: UserCall) -> Json:
    ignored, nested = set(call.query.tags("ignore_errors")), call.query.flag("show_nested")
    if unknown := ignored - {SERVICE_ABSENT}:
        raise bad_request(f"Invalid codes in ignore_errors : {sorted(unknown)}")
    request = bodies.template_request(call)
    draft, judged = plans.validate(
        call.service, call.caller, request, skip_absent_services=bool(ignored), shallow=True
    )
    environment = {"Environment": _environment(draft.revision.environment, judged)}
    warnings = show_warnings(draft.problems) if call.query.flag("show_warnings") else {}
    return _described(judged, nested) | environment | warnings


@routes.on("POST", PROJECT + "/stacks/preview", "stacks:preview")
def preview_create(call: UserCall) -> Json:
    plan = plans.plan_create(call.service, call.caller, *bodies.create_request(call))
    _refuse_impossible(plan.resources)

    def listed(rows: Sequence[Planned], stack_name: str) -> list[Any]:
        """A nested stack is the list of its own resources."""
        return [
            shown | {"properties": _every_property(plan.view, row)}
            if row.children is None
            else listed(row.children, f"{stack_name}-{row.resource.name}")
            for row, shown in _shown(call, plan.view, rows, id=NO_ID, name=stack_name)
        ]

    stack = stack_details(call, replace(plan.draft.stack, id=NO_ID), plan.view)
    del stack["stack_status"], stack["stack_status_reason"]
    if "OS::stack_id" in stack["parameters"]:
        stack["parameters"]["OS::stack_id"] = NO_ID
    stack["resources"] = listed(plan.resources, plan.draft.stack.name)
    return {"stack": stack} | show_warnings(plan.draft.problems)


@routes.on("PUT", STACK + "/preview", "stacks:preview_update")
@routes.on("PATCH", STACK + "/preview", "stacks:preview_update_patch")
def preview_update(call: UserCall) -> Json:
    stack, nested = call.stack(), call.query.flag("show_nested")
    plan = plans.plan_update(call.service, call.caller, stack, bodies.update_request(call))
    _refuse_impossible(plan.resources)
    changes: dict[str, list[Json]] = {heading: [] for heading in _HEADINGS.values()}

    def sort(rows: Sequence[Planned]) -> None:
        for row, shown in _shown(call, plan.view, rows):
            # Every update visits a nested stack, which Heat counts as updating it.
            visited = row.verdict is Verdict.KEEP and row.children is not None
            changes["updated" if visited else _HEADINGS[row.verdict]].append(
                shown | {"reason": row.reason}
            )
            if nested and row.children:
                sort(row.children)

    sort(plan.resources)
    return {"resource_changes": changes} | show_warnings(plan.draft.problems)


def _environment(given: Json, judged: Judged) -> Json:
    """As in Heat, a file that is used as a type appears in the registry, standing for itself."""
    blueprint = judged.view.blueprint
    types = (each.type for each in blueprint.resources.values())
    files = {name: name for name in types if is_template_name(name)}
    shown = {key: section for key, section in given.items() if key != "encrypted_param_names"}
    return shown | {"resource_registry": files | given["resource_registry"]}


def _described(judged: Judged, nested: bool) -> Json:
    blueprint = judged.view.blueprint
    shown: Json = {
        "Description": blueprint.template.description,
        "Parameters": blueprint.described_parameters(),
    }
    if blueprint.template.parameter_groups:
        shown["ParameterGroups"] = blueprint.template.parameter_groups
    if nested and judged.children:
        shown["NestedParameters"] = {
            name: {"Type": blueprint.resources[name].type} | _described(child, nested)
            for name, child in judged.children.items()
        }
    return shown


def _refuse_impossible(rows: Sequence[Planned]) -> None:
    """Heat's previews have no heading for a change that would fail."""

    def refusals(rows: Sequence[Planned]) -> Iterator[Problem]:
        for row in rows:
            if row.verdict is Verdict.REFUSE:
                yield Problem(row.reason, row.place, "NotSupported")
            yield from refusals(row.children or ())

    if problems := list(refusals(rows)):
        raise TemplateError(*problems)


def _shown(
    call: UserCall, view: StackView, rows: Sequence[Planned], **known_as: Any
) -> Iterator[tuple[Planned, Json]]:
    """The rows are those of one stack."""
    dependents = reverse({row.resource.name: row.resource.requires for row in rows})
    for row in rows:
        own, name = view.of(row.resource.stack_id), row.resource.name
        stack, needed_by = replace(own.stack, **known_as), sorted(dependents[name])
        shown = show_resource(call, stack, row.resource, row.physical_id, needed_by)
        del shown["links"], shown["logical_resource_id"]
        identity = {"tenant": stack.project_id, "stack_name": stack.name, "stack_id": stack.id}
        context = own.context_of(name)
        shown |= {
            "resource_action": row.resource.action,
            "resource_status": row.resource.status,
            "resource_identity": identity | {"path": f"/resources/{name}"},
            "stack_identity": identity | {"path": ""},
            "stack_name": stack.name,
            "description": sources.description(own, name),
            "metadata": row.resource.metadata if row.verdict is not Verdict.DELETE else {},
            "attributes": dict.fromkeys(context.kind.attributes if context else ()),
        }
        if row.resource.action is Action.INIT:
            shown |= {"creation_time": None, "updated_time": None}
        yield row, shown


def _every_property(view: StackView, row: Planned) -> Json:
    context = view.of(row.resource.stack_id).context_of(row.resource.name)
    return dict.fromkeys(context.kind.properties if context else ()) | row.properties
