"""Taking over stacks from Heat, and objects that were made by hand.

The client reads Heat and posts what it found, so Stoker is never told to fetch an address.
"""

from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)
from starlette.responses import Response

from stoker.api import bodies
from stoker.api.calls import UserCall
from stoker.api.routing import PROJECT, Routes
from stoker.api.wire import answer, bad_request, link, show_problem
from stoker.model.records import Json
from stoker.service import imports
from stoker.service.drafts import StackRequest

routes = Routes()

Name = Annotated[str, StringConstraints(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f]*$")]
Id = Annotated[str, StringConstraints(max_length=255, pattern=r"^[^\x00-\x1f]*$")]


class Shape(BaseModel):
    model_config = ConfigDict(strict=True)


def _named(entry: Json) -> Json:
    if not isinstance(entry.get("name"), str):
        raise ValueError("it needs a name")
    return entry


Named = Annotated[Json, AfterValidator(_named)]


class RunConfig(Shape):
    id: Name
    name: str | None = None
    group: str | None = None
    config: Any = None
    inputs: list[Named] = []
    outputs: list[Named] = []
    options: Json | None = None


class LastRun(Shape):
    """A deployment as Heat shows it, with the config that its guest was given."""

    config: RunConfig
    action: Name
    status: Name
    status_reason: str | None = None
    output_values: Json | None = None


class Origin(Shape):
    """A resource in the form of Heat's export. A nested stack has `id` and `resources`."""

    id: str | None = None
    name: Name | None = None
    action: Name | None = None
    status: Name | None = None
    resource_id: Id | None = None
    resource_data: dict[str, str | None] | None = None
    metadata: Json | None = None
    resources: dict[Name, "Origin"] | None = None  # a group's members go from oldest to newest
    created_at: float | None = Field(None, ge=0, le=2**33)
    last_run: LastRun | None = None


class HeatStack(Origin):
    id: str
    name: Name
    project_id: str | None = None
    template: Json | str
    environment: Json | None = None
    files: dict[str, str] | None = None
    tags: list[str] | None = None


class ImportBody(Shape):
    """Beside these, it takes the fields of a create."""

    heat_stack: HeatStack | None = None
    ids: dict[Name, Name] | None = None
    partial: bool = False
    dry_run: bool = False


@routes.on("POST", PROJECT + "/imports", "stacks:create")
def take_over(call: UserCall) -> Response:
    service, caller, body = call.service, call.caller, _body(call)
    if call.path["project_id"] != caller.project_id:
        raise bad_request("A stack is imported with a token for its own project.")
    if (body.heat_stack is None) == (body.ids is None):
        raise bad_request("Give either heat_stack, or a template with ids.")
    if body.heat_stack:
        origin = body.heat_stack.model_dump(exclude_none=True)
        request = _heat_request(call, body.heat_stack)
        done = imports.from_heat(service, caller, request, origin, dry_run=body.dry_run)
    else:
        name, request = bodies.create_request(call)
        if request.adopt is not None:
            raise bad_request("adopt_stack_data belongs to a create. Give it as heat_stack here.")
        options = {"partial": body.partial, "dry_run": body.dry_run}
        done = imports.by_hand(service, caller, name, request, body.ids or {}, **options)
    stack, url = done.stack, call.url_of(done.stack)
    shown = {
        "stack_name": stack.name,
        "stack_id": stack.id,
        "stack_status": stack.state,
        "dry_run": body.dry_run,
        **asdict(done.findings),
        "warnings": list(map(show_problem, done.draft.problems)),
        "callers": list(map(str, done.draft.callers)),
    }
    if body.dry_run:
        return answer({"import": shown}, 200)
    return answer({"import": shown | {"links": [link(url)]}}, 201, {"Location": url})


def _body(call: UserCall) -> ImportBody:
    try:
        return ImportBody.model_validate(call.json)
    except ValidationError as error:  # only where and what: the value may be a secret
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise bad_request(f"The request is not valid. {where[:200]}: {fault['msg']}") from None


def _heat_request(call: UserCall, stack: HeatStack) -> StackRequest:
    """`parameters` fill in what Heat hides, among the parameter defaults too."""
    given, environment = bodies.template_request(call), dict(stack.environment or {})
    if given.template or given.template_url or given.environment or given.environment_files:
        raise bad_request("heat_stack brings its own template and environment.")
    parameters, defaults = dict(given.parameters), environment.get("parameter_defaults")
    own = environment.get("parameters")
    if isinstance(defaults, dict):
        filled = {name: parameters[name] for name in parameters if name in defaults}
        environment["parameter_defaults"] = defaults | filled
        for name in filled.keys() - (own if isinstance(own, dict) else {}).keys():
            del parameters[name]
    environment.pop("encrypted_param_names", None)  # all is sealed here
    return replace(
        given,
        template=stack.template,
        environment=environment,
        files={**(stack.files or {}), **given.files},
        parameters=parameters,
        tags=stack.tags if given.tags is None else given.tags,
    )
