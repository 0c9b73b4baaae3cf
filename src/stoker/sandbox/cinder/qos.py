"""QoS specs, and the volume types that they apply to."""

from stoker.sandbox.cinder.protocol import require_admin
from stoker.sandbox.cinder.volume_types import find_type
from stoker.sandbox.cloud import new_id
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

routes = Routes("/v3/qos-specs")


@routes.on("GET", "")
def index(request: Request) -> Reply:
    require_admin(request, "qos_specs_manage:get_all")
    return Reply({"qos_specs": list(request.cloud["qos_specs"])})


@routes.on("POST", "")
def create(request: Request) -> Reply:
    require_admin(request, "qos_specs_manage:create")
    given = dict(request.payload("qos_specs"))
    if not isinstance(name := given.pop("name", None), str):
        raise ApiError(400, "'name' is a required property")
    if request.cloud["qos_specs"].count("name", name):
        raise ApiError(409, f"QoS Specs {name} already exists.")
    blank = {"id": new_id(), "name": name, "consumer": "back-end", "specs": {}}
    return Reply({"qos_specs": _merge(request, blank, given)}, ids=[str(blank["id"])])


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply({"qos_specs": _find(request, id)})


@routes.on("PUT", "/{id}")
def update(request: Request, id: str) -> Reply:
    _merge(request, _find(request, id), request.payload("qos_specs"))
    return Reply(request.body)


@routes.on("PUT", "/{id}/delete_keys")
def delete_keys(request: Request, id: str) -> Reply:
    specs = dict(_find(request, id)["specs"])
    for key in request.body.get("keys", ()) if isinstance(request.body, dict) else ():
        if specs.pop(key, None) is None:
            raise ApiError(400, f"QoS spec {id} has no spec with key {key}.")
    request.cloud["qos_specs"].update(id, {"specs": specs})
    return Reply(status=202)


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    for kind in _users(request, id):
        if not request.flag("force"):
            raise ApiError(400, "Qos specs still in use.")
        request.cloud["volume_types"].update(kind["id"], {"qos_specs_id": None})
    request.cloud["qos_specs"].delete(id)
    return Reply(status=202)


@routes.on("GET", "/{id}/associations")
def associations(request: Request, id: str) -> Reply:
    listed = [
        {"association_type": "volume_type", "name": kind["name"], "id": kind["id"]}
        for kind in _users(request, id)
    ]
    return Reply({"qos_associations": listed})


@routes.on("GET", "/{id}/associate")
@routes.on("GET", "/{id}/disassociate")
def associate(request: Request, id: str) -> Reply:
    _find(request, id)
    kind, joins = find_type(request, request.param("vol_type_id")), "/associate" in request.path
    if kind["qos_specs_id"] in (None, id):
        request.cloud["volume_types"].update(kind["id"], {"qos_specs_id": id if joins else None})
    elif joins:
        raise ApiError(400, f"Type {kind['id']} is already associated with another qos specs.")
    return Reply(status=202)


def _find(request: Request, id: str) -> Record:
    require_admin(request, "qos_specs_manage:get")
    if (found := request.cloud["qos_specs"].get(id)) is None:
        raise ApiError(404, f"No such QoS spec {id}.")
    return found


def _users(request: Request, id: str) -> list[Record]:
    return request.cloud["volume_types"].where("qos_specs_id", _find(request, id)["id"])


def _merge(request: Request, record: Record, given: Record) -> Record:
    specs = record["specs"] | {key: str(value) for key, value in given.items()}
    consumer = specs.pop("consumer", record["consumer"])
    if consumer not in ("front-end", "back-end", "both"):
        raise ApiError(400, "Valid consumer of QoS specs are: front-end, back-end, both")
    return request.cloud["qos_specs"].put(record | {"consumer": consumer, "specs": specs})
