"""Issuing, validating and revoking tokens."""

import secrets
import time
import uuid
from typing import Any

from stoker.sandbox.cloud import REGION, Cloud, forget, timestamp
from stoker.sandbox.keystone.directory import DOMAIN, PASSWORD
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Caller, Reply, Request, Routes

LIFETIME_SECONDS = 4 * 3600
GRACE_SECONDS = 48 * 3600  # in which a service can still vouch for an expired token
_TIME = "%Y-%m-%dT%H:%M:%S.000000Z"

routes = Routes("/v3/auth")


def unauthorized() -> ApiError:
    return ApiError(401, "The request you have made requires authentication.")


def forbidden(action: str) -> ApiError:
    message = f"You are not authorized to perform the requested action: identity:{action}."
    return ApiError(403, message)


def authenticate(request: Request) -> Caller:
    voucher = _live(request.cloud, request.headers.get("x-service-token"))
    vouched = voucher and "service" in voucher["roles"] and not request.path.startswith("/identity")
    token = _live(request.cloud, request.headers.get("x-auth-token"), allow_expired=bool(vouched))
    if token is None:
        raise unauthorized()
    return Caller(token["user_id"], token["project_id"], frozenset(token["roles"]))


def add_token(
    cloud: Cloud, grant: Record, lifetime: float = LIFETIME_SECONDS, grace: float = GRACE_SECONDS
) -> Record:
    """A grant's own `expires` overrides the lifetime."""
    id, now = secrets.token_hex(32), time.time()
    cloud.after(lifetime + grace, forget, "tokens", id)
    life = {"issued": now, "expires": now + lifetime}
    return cloud["tokens"].put({"id": id, "audit_id": secrets.token_urlsafe(16), **life, **grant})


def revoke_tokens(cloud: Cloud, field: str, id: str) -> None:
    for token in cloud["tokens"].where(field, id):
        cloud["tokens"].delete(token["id"])


@routes.on("POST", "/tokens", anonymous=True)
def issue(request: Request) -> Reply:
    cloud, auth = request.cloud, request.payload("auth")
    try:
        grant = _grant(cloud, auth["identity"], auth.get("scope"))
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ApiError(400, f"Invalid input for field auth: {error}") from error
    token = add_token(cloud, grant)
    return Reply(_view(request, token), 201, {"X-Subject-Token": token["id"]})


@routes.on("GET", "/tokens")
def validate(request: Request) -> Reply:
    token = _subject(request)
    own = token["user_id"] == request.caller.user_id and "trust_id" not in token
    if not own and not {"admin", "service"} & request.caller.roles:
        raise forbidden("validate_token")
    return Reply(_view(request, token), headers={"X-Subject-Token": token["id"]})


@routes.on("DELETE", "/tokens")
def revoke(request: Request) -> Reply:
    token = _subject(request)
    if token["user_id"] != request.caller.user_id and not request.caller.is_admin:
        raise forbidden("revoke_token")
    request.cloud["tokens"].delete(token["id"])
    return Reply(status=204)


@routes.on("GET", "/catalog")
def show_catalog(request: Request) -> Reply:
    if not request.caller.project_id:
        raise ApiError(403, "A project-scoped token is required to produce a service catalog.")
    return Reply({"catalog": _catalog(request.cloud, request.caller.project_id)})


def _live(cloud: Cloud, id: str | None, *, allow_expired: bool = False) -> Record | None:
    token, grace = cloud["tokens"].get(id), GRACE_SECONDS if allow_expired else 0
    return token if token and token["expires"] + grace > time.time() else None


def _subject(request: Request) -> Record:
    lenient = request.flag("allow_expired")
    if token := _live(request.cloud, request.headers.get("x-subject-token"), allow_expired=lenient):
        return token
    raise ApiError(404, "Failed to validate token")


def _grant(cloud: Cloud, identity: Record, scope: Any) -> Record:
    method = identity["methods"][0]
    proof = identity[method]
    if method == "application_credential":
        if scope:
            raise ApiError(401, "Application credentials cannot request a scope.")
        return _grant_to_application(cloud, proof)
    if method == "password" and proof["user"]["password"] == PASSWORD:
        user = _named(cloud, "users", proof["user"])
        grant: Record = {"methods": [method]}
    elif method == "token":
        if not (earlier := _live(cloud, proof["id"])):
            raise ApiError(404, "Failed to validate token")
        if earlier.get("credential_id") or earlier.get("trust_id"):
            raise ApiError(403, "A delegated token cannot be exchanged.")
        user = cloud["users"][earlier["user_id"]]
        grant = {"methods": sorted({method, *earlier["methods"]}), "expires": earlier["expires"]}
    else:
        raise unauthorized()
    if scope in (None, "unscoped"):
        return {**grant, "user_id": user["id"], "project_id": "", "roles": []}
    if "OS-TRUST:trust" in scope:
        return grant | _grant_by_trust(cloud, user, scope["OS-TRUST:trust"]["id"])
    if "project" not in scope:
        raise unauthorized()
    if _named(cloud, "projects", scope["project"])["id"] != user["project_id"]:
        raise unauthorized()
    return {
        **grant,
        "user_id": user["id"],
        "project_id": user["project_id"],
        "roles": user["roles"],
    }


def _grant_by_trust(cloud: Cloud, user: Record, trust_id: str) -> Record:
    if (trust := cloud["trusts"].get(trust_id)) is None:
        raise unauthorized()
    if trust["trustee_user_id"] != user["id"]:
        raise forbidden("use_trust")
    return {
        "user_id": trust["trustor_user_id"] if trust["impersonation"] else user["id"],
        "project_id": trust["project_id"],
        "roles": trust["roles"],
        "trust_id": trust_id,
    }


def _grant_to_application(cloud: Cloud, proof: Record) -> Record:
    table = cloud["application_credentials"]
    if "id" in proof:
        credential = table.get(proof["id"])
        if credential is None:
            raise ApiError(404, f"Could not find Application Credential: {proof['id']}.")
    else:
        owned = table.where("user_id", _named(cloud, "users", proof["user"])["id"])
        credential = next((each for each in owned if each["name"] == proof["name"]), None)
    if credential is None or credential["secret"] != proof["secret"]:
        raise unauthorized()
    expires = min(credential["expires"] or float("inf"), time.time() + LIFETIME_SECONDS)
    if expires <= time.time():
        raise unauthorized()
    inherited = {key: credential[key] for key in ("user_id", "project_id", "roles")}
    methods = ["application_credential"]
    return {**inherited, "methods": methods, "credential_id": credential["id"], "expires": expires}


def _named(cloud: Cloud, kind: str, reference: Record) -> Record:
    if "id" in reference:
        found = cloud[kind].get(reference["id"])
    else:
        domain = reference["domain"]
        known = str(domain.get("id") or domain.get("name")).lower() == DOMAIN["id"]
        found = cloud[kind].first("name", reference["name"]) if known else None
    if found is None:
        raise unauthorized()
    return found


def role_names(cloud: Cloud, references: list[Record]) -> list[str]:
    return [role.get("name") or cloud["roles"][role["id"]]["name"] for role in references]


def role_views(cloud: Cloud, names: list[str]) -> list[Record]:
    return [role for role in cloud["roles"] if role["name"] in names]


def _view(request: Request, token: Record) -> Record:
    cloud = request.cloud
    user = cloud["users"][token["user_id"]]
    view = {
        "methods": token["methods"],
        "user": {
            "id": user["id"],
            "name": user["name"],
            "domain": DOMAIN,
            "password_expires_at": None,
        },
        "audit_ids": [token["audit_id"]],
        "issued_at": timestamp(token["issued"], _TIME),
        "expires_at": timestamp(token["expires"], _TIME),
    }
    if project := cloud["projects"].get(token["project_id"]):
        view["project"] = {**project, "domain": DOMAIN}
        view["is_domain"] = False
        view["roles"] = role_views(cloud, token["roles"])
        if "nocatalog" not in request.query:
            view["catalog"] = _catalog(cloud, project["id"])
    if credential := cloud["application_credentials"].get(token.get("credential_id")):
        named = {"id": credential["id"], "name": credential["name"]}
        view["application_credential"] = {**named, "restricted": not credential["unrestricted"]}
    if trust := cloud["trusts"].get(token.get("trust_id")):
        sides = {side: {"id": trust[f"{side}_id"]} for side in ("trustor_user", "trustee_user")}
        view["OS-TRUST:trust"] = {
            "id": trust["id"],
            "impersonation": trust["impersonation"],
            **sides,
        }
    return {"token": view}


def _catalog(cloud: Cloud, project_id: str) -> list[Record]:
    services = [
        (type, name, f"{cloud.url}/{type}{path.format(project_id=project_id)}")
        for type, (name, path) in cloud.endpoints.items()
    ]
    if url := cloud.orchestration_url:
        services.append(("orchestration", "heat", f"{url}/v1/{project_id}"))
        services.append(("cloudformation", "heat-cfn", f"{url}/v1"))
    return [
        {
            "id": _stable_id(type),
            "type": type,
            "name": name,
            "endpoints": [
                {
                    "id": _stable_id(type + interface),
                    "interface": interface,
                    "region": REGION,
                    "region_id": REGION,
                    "url": address,
                }
                for interface in ("public", "internal", "admin")
            ],
        }
        for type, name, address in services
    ]


def _stable_id(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_OID, name).hex
