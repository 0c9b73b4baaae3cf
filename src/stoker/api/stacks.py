"""One stack: create, look up, read, update and delete."""

from urllib.parse import quote, unquote

from starlette.responses import Response

from stoker.api import bodies
from stoker.api.calls import Call, UserCall
from stoker.api.routing import PROJECT, STACK, Routes
from stoker.api.shapes import output_heading, show_output, stack_details
from stoker.api.wire import answer, link, show_warnings
from stoker.model.records import Json, Stack
from stoker.service import changes, guests, reading, sources

routes = Routes()

BY_NAME = PROJECT + "/stacks/{stack_name}"
_ANY_METHOD = "GET POST PUT PATCH DELETE"


@routes.on("POST", PROJECT + "/stacks", "stacks:create")
def create(call: UserCall) -> Response:
    draft = changes.create(call.service, call.caller, *bodies.create_request(call))
    url = call.url_of(draft.stack)
    created = {"stack": {"id": draft.stack.id, "links": [link(url)]}}
    return answer(created | show_warnings(draft.problems), 201, {"Location": url})


def look_up_as_guest(call: Call) -> Response:
    guest = guests.by_token(call.service, call.token)
    own, former = guest.stack, [(it.stack_name, it.stack_id) for it in guest.item.former]
    if not any(call.path["stack_name"] in names for names in [(own.name, own.id), *former]):
        raise guests.Denied
    return _redirect(call, own)


@routes.on(_ANY_METHOD, BY_NAME, "stacks:lookup", for_guests=look_up_as_guest)
def look_up(call: UserCall) -> Response:
    return _redirect(call, call.service.find_stack(call.caller, call.path["stack_name"]))


@routes.on(_ANY_METHOD, PROJECT + "/stacks/arn:{arn:path}", "stacks:lookup")
def look_up_arn(call: UserCall) -> Response:
    """An ARN ends in "stacks/NAME/ID", and a path within the stack may follow."""
    _, _, stack_id, *below = unquote(call.path["arn"]).split("/") + [""] * 2
    return _redirect(call, call.service.stack(call.caller, stack_id), *filter(None, below))


@routes.on("GET POST", BY_NAME + "/actions", "stacks:lookup")
@routes.on("GET", BY_NAME + "/environment", "stacks:lookup")
@routes.on("GET", BY_NAME + "/events", "stacks:lookup")
@routes.on("GET", BY_NAME + "/files", "stacks:lookup")
@routes.on("GET", BY_NAME + "/resources", "stacks:lookup")
@routes.on("GET", BY_NAME + "/template", "stacks:lookup")
def look_up_part(call: UserCall) -> Response:
    stack = call.service.find_stack(call.caller, call.path["stack_name"])
    return _redirect(call, stack, call.request.scope["path"].strip().rpartition("/")[2])


@routes.on("GET", STACK, "stacks:show")
def show(call: UserCall) -> Json:
    with_outputs = call.query.flag("resolve_outputs", default=True)
    view = call.service.glance(stack := call.stack(or_deleted=True))
    shown = stack_details(call, stack, view)
    if with_outputs and stack.deleted_at is None:
        shown["outputs"] = list(map(show_output, reading.outputs(view)))
    return {"stack": shown}


def _patch_rule(call: UserCall) -> str:
    return "stacks:update_no_change" if bodies.changes_nothing(call) else "stacks:update_patch"


@routes.on("PUT", STACK, "stacks:update")
@routes.on("PATCH", STACK, _patch_rule)
def update(call: UserCall) -> Response:
    draft = changes.update(call.service, call.caller, call.stack(), bodies.update_request(call))
    return answer(show_warnings(draft.problems), 202)


@routes.on("DELETE", STACK, "stacks:delete")
def delete(call: UserCall) -> Response:
    changes.delete(call.service, call.caller, call.stack())
    return Response(status_code=204)


@routes.on("DELETE", STACK + "/abandon", "stacks:abandon")
def abandon(call: UserCall) -> Json:
    return changes.abandon(call.service, call.caller, call.stack())


@routes.on("GET", STACK + "/export", "stacks:export")
def export(call: UserCall) -> Json:
    return changes.export(call.service, call.stack())


@routes.on("GET", STACK + "/template", "stacks:template")
def template(call: UserCall) -> Json:
    return call.service.view(call.stack(or_deleted=True)).blueprint.template.raw


@routes.on("GET", STACK + "/environment", "stacks:environment")
def environment(call: UserCall) -> Json:
    return sources.masked_environment(call.service.view(call.stack(or_deleted=True)))


@routes.on("GET", STACK + "/files", "stacks:files")
def files(call: UserCall) -> Json:
    return dict(call.service.view(call.stack(or_deleted=True)).revision.files)


@routes.on("GET", STACK + "/outputs", "stacks:list_outputs")
def list_outputs(call: UserCall) -> Json:
    outputs = call.service.view(call.stack()).blueprint.outputs
    return {"outputs": [output_heading(name, each.description) for name, each in outputs.items()]}


@routes.on("GET", STACK + "/outputs/{output_key:path}", "stacks:show_output")
def output(call: UserCall) -> Json:
    view = call.service.view(call.stack())
    return {"output": show_output(reading.output(view, call.path["output_key"]))}


def _redirect(call: Call, stack: Stack, *below: str) -> Response:
    query = quote(call.request.scope["query_string"], safe="%&=+,:/")
    location = call.url_of(stack, *below) + (f"?{query}" if query else "")
    return Response(status_code=302, headers={"Location": location})
