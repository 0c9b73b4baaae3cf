"""Lists of stacks."""

from urllib.parse import quote, urlencode

from stoker.api.calls import UserCall
from stoker.api.query import Query
from stoker.api.routing import PROJECT, Routes
from stoker.api.shapes import stack_summary
from stoker.api.wire import bad_request, link
from stoker.model.records import Json, Status
from stoker.service import listings
from stoker.service.errors import Refusal
from stoker.store.queries import StackQuery

routes = Routes()

_FILTERS = {
    "id": ("id",),
    "name": ("name", "stack_name"),
    "action": ("action", "stack_action"),
    "project_id": ("tenant", "stack_user_project_id"),
    "owner": ("username", "stack_owner"),
    "parent_id": ("owner_id", "parent"),
}
_SEALED_FIELDS = ("stack_status_reason", "disable_rollback", "timeout_mins")
_SORT_KEYS = {
    "stack_name": "name",
    "stack_status": "status",
    "creation_time": "created_at",
    "updated_time": "updated_at",
}


@routes.on("GET", PROJECT + "/stacks", "stacks:index")
@routes.on("GET", PROJECT + "/stacks/detail", "stacks:detail")
def index(call: UserCall) -> Json:
    query, everyones = call.query, _is_global(call)
    if refused := [name for name in _SEALED_FIELDS if query.text(name)]:
        raise bad_request(f"Stacks cannot be filtered by {refused[0]}.")
    hidden = () if query.flag("show_hidden") else call.options.hidden_tags
    wanted = StackQuery(
        project_id=None if everyones else call.caller.project_id,
        matching=query.matching(_FILTERS),
        states=asked_states(query),
        deleted=query.flag("show_deleted"),
        nested=query.flag("show_nested"),
        all_tags=query.tags("tags"),
        any_tags=query.tags("tags_any"),
        not_all_tags=query.tags("not_tags"),
        not_any_tags=(*query.tags("not_tags_any"), *hidden),
        page=query.page(_SORT_KEYS),
    )
    stacks = listings.stacks(call.service, wanted)
    shown: Json = {
        "stacks": [
            stack_summary(call, stack) | ({"project": stack.project_id} if everyones else {})
            for stack in stacks
        ]
    }
    if stacks and len(stacks) == wanted.page.limit:
        shown["links"] = [link(_next_page(call, stacks[-1].id), "next")]
    if query.flag("with_count"):
        shown["count"] = listings.count_stacks(call.service, wanted)
    return shown


def asked_states(query: Query) -> list[tuple[str | None, str]]:
    """A status may come with its action, as in CREATE_COMPLETE, or without."""
    states: list[tuple[str | None, str]] = []
    for text in query.values("status", "stack_status"):
        status = next((each for each in Status if text.endswith(each)), text)
        states.append((text.removesuffix(status).removesuffix("_") or None, status))
    return states


def _is_global(call: UserCall) -> bool:
    """As in Heat, an administrator's plain listing has every project's stacks."""
    if not call.query.flag("global_tenant"):
        return call.caller.reaches_all_projects
    call.require("stacks:global_index")
    if call.service.tenancy.sole_project:
        raise Refusal("This Stoker serves one project, so it has no global listing.", "Forbidden")
    return True


def _next_page(call: UserCall, marker: str) -> str:
    kept = [pair for pair in call.query.params.multi_items() if pair[0] != "marker"]
    path = quote(call.request.scope["path"])
    return f"{call.base_url}{path}?{urlencode([*kept, ('marker', marker)])}"
