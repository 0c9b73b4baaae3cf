"""Neutron's routes, and the networks that a new sandbox has."""

from functools import partial
from http import HTTPStatus
from typing import Any

from stoker.sandbox.cloud import DEFAULT_QUOTA, Cloud
from stoker.sandbox.keystone.directory import caller_in
from stoker.sandbox.neutron import attributes as a
from stoker.sandbox.neutron.collection import Collection
from stoker.sandbox.neutron.floating_ips import FloatingIps
from stoker.sandbox.neutron.listing import listing, only_fields
from stoker.sandbox.neutron.networks import Networks
from stoker.sandbox.neutron.ports import Ports
from stoker.sandbox.neutron.routers import Routers
from stoker.sandbox.neutron.security_groups import SecurityGroupRules, SecurityGroups
from stoker.sandbox.neutron.subnets import Subnets
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes, Service

Kind = type[Collection]
KINDS = (Ports, Networks, Subnets, Routers, FloatingIps, SecurityGroups, SecurityGroupRules)
QUOTAS = {kind.name: DEFAULT_QUOTA for kind in KINDS}
EXTENSIONS = """
    allowed-address-pairs binding dns-integration empty-string-filtering ext-gw-mode external-net
    extra_dhcp_opt extraroute extraroute-atomic filter-validation fip-port-details net-mtu
    net-mtu-writable pagination port-security port-security-groups-filtering project-id provider
    quota_details quotas revision-if-match router security-group sorting standard-attr-description
    standard-attr-revisions standard-attr-tag standard-attr-timestamp stateful-security-group
"""
_EXTENSIONS = {
    alias: {"alias": alias, "name": alias, "description": "", "links": []}
    for alias in EXTENSIONS.split()
}

routes = Routes("/v2.0")
root = Routes()


@root.on("GET", "", anonymous=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.url}/network/v2.0/"}]
    return Reply({"versions": [{"id": "v2.0", "status": "CURRENT", "links": links}]})


def index(kind: Kind, request: Request) -> Reply:
    return Reply(listing(request, kind(request.cloud, request.caller)))


def show(kind: Kind, request: Request, id: str) -> Reply:
    collection = kind(request.cloud, request.caller)
    return Reply({kind.name: only_fields(request, collection.view(collection.find(id)))})


def create(kind: Kind, request: Request) -> Reply:
    collection, plural = kind(request.cloud, request.caller), f"{kind.name}s"
    bulk = isinstance(request.body, dict) and plural in request.body
    wanted = _converted(request, plural, a.list_of(a.mapping, unique=False)) if bulk else None
    if wanted == []:
        raise ApiError(400, "Resources required")
    made = [collection.create(given) for given in wanted or [request.payload(kind.name)]]
    views = [collection.view(record) for record in made]
    body = {plural: views} if bulk else {kind.name: views[0]}
    return Reply(body, 201, ids=[record["id"] for record in made])


def update(kind: Kind, request: Request, id: str) -> Reply:
    collection = kind(request.cloud, request.caller)
    _check_revision(request, collection.find(id))
    return Reply({kind.name: collection.view(collection.update(id, request.payload(kind.name)))})


def delete(kind: Kind, request: Request, id: str) -> Reply:
    collection = kind(request.cloud, request.caller)
    record = collection.find_own(id, "delete")
    _check_revision(request, record)
    collection.remove(record)
    return Reply(status=204)


def all_tags(kind: Kind, request: Request, id: str) -> Reply:
    collection = kind(request.cloud, request.caller)
    if request.method in ("GET", "HEAD"):
        return Reply({"tags": collection.find(id)["tags"]})
    collection.find_own(id, "update")
    tags = _converted(request, "tags", a.list_of(a.text)) if request.method == "PUT" else []
    collection.save(id, {"tags": sorted(tags)})
    return Reply({"tags": tags}) if request.method == "PUT" else Reply(status=204)


def one_tag(kind: Kind, request: Request, id: str, tag: str) -> Reply:
    collection = kind(request.cloud, request.caller)
    tags = set(collection.find(id)["tags"])
    if request.method != "PUT" and tag not in tags:
        raise ApiError(404, f"Tag {tag} could not be found.", "TagNotFound")
    if request.method in ("PUT", "DELETE"):
        collection.find_own(id, "update")
        collection.save(
            id, {"tags": sorted(tags | {tag} if request.method == "PUT" else tags - {tag})}
        )
    return Reply(status=201 if request.method == "PUT" else 204)


for _kind in KINDS:
    _path = f"/{_kind.name.replace('_', '-')}s"
    routes.on("GET", _path)(partial(index, _kind))
    routes.on("POST", _path)(partial(create, _kind))
    for _method, _handler in (("GET", show), ("PUT", update), ("DELETE", delete)):
        routes.on(_method, _path + "/{id}")(partial(_handler, _kind))
        routes.on(_method, _path + "/{id}/tags")(partial(all_tags, _kind))
        routes.on(_method, _path + "/{id}/tags/{key}")(partial(one_tag, _kind))


@routes.on("PUT", "/routers/{id}/add_router_interface")
@routes.on("PUT", "/routers/{id}/remove_router_interface")
def change_interface(request: Request, id: str) -> Reply:
    given = request.body if isinstance(request.body, dict) else {}
    named = {key: str(given[key]) for key in ("port_id", "subnet_id") if key in given}
    if not named:
        raise a.bad_request("router", "Either subnet_id or port_id must be specified")
    routers = Routers(request.cloud, request.caller)
    change = routers.add_interface if "/add_" in request.path else routers.remove_interface
    interface = change(id, named)
    return Reply(interface, ids=[interface["port_id"]])


@routes.on("PUT", "/routers/{id}/add_extraroutes")
@routes.on("PUT", "/routers/{id}/remove_extraroutes")
def change_routes(request: Request, id: str) -> Reply:
    routers = Routers(request.cloud, request.caller)
    schema = {"routes": a.Attribute(a.ROUTES, [])}
    named = a.parse(schema, request.payload("router"), creating=True)["routes"]
    others = [route for route in routers.find(id)["routes"] if route not in named]
    router = routers.update(id, {"routes": others + named if "/add_" in request.path else others})
    return Reply({"router": routers.view(router)})


@routes.on("GET", "/extensions")
def extensions(request: Request) -> Reply:
    return Reply({"extensions": list(_EXTENSIONS.values())})


@routes.on("GET", "/extensions/{key}")
def extension(request: Request, alias: str) -> Reply:
    if alias not in _EXTENSIONS:
        raise ApiError(404, f"Extension with alias {alias} does not exist")
    return Reply({"extension": _EXTENSIONS[alias]})


@routes.on("GET", "/quotas/{id}")
def show_quota(request: Request, project_id: str) -> Reply:
    if not request.caller.owns({"project_id": project_id}):
        raise ApiError(403, "Only admin is authorized to access quotas for another tenant")
    return Reply({"quota": {name: request.cloud.quota(project_id, name) for name in QUOTAS}})


@routes.on("GET", "/quotas/{id}/details")
@routes.on("GET", "/quotas/{id}/details.json")
def quota_details(request: Request, project_id: str) -> Reply:
    def used(name: str) -> int:
        return request.cloud[f"{name}s"].count("project_id", project_id)

    limits = show_quota(request, project_id).body["quota"]
    details = {
        name: {"limit": most, "used": used(name), "reserved": 0} for name, most in limits.items()
    }
    return Reply({"quota": details})


@routes.on("PUT", "/quotas/{id}")
def set_quota(request: Request, project_id: str) -> Reply:
    if not request.caller.is_admin:
        raise a.not_authorized("update_quota")
    given = {k: v for k, v in request.payload("quota").items() if k not in ("force", "check_limit")}
    limits = a.parse(dict.fromkeys(QUOTAS, a.Attribute(a.integer)), given, creating=False)
    request.cloud.set_quota(project_id, limits)
    return show_quota(request, project_id)


def _converted(request: Request, key: str, convert: a.Convert) -> Any:
    body = request.body if isinstance(request.body, dict) else {}
    return a.parse({key: a.Attribute(convert, a.REQUIRED)}, body, creating=True)[key]


def _check_revision(request: Request, record: Record) -> None:
    expected, actual = request.headers.get("if-match"), record["revision_number"]
    if expected and expected != f"revision_number={actual}":
        message = f"Constrained to {expected}, but current revision is {actual}"
        raise ApiError(412, message, "RevisionNumberConstraintFailed")


def _error_body(error: ApiError) -> Record:
    type = error.type or "HTTP" + HTTPStatus(error.status).phrase.replace(" ", "")
    return {"NeutronError": {"type": type, "message": error.message, "detail": ""}}


def _owned(kind: Kind, request: Request) -> list[Record]:
    collection = kind(request.cloud, request.caller)
    owned = collection.table.where("project_id", request.caller.project_id)
    return [collection.view(record) for record in owned]


def _seed(cloud: Cloud) -> None:
    admin, demo = caller_in(cloud, "admin"), caller_in(cloud, "demo")
    public = Networks(cloud, admin).create({"name": "public", "router:external": True})
    block = {"network_id": public["id"], "ip_version": 4, "cidr": "198.18.0.0/20"}
    Subnets(cloud, admin).create({"name": "public-subnet", "enable_dhcp": False, **block})
    private = Networks(cloud, demo).create({"name": "private"})
    block = {"network_id": private["id"], "ip_version": 4, "cidr": "10.0.0.0/20"}
    subnet = Subnets(cloud, demo).create({"name": "private-subnet", **block})
    routers = Routers(cloud, demo)
    router = routers.create(
        {"name": "router", "external_gateway_info": {"network_id": public["id"]}}
    )
    routers.add_interface(router["id"], {"subnet_id": subnet["id"]})
    for project in cloud["projects"]:
        SecurityGroups(cloud, admin).default(project["id"])


NEUTRON = Service(
    "network",
    "neutron",
    [*routes, *root],
    error_body=_error_body,
    quotas=QUOTAS,
    listings={f"{kind.name}s": partial(_owned, kind) for kind in KINDS},
    seed=_seed,
)
