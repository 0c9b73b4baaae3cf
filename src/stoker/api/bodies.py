"""The body of a request to create, update, preview or validate."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

from stoker.api.calls import UserCall
from stoker.api.query import as_boolean, as_count, as_tags
from stoker.api.wire import bad_request
from stoker.hot.loading import load_document
from stoker.hot.problems import TemplateError
from stoker.model.records import Json
from stoker.service.containers import files_in_container
from stoker.service.drafts import StackRequest


class StackBody(BaseModel):
    """Null is the same as absent. As in Heat, other keys are passed over: clients send some."""

    model_config = ConfigDict(strict=True)

    stack_name: str | None = None
    template: Json | str | None = None
    template_url: str | None = None
    template_name: str | None = None  # Stoker's own: the file that errors point into
    environment: Json | str | None = None
    environment_files: list[str] | None = None
    files: Json | None = None
    files_container: str | None = None
    parameters: Json | None = None
    parameters_win: bool | None = None  # Stoker's own: they override the environment files
    clear_parameters: list[str] | None = None
    moves: dict[str, str] | None = None  # Stoker's own: old paths to new
    tags: list[str] | str | None = None
    timeout_mins: Any = None
    disable_rollback: Any = None
    converge: Any = None
    adopt_stack_data: Json | str | None = None


def create_request(call: UserCall) -> tuple[str, StackRequest]:
    """With the stack's name."""
    body = call.body(StackBody)
    if body.stack_name is None:
        raise bad_request("No stack name specified")
    if body.converge is not None:
        raise bad_request(
            "converge flag only supported in stack update (or update preview) request."
        )
    return body.stack_name, _request(call, body, adopt=_adopted(body.adopt_stack_data))


def update_request(call: UserCall) -> StackRequest:
    """PATCH adds to what the stack has. PUT replaces it, tags included."""
    body, patch = call.body(StackBody), call.request.method == "PATCH"
    if body.tags is None and not patch:
        body.tags = []
    converge = body.converge is not None and as_boolean("converge", body.converge)
    cleared = body.clear_parameters or ()
    return _request(call, body, patch=patch, converge=converge, clear_parameters=cleared)


def template_request(call: UserCall) -> StackRequest:
    return _request(call, call.body(StackBody))


def changes_nothing(call: UserCall) -> bool:
    """Whether a PATCH only asks for the present revision again."""
    given = call.body(StackBody).model_dump(exclude={"stack_name"}, exclude_none=True)
    if isinstance(environment := given.get("environment"), dict):
        given["environment"] = {key: section for key, section in environment.items() if section}
    return "tags" not in given and all(value in ({}, []) for value in given.values())


def _request(call: UserCall, body: StackBody, **more: Any) -> StackRequest:
    files = {
        name: content if isinstance(content, str) else json.dumps(content)
        for name, content in (body.files or {}).items()
    }
    if body.files_container:
        limit = call.options.max_request_bytes
        files = files_in_container(call.service, call.caller, body.files_container, limit) | files
    timeout, rollback = body.timeout_mins, body.disable_rollback
    return StackRequest(
        template=body.template,
        template_url=body.template_url,
        template_name=body.template_name or "",
        environment=body.environment,
        environment_files=body.environment_files or (),
        files=files,
        parameters=body.parameters or {},
        parameters_win=bool(body.parameters_win),
        moves=body.moves or {},
        tags=None if body.tags is None else as_tags(body.tags),
        timeout_minutes=None if timeout is None else as_count("timeout_mins", timeout) or None,
        disable_rollback=None if rollback is None else as_boolean("disable_rollback", rollback),
        **more,
    )


def _adopted(given: Json | str | None) -> Json | None:
    if given is None:
        return None
    try:
        exported = load_document(given, "adopt_stack_data").data
    except TemplateError as error:
        raise bad_request(f"Invalid adopt data: {error}") from None
    if not isinstance(exported, dict) or not isinstance(exported.get("template"), dict | str):
        raise bad_request("Invalid adopt data: it has no template.")
    return exported
