"""Alarms, and the service as a whole."""

from typing import Any
from urllib.parse import urlsplit

from stoker.sandbox import checks
from stoker.sandbox.aodh import rules
from stoker.sandbox.cloud import new_id, timestamp
from stoker.sandbox.nova.protocol import PRECISE_TIME
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes, Service
from stoker.sandbox.wsme import REQUIRED, Field, fault_body, invalid, parse

ACTIONS = {
    "ok": "ok_actions",
    "alarm": "alarm_actions",
    "insufficient data": "insufficient_data_actions",
}
_SCHEMES = {
    f"{trust}{scheme}" for trust in ("", "trust+") for scheme in ("http", "https", "zaqar")
} | {"trust+heat"}
_ADMIN_SCHEMES = {"log", "test"}
_ALARM = {
    "name": Field(checks.text, REQUIRED),
    "type": Field(checks.one_of(*rules.TYPES), REQUIRED),
    "description": Field(lambda text: checks.text(text, 65535)),
    "enabled": Field(checks.boolean, True),
    "repeat_actions": Field(checks.boolean, False),
    "severity": Field(checks.one_of("low", "moderate", "critical"), "low"),
    "state": Field(checks.one_of(*ACTIONS), "insufficient data"),
    "time_constraints": Field(checks.list_of(checks.anything), []),
    **dict.fromkeys(
        ACTIONS.values(), Field(checks.list_of(lambda url: checks.text(url, 65535)), [])
    ),
}

routes = Routes()


@routes.on("GET", "", anonymous=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.url}/alarming/v2"}]
    return Reply({"versions": {"values": [{"id": "v2", "status": "stable", "links": links}]}})


@routes.on("GET", "/v2/alarms")
def index(request: Request) -> Reply:
    query = request.query
    filters = list(zip(query.get("q.field", ()), query.get("q.value", ()), strict=False))
    return Reply(
        [it for it in _owned(request) if all(str(it.get(key)) == value for key, value in filters)]
    )


@routes.on("POST", "/v2/alarms")
def create(request: Request) -> Reply:
    owner = {"project_id": request.caller.project_id, "user_id": request.caller.user_id}
    alarm = _save(request, {"id": new_id(), **owner})
    return Reply(_view(alarm), 201, ids=[alarm["id"]])


@routes.on("GET", "/v2/alarms/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply(_view(_find(request, id)))


@routes.on("PUT", "/v2/alarms/{id}")
def replace(request: Request, id: str) -> Reply:
    """Whatever is omitted goes back to its default, the state too."""
    alarm = _find(request, id)
    return Reply(
        _view(_save(request, {key: alarm[key] for key in ("id", "project_id", "user_id")}))
    )


@routes.on("DELETE", "/v2/alarms/{id}")
def delete(request: Request, id: str) -> Reply:
    request.cloud["alarms"].delete(_find(request, id)["id"])
    return Reply(status=204)


@routes.on("GET", "/v2/alarms/{id}/state")
def state(request: Request, id: str) -> Reply:
    return Reply(_find(request, id)["state"])


@routes.on("PUT", "/v2/alarms/{id}/state")
def set_state(request: Request, id: str) -> Reply:
    """As in Aodh, this calls no action."""
    if problem := _ALARM["state"].check(request.body):
        raise invalid("state", request.body, f"It {problem}.")
    request.cloud["alarms"].update(_find(request, id)["id"], {"state": request.body})
    return state(request, id)


def _save(request: Request, identity: Record) -> Record:
    given: Any = request.body if isinstance(request.body, dict) else {}
    for key in given:
        if key.endswith("_rule") and key.removesuffix("_rule") not in rules.TYPES:
            raise ApiError(400, f"Unknown attribute for argument data: {key}")
    alarm = parse(_ALARM, {key: given[key] for key in given.keys() & _ALARM.keys()})
    type = alarm["type"]
    for name in ACTIONS.values():
        alarm[name] = list(dict.fromkeys(alarm[name]))
        for url in alarm[name]:
            if (scheme := urlsplit(url).scheme) not in _SCHEMES | _ADMIN_SCHEMES:
                raise ApiError(400, f"Unsupported action {url}")
            if scheme in _ADMIN_SCHEMES and not request.caller.is_admin:
                raise ApiError(401, f"You are not authorized to create action: {url}")
    rule = rules.stored_rule(type, given.get(f"{type}_rule"), identity["project_id"])
    alarm["description"] = alarm["description"] or f"{type} alarm rule"
    stamps = dict.fromkeys(("timestamp", "state_timestamp"), timestamp(pattern=PRECISE_TIME))
    stamps["state_reason"] = "Not evaluated yet"
    return request.cloud["alarms"].put(identity | alarm | stamps | {f"{type}_rule": rule})


def _find(request: Request, id: str) -> Record:
    alarm = request.cloud["alarms"].get(id)
    if alarm and request.caller.owns(alarm):
        return alarm
    raise ApiError(404, f"Alarm {id} not found")


def _owned(request: Request) -> list[Record]:
    return list(map(_view, request.cloud["alarms"].where("project_id", request.caller.project_id)))


def _view(alarm: Record) -> Record:
    return {"alarm_id" if key == "id" else key: value for key, value in alarm.items()}


AODH = Service(
    "alarming",
    "aodh",
    routes,
    error_body=lambda error: {"error_message": fault_body(error)},
    listings={"alarms": _owned},
)
