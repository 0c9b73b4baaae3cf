"""Stacks, outputs and resources as Heat shows them."""

from stoker.api.calls import Call
from stoker.api.wire import link, moment
from stoker.engine.view import StackView
from stoker.hot.problems import TemplateError
from stoker.model.records import Json, Resource, Stack
from stoker.service.reading import Output


def stack_summary(call: Call, stack: Stack) -> Json:
    return {
        "id": stack.id,
        "links": [link(call.url_of(stack))],
        "stack_name": stack.name,
        "description": stack.description,
        "stack_status": stack.state,
        "stack_status_reason": stack.reason,
        "creation_time": moment(stack.created_at),
        "updated_time": moment(stack.updated_at),
        "deletion_time": moment(stack.deleted_at),
        "stack_owner": stack.owner or None,
        "parent": stack.parent_id,
        "stack_user_project_id": stack.project_id,
        "tags": list(stack.tags) or None,
    }


def stack_details(call: Call, stack: Stack, view: StackView) -> Json:
    try:
        parameters = view.blueprint.shown_parameters()
    except TemplateError:  # the status and its reason must show, whatever became of the template
        parameters = {}
    return stack_summary(call, stack) | {
        "template_description": stack.description,
        "parameters": parameters,
        "capabilities": [],
        "notification_topics": [],
        "disable_rollback": stack.disable_rollback,
        "timeout_mins": stack.timeout_minutes,
        "tags": list(stack.tags),
    }


def output_heading(name: str, description: str | None) -> Json:
    return {"output_key": name, "description": description or "No description given"}


def show_output(output: Output) -> Json:
    shown = output_heading(output.name, output.description) | {"output_value": output.value}
    return shown if output.error is None else shown | {"output_error": output.error}


def show_resource(
    call: Call, stack: Stack, resource: Resource, physical_id: str | None, required_by: list[str]
) -> Json:
    own, above = call.url_of(stack, "resources", resource.name), call.url_of(stack)
    shown = {
        "resource_name": resource.name,
        "logical_resource_id": resource.name,
        "physical_resource_id": physical_id or "",
        "resource_type": resource.type,
        "resource_status": resource.state,
        "resource_status_reason": resource.reason,
        "creation_time": moment(resource.created_at),
        "updated_time": moment(resource.updated_at or resource.created_at),
        "required_by": required_by,
        "links": [link(own), link(above, "stack")],
    }
    return shown | ({"parent_resource": stack.parent_resource} if stack.parent_resource else {})
