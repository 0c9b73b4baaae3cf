"""Application credentials: a user's secret for one project, with some of the user's roles."""

import secrets
import uuid
from datetime import UTC, datetime

from stoker.sandbox.cloud import timestamp
from stoker.sandbox.keystone.directory import with_implied
from stoker.sandbox.keystone.tokens import forbidden, revoke_tokens, role_names, role_views
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

KIND = "application_credentials"

routes = Routes("/v3/users/{key}/application_credentials")


@routes.on("POST", "")
def create(request: Request, user_id: str) -> Reply:
    cloud, caller = request.cloud, request.caller
    if user_id != caller.user_id or not caller.project_id:
        raise forbidden("create_application_credential")
    _refuse_restricted(request)
    given = request.payload("application_credential")
    try:
        name = given["name"].strip()
        roles = role_names(cloud, given.get("roles") or [])
        expiry = given.get("expires_at") and datetime.fromisoformat(given["expires_at"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ApiError(400, f"Invalid input for field application_credential: {error}") from error
    if not caller.roles.issuperset(roles):
        raise ApiError(400, "Invalid application credential: Could not find role assignment.")
    if any(each["name"] == name for each in cloud[KIND].where("user_id", user_id)):
        raise ApiError(409, f"Duplicate entry found with name {name}.")
    credential = {
        "id": uuid.uuid4().hex,
        "name": name,
        "description": given.get("description"),
        "user_id": user_id,
        "project_id": caller.project_id,
        "roles": with_implied(roles or caller.roles),
        "unrestricted": bool(given.get("unrestricted")),
        "secret": given.get("secret") or secrets.token_hex(32),
        "expires": expiry.replace(tzinfo=expiry.tzinfo or UTC).timestamp() if expiry else None,
    }
    cloud[KIND].put(credential)
    view = {**_view(request, credential), "secret": credential["secret"]}
    return Reply({"application_credential": view}, 201, ids=[credential["id"]])


@routes.on("GET", "")
def index(request: Request, user_id: str) -> Reply:
    name = request.param("name")
    found = [each for each in _owned(request, user_id) if name in ("", each["name"])]
    return Reply({KIND: [_view(request, each) for each in found]})


@routes.on("GET", "/{id}")
def show(request: Request, user_id: str, id: str) -> Reply:
    return Reply({"application_credential": _view(request, _find(request, user_id, id))})


@routes.on("DELETE", "/{id}")
def delete(request: Request, user_id: str, id: str) -> Reply:
    _find(request, user_id, id)
    _refuse_restricted(request)
    request.cloud[KIND].delete(id)
    revoke_tokens(request.cloud, "credential_id", id)
    return Reply(status=204)


def _refuse_restricted(request: Request) -> None:
    token = request.cloud["tokens"][request.headers["x-auth-token"]]
    used = request.cloud[KIND].get(token.get("credential_id"))
    if used and not used["unrestricted"]:
        raise ApiError(403, "A restricted application credential cannot manage credentials.")


def _owned(request: Request, user_id: str) -> list[Record]:
    if user_id != request.caller.user_id and not request.caller.is_admin:
        raise forbidden("list_application_credentials")
    return request.cloud[KIND].where("user_id", user_id)


def _find(request: Request, user_id: str, id: str) -> Record:
    for credential in _owned(request, user_id):
        if credential["id"] == id:
            return credential
    raise ApiError(404, f"Could not find Application Credential: {id}.")


def _view(request: Request, credential: Record) -> Record:
    view = {key: value for key, value in credential.items() if key not in ("secret", "expires")}
    expires = credential["expires"]
    view["expires_at"] = expires and timestamp(expires, "%Y-%m-%dT%H:%M:%S.%f")
    view["roles"] = role_views(request.cloud, credential["roles"])
    return view
