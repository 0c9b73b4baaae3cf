"""Trusts: one user lets another act in a project, with some of the first one's roles."""

import uuid

from stoker.sandbox.keystone.directory import with_implied
from stoker.sandbox.keystone.tokens import forbidden, revoke_tokens, role_names, role_views
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

routes = Routes("/v3/OS-TRUST/trusts")


@routes.on("POST", "")
def create(request: Request) -> Reply:
    cloud, caller, given = request.cloud, request.caller, request.payload("trust")
    token = cloud["tokens"][request.headers["x-auth-token"]]
    try:
        fields = ("trustor_user_id", "trustee_user_id", "project_id", "impersonation")
        trust = {"id": uuid.uuid4().hex} | {field: given[field] for field in fields}
        roles = role_names(cloud, given["roles"])
    except (KeyError, TypeError, AttributeError) as error:
        raise ApiError(400, f"Invalid input for field trust: {error}") from error
    delegated = token.get("credential_id") or token.get("trust_id")
    if delegated or trust["trustor_user_id"] != caller.user_id:
        raise forbidden("create_trust")
    if trust["trustee_user_id"] not in cloud["users"]:
        raise ApiError(404, f"Could not find user: {trust['trustee_user_id']}.")
    if trust["project_id"] != caller.project_id or not caller.roles.issuperset(roles):
        raise ApiError(404, "Could not find role.")
    cloud["trusts"].put(trust := trust | {"roles": with_implied(roles)})
    return Reply({"trust": _view(request, trust)}, 201, ids=[trust["id"]])


@routes.on("GET", "")
def index(request: Request) -> Reply:
    sides = ("trustor_user_id", "trustee_user_id")
    asked = {side: request.param(side) for side in sides if request.param(side)}
    if request.caller.user_id not in asked.values() and not request.caller.is_admin:
        raise forbidden("list_trusts")
    found = (trust for trust in request.cloud["trusts"] if asked.items() <= trust.items())
    return Reply({"trusts": [_view(request, trust) for trust in found]})


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    trust = _find(request, id, "get_trust", "trustor_user_id", "trustee_user_id")
    return Reply({"trust": _view(request, trust)})


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    _find(request, id, "delete_trust", "trustor_user_id")
    request.cloud["trusts"].delete(id)
    revoke_tokens(request.cloud, "trust_id", id)
    return Reply(status=204)


def _find(request: Request, id: str, action: str, *sides: str) -> Record:
    if (trust := request.cloud["trusts"].get(id)) is None:
        raise ApiError(404, f"Could not find trust: {id}.")
    if request.caller.user_id not in map(trust.get, sides) and not request.caller.is_admin:
        raise forbidden(action)
    return trust


def _view(request: Request, trust: Record) -> Record:
    return trust | {"roles": role_views(request.cloud, trust["roles"]), "expires_at": None}
