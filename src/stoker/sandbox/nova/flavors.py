"""Flavors."""

from operator import itemgetter

from stoker.sandbox.cloud import Cloud, new_id
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.paging import after_marker
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

EPHEMERAL = "OS-FLV-EXT-DATA:ephemeral"
_PUBLIC = "os-flavor-access:is_public"
_SIZES = ("ram", "vcpus", "disk", "swap", EPHEMERAL)
_CREATE = {
    "name": Field(p.name, required=True),
    "id": Field(p.optional(p.name)),
    **{size: Field(p.integer, required=size in _SIZES[:3]) for size in _SIZES},
    "rxtx_factor": Field(p.anything, until=101),
    _PUBLIC: Field(p.boolean),
    "description": Field(p.optional(p.text), since=55),
}

routes = Routes("/v2.1/flavors")


def find_flavor(request: Request, id: object, status: int = 404) -> Record:
    flavor = request.cloud["flavors"].get(str(id).rpartition("/")[2])
    if flavor and (flavor[_PUBLIC] or request.caller.is_admin):
        return flavor
    raise ApiError(status, f"Flavor {id} could not be found.")


@routes.on("GET", "")
@routes.on("GET", "/detail")
def index(request: Request) -> Reply:
    p.refuse_name_filter(request)
    least = {size: request.param(f"min{size.title()}", "0") for size in ("ram", "disk")}
    if not all(value.isdecimal() for value in least.values()):
        raise ApiError(400, "Invalid minRam or minDisk value")
    ordered = sorted(request.cloud["flavors"], key=itemgetter("id"))
    views = (
        _view(request, flavor, brief=not request.path.endswith("/detail"))
        for flavor in after_marker(request, ordered, p.unknown_marker)
        if (flavor[_PUBLIC] or request.caller.is_admin)
        and all(flavor[size] >= int(value) for size, value in least.items())
    )
    return p.paged(request, "flavors", views)


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply({"flavor": _view(request, find_flavor(request, id))})


@routes.on("GET", "/{id}/os-extra_specs")
def extra_specs(request: Request, id: str) -> Reply:
    return Reply({"extra_specs": find_flavor(request, id)["extra_specs"]})


@routes.on("POST", "/{id}/os-extra_specs")
def add_extra_specs(request: Request, id: str) -> Reply:
    p.require_admin(request, "os-flavor-extra-specs:create")
    added = {key: str(value) for key, value in request.payload("extra_specs").items()}
    flavor = find_flavor(request, id)
    request.cloud["flavors"].update(id, {"extra_specs": flavor["extra_specs"] | added})
    return Reply({"extra_specs": added})


@routes.on("POST", "")
def create(request: Request) -> Reply:
    p.require_admin(request, "os-flavor-manage:create")
    given, table = p.payload(request, "flavor", _CREATE), request.cloud["flavors"]
    if table.first("name", given["name"]):
        raise ApiError(409, f"Flavor with name {given['name']} already exists.")
    if table.get(given.get("id")):
        raise ApiError(409, f"Flavor with ID {given['id']} already exists.")
    flavor = _add(request.cloud, given)
    return Reply({"flavor": _view(request, flavor)}, ids=[flavor["id"]])


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    p.require_admin(request, "os-flavor-manage:delete")
    request.cloud["flavors"].delete(find_flavor(request, id)["id"])
    return Reply(status=202)


def seed(cloud: Cloud) -> None:
    sizes = {"m1.nano": (64, 1), "m1.tiny": (512, 1), "m1.small": (2048, 20), "test": (128, 1)}
    for name, (ram, disk) in sizes.items():
        _add(cloud, {"name": name, "ram": ram, "disk": disk, "vcpus": 1})


def _add(cloud: Cloud, given: Record) -> Record:
    flavor = {
        "id": given.get("id") or new_id(),
        "name": given["name"],
        **{size: int(given.get(size, 0)) for size in _SIZES},
        _PUBLIC: p.is_true(given.get(_PUBLIC, True)),
        "description": given.get("description"),
        "extra_specs": {},
    }
    return cloud["flavors"].put(flavor)


def _view(request: Request, flavor: Record, *, brief: bool = False) -> Record:
    version = request.version
    view = {key: flavor[key] for key in ("id", "name", "description")} if brief else dict(flavor)
    view["links"] = p.links(request, "flavors", flavor["id"])
    if version < 55:
        del view["description"]
    if version < 61:
        view.pop("extra_specs", None)
    if version < 75 and not brief:
        view["swap"] = flavor["swap"] or ""
    if version < 102 and not brief:
        view |= {"rxtx_factor": 1.0, "OS-FLV-DISABLED:disabled": False}
    return view
