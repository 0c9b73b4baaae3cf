"""As much of Keystone v3 as Heat's agents need: discovery, and a password login."""

import time

from starlette.responses import Response

from stoker.api.calls import Call
from stoker.api.errors import error_answer
from stoker.api.routing import Routes
from stoker.api.wire import answer, bad_request, link, moment
from stoker.model.credentials import DOMAIN, IDENTITY_PATH
from stoker.model.records import Json
from stoker.service import guests

routes = Routes()

TOKEN_SECONDS = 3600  # clients need an expiry, and then log in again


@routes.open("GET", IDENTITY_PATH)
@routes.open("GET", IDENTITY_PATH + "/")
def version(call: Call) -> Json:
    url = f"{call.service.runtime.public_url}{IDENTITY_PATH}/"
    return {"version": {"id": "v3.0", "status": "stable", "links": [link(url)]}}


@routes.open("POST", IDENTITY_PATH + "/auth/tokens")
def log_in(call: Call) -> Response:
    match call.json:
        case {"auth": {"identity": {"password": {"user": {"password": str(password)} as user}}}}:
            key = str(user.get("id") or user.get("name"))
        case _:
            raise bad_request("The body must give auth.identity.password.user, with a password.")
    try:
        guest = guests.by_password(call.service, key, password)
        match call.json["auth"].get("scope"):
            case {"project": {"id": project_id}} if project_id != guest.stack.project_id:
                raise guests.Denied
    except guests.Denied:
        message = "The request you have made requires authentication."
        return error_answer("HTTPUnauthorized", message)
    return answer({"token": _token(call, guest)}, 201, {"X-Subject-Token": guest.credential.token})


def _token(call: Call, guest: guests.Guest) -> Json:
    base, project_id, now = call.service.runtime.public_url, guest.stack.project_id, time.time()
    region = call.service.runtime.region
    urls = {"orchestration": f"{base}/v1/{project_id}", "identity": base + IDENTITY_PATH}

    def named(name: str) -> Json:
        return {"id": name, "name": name}

    def service(kind: str, url: str) -> Json:
        place = {"url": url, "region": region, "region_id": region}
        interfaces = ("public", "internal", "admin")
        endpoints = [{"id": f"{kind}-{each}", "interface": each, **place} for each in interfaces]
        return {**named(kind), "type": kind, "endpoints": endpoints}

    return {
        "methods": ["password"],
        "issued_at": moment(now),
        "expires_at": moment(now + TOKEN_SECONDS),
        "user": named(guest.credential.key) | {"domain": named(DOMAIN)},
        "project": named(project_id) | {"domain": named(DOMAIN)},
        "roles": [named("heat_stack_user")],
        "catalog": [service(kind, url) for kind, url in urls.items()],
    }
