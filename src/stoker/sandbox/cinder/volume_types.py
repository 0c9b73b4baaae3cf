"""Volume types, with their extra specs, their access lists and their encryption."""

from typing import Any

from stoker.sandbox.cinder.protocol import require_admin, single_action
from stoker.sandbox.cloud import Cloud, new_id
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

DEFAULT = "__DEFAULT__"
PUBLIC = "os-volume-type-access:is_public"
_SHAREABLE = {"multiattach": "<is> True"}
_LABELS = {"name": Field(p.name), "description": Field(p.optional(p.text))}
_ENCRYPTION = {
    "provider": Field(p.text),
    "control_location": Field(p.one_of("front-end", "back-end")),
    "cipher": Field(p.optional(p.text)),
    "key_size": Field(p.optional(p.integer)),
}

routes = Routes("/v3/types")


def seed(cloud: Cloud) -> None:
    for name in (DEFAULT, "lvmdriver-1", "multiattach"):
        _add(cloud, {"name": name, "extra_specs": _SHAREABLE if name == "multiattach" else {}})


def find_type(request: Request, id: Any, *, or_name: bool = False) -> Record:
    table = request.cloud["volume_types"]
    found = table.get(str(id)) or (table.first("name", str(id)) if or_name else None)
    if found and _is_visible(request, found):
        return found
    raise ApiError(404, f"Volume type {id} could not be found.")


def is_shareable(kind: Record) -> bool:
    return bool(_SHAREABLE.items() <= kind["extra_specs"].items())


@routes.on("GET", "")
def index(request: Request) -> Reply:
    wanted = request.param("is_public", "true").lower() if request.caller.is_admin else "none"
    listed = (
        _view(request, kind)
        for kind in request.cloud["volume_types"]
        if _is_visible(request, kind) and wanted in ("none", str(kind["is_public"]).lower())
    )
    return Reply({"volume_types": list(listed)})


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    kind = find_type(request, DEFAULT, or_name=True) if id == "default" else find_type(request, id)
    return Reply({"volume_type": _view(request, kind)})


@routes.on("POST", "")
def create(request: Request) -> Reply:
    require_admin(request, "type_create")
    schema = {"name": Field(p.name, required=True), "extra_specs": Field(p.optional(p.metadata))}
    given = p.payload(request, "volume_type", _LABELS | schema | {PUBLIC: Field(p.boolean)})
    _require_free_name(request, given["name"], None)
    kind = _add(request.cloud, given)
    return Reply({"volume_type": _view(request, kind)}, ids=[kind["id"]])


@routes.on("PUT", "/{id}")
def update(request: Request, id: str) -> Reply:
    _managed(request, id)
    given = p.payload(request, "volume_type", _LABELS | {"is_public": Field(p.boolean)})
    _require_free_name(request, given.get("name"), id)
    request.cloud["volume_types"].update(id, {k: v for k, v in given.items() if v is not None})
    return show(request, id)


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    if _managed(request, id)["name"] == DEFAULT:
        raise ApiError(400, f"The volume type {id} is a default volume type.")
    _require_unused(request, id)
    request.cloud["volume_types"].delete(id)
    return Reply(status=202)


@routes.on("POST", "/{id}/extra_specs")
def set_specs(request: Request, id: str) -> Reply:
    specs, given = _managed(request, id)["extra_specs"], request.payload("extra_specs")
    if problem := p.metadata(given):
        raise p.invalid("extra_specs", given, problem)
    request.cloud["volume_types"].update(id, {"extra_specs": specs | given})
    return Reply({"extra_specs": given})


@routes.on("DELETE", "/{id}/extra_specs/{key}")
def unset_spec(request: Request, id: str, key: str) -> Reply:
    specs = dict(_managed(request, id)["extra_specs"])
    if specs.pop(key, None) is None:
        raise ApiError(404, f"Volume Type {id} has no extra specs with key {key}.")
    request.cloud["volume_types"].update(id, {"extra_specs": specs})
    return Reply(status=202)


@routes.on("GET", "/{id}/os-volume-type-access")
def access(request: Request, id: str) -> Reply:
    if (kind := _managed(request, id))["is_public"]:
        raise ApiError(404, "Access list not available for public volume types.")
    listed = [{"volume_type_id": id, "project_id": project} for project in kind["projects"]]
    return Reply({"volume_type_access": listed})


@routes.on("POST", "/{id}/action")
def change_access(request: Request, id: str) -> Reply:
    kind, (action, given) = _managed(request, id), single_action(request)
    if action not in ("addProjectAccess", "removeProjectAccess"):
        raise ApiError(400, f"There is no such action: {action}")
    project = p.checked(request, action, given, {"project": Field(p.name, True)})["project"]
    if kind["is_public"]:
        raise ApiError(400, "Type access modification is not applicable to public volume type.")
    if (adding := action == "addProjectAccess") == (project in kind["projects"]):
        status, fact = (409, "already exists") if adding else (404, "not found")
        raise ApiError(status, f"Volume type access for {id} / {project} combination {fact}.")
    request.cloud["volume_types"].update(id, {"projects": sorted({project} ^ {*kind["projects"]})})
    return Reply(status=202)


@routes.on("GET", "/{id}/encryption")
def encryption(request: Request, id: str) -> Reply:
    return Reply(_managed(request, id)["encryption"])


@routes.on("POST", "/{id}/encryption")
def encrypt(request: Request, id: str) -> Reply:
    if _managed(request, id)["encryption"]:
        raise ApiError(400, f"Volume type encryption for type {id} already exists.")
    blank = dict.fromkeys(_ENCRYPTION) | {"volume_type_id": id, "encryption_id": new_id()}
    return _set_encryption(request, id, blank | p.payload(request, "encryption", _ENCRYPTION))


@routes.on("PUT", "/{id}/encryption/{key}")
def change_encryption(request: Request, id: str, _: str) -> Reply:
    given = p.payload(request, "encryption", _ENCRYPTION)
    return _set_encryption(request, id, _encryption_of(request, id) | given)


@routes.on("DELETE", "/{id}/encryption/{key}")
def decrypt(request: Request, id: str, _: str) -> Reply:
    _encryption_of(request, id)
    _set_encryption(request, id, {})
    return Reply(status=202)


def _encryption_of(request: Request, id: str) -> Record:
    found: Record = _managed(request, id)["encryption"]
    if not found:
        raise ApiError(404, f"Volume type encryption for type {id} does not exist.")
    return found


def _set_encryption(request: Request, id: str, settings: Record) -> Reply:
    _require_unused(request, id)
    request.cloud["volume_types"].update(id, {"encryption": settings})
    return Reply({"encryption": settings})


def _add(cloud: Cloud, given: Record) -> Record:
    kind = {
        "id": new_id(),
        "name": given["name"],
        "description": given.get("description"),
        "is_public": p.is_true(given.get(PUBLIC, True)),
        "extra_specs": given.get("extra_specs") or {},
    }
    return cloud["volume_types"].put(
        kind | {"qos_specs_id": None, "projects": [], "encryption": {}}
    )


def _managed(request: Request, id: str) -> Record:
    require_admin(request, "types_manage")
    return find_type(request, id)


def _is_visible(request: Request, kind: Record) -> bool:
    caller = request.caller
    return kind["is_public"] or caller.is_admin or caller.project_id in kind["projects"]


def _require_free_name(request: Request, name: str | None, own_id: str | None) -> None:
    if (twin := request.cloud["volume_types"].first("name", name)) and twin["id"] != own_id:
        raise ApiError(409, f"Volume Type {name} already exists.")


def _require_unused(request: Request, id: str) -> None:
    if request.cloud["volumes"].count("volume_type_id", id):
        raise ApiError(400, "Target volume type is still in use.")


def _view(request: Request, kind: Record) -> Record:
    hidden = {"projects", "encryption", *(() if request.caller.is_admin else ["qos_specs_id"])}
    return {key: kind[key] for key in kind if key not in hidden} | {PUBLIC: kind["is_public"]}
