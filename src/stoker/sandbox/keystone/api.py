"""Keystone's discovery documents and its read-only directory."""

from functools import partial

from stoker.sandbox.keystone import application_credentials, directory, tokens, trusts
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes, Service

_FIXED_FIELDS: dict[str, Record] = {
    "project": {
        "domain_id": "default",
        "parent_id": "default",
        "description": "",
        "enabled": True,
        "is_domain": False,
        "tags": [],
    },
    "user": {"domain_id": "default", "enabled": True, "password_expires_at": None},
    "role": {"domain_id": None, "description": None},
    "domain": {"description": "The default domain", "enabled": True, "tags": []},
}

routes = Routes()


def _version(request: Request) -> Record:
    media_type = {"base": "application/json", "type": "application/vnd.openstack.identity-v3+json"}
    return {
        "id": "v3.14",
        "status": "stable",
        "updated": "2020-04-07T00:00:00Z",
        "links": [{"rel": "self", "href": f"{request.cloud.url}/identity/v3/"}],
        "media-types": [media_type],
    }


@routes.on("GET", "", anonymous=True)
def versions(request: Request) -> Reply:
    return Reply({"versions": {"values": [_version(request)]}}, 300)


@routes.on("GET", "/v3", anonymous=True)
def version(request: Request) -> Reply:
    return Reply({"version": _version(request)})


@routes.on("GET", "/v3/auth/projects")
@routes.on("GET", "/v3/users/{key}/projects")
def projects_of_user(request: Request, user_id: str = "") -> Reply:
    user = _find("user", request, user_id or request.caller.user_id)
    return _listing("project", request, [request.cloud["projects"][user["project_id"]]])


def index(kind: str, request: Request) -> Reply:
    if not request.caller.is_admin:
        raise tokens.forbidden(f"list_{kind}s")
    return _listing(kind, request, list(request.cloud[f"{kind}s"]))


def show(kind: str, request: Request, id: str) -> Reply:
    return Reply({kind: _view(kind, request, _find(kind, request, id))})


def _find(kind: str, request: Request, id: str) -> Record:
    caller = request.caller
    if not caller.is_admin and id not in (caller.user_id, caller.project_id, "default"):
        raise tokens.forbidden(f"get_{kind}")
    if record := request.cloud[f"{kind}s"].get(id):
        return record
    raise ApiError(404, f"Could not find {kind}: {id}.")


def _listing(kind: str, request: Request, records: list[Record]) -> Reply:
    name = request.param("name")
    views = [_view(kind, request, each) for each in records if name in ("", each["name"])]
    links = {"self": request.cloud.url + request.path, "next": None, "previous": None}
    return Reply({f"{kind}s": views, "links": links})


def _view(kind: str, request: Request, record: Record) -> Record:
    links = {"self": f"{request.cloud.url}/identity/v3/{kind}s/{record['id']}"}
    named = {"id": record["id"], "name": record["name"]}
    return {**named, **_FIXED_FIELDS[kind], "options": {}, "links": links}


for _kind in _FIXED_FIELDS:
    routes.on("GET", f"/v3/{_kind}s")(partial(index, _kind))
    routes.on("GET", f"/v3/{_kind}s/{{id}}")(partial(show, _kind))

KEYSTONE = Service(
    "identity",
    "keystone",
    [*tokens.routes, *routes, *application_credentials.routes, *trusts.routes],
    seed=directory.seed,
)
