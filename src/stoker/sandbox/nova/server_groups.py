"""Server groups, and the choice of host that they constrain."""

from stoker.sandbox.cloud import Cloud, new_id
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

routes = Routes("/v2.1/os-server-groups")


def _by_group_and_host(server: Record) -> list[tuple[str | None, str | None]]:
    return [(server["group_id"], server["host"])]


def choose_host(cloud: Cloud, server: Record) -> str | None:
    def neighbours(host: str) -> int:
        return cloud["servers"].count(_by_group_and_host, (server["group_id"], host))

    hosts = [f"compute{number + 1}" for number in range(cloud.knobs.hosts)]
    group = cloud["server_groups"].get(server["group_id"])
    if group and group["policy"] in ("affinity", "soft-affinity"):
        return max(hosts, key=neighbours)
    host = min(hosts, key=neighbours)
    if group and group["policy"] == "anti-affinity":
        return host if neighbours(host) < group["rules"].get("max_server_per_host", 1) else None
    return host


def find_group(request: Request, id: str, status: int = 404) -> Record:
    group = request.cloud["server_groups"].get(id)
    if group and request.caller.owns(group):
        return group
    raise ApiError(status, f"Instance group {id} could not be found.")


@routes.on("POST", "")
def create(request: Request) -> Reply:
    cloud, caller = request.cloud, request.caller
    soft = ("soft-anti-affinity", "soft-affinity") if request.version >= 15 else ()
    known = p.one_of("anti-affinity", "affinity", *soft)
    schema = {
        "name": Field(p.name, required=True),
        "policies": Field(lambda v: p.list_of(known, 1)(v or None), required=True, until=63),
        "policy": Field(known, required=True, since=64),
        "rules": Field(p.anything, since=64),
    }
    given = p.payload(request, "server_group", schema)
    policy = given.get("policy") or given["policies"][0]
    rules = p.checked(
        request, "rules", given.get("rules", {}), {"max_server_per_host": Field(p.integer)}
    )
    if rules and policy != "anti-affinity":
        raise ApiError(400, "Only anti-affinity policy supports rules.")
    held = cloud["server_groups"].count("project_id", caller.project_id)
    if cloud.exceeds_quota(caller.project_id, "server_groups", held + 1):
        raise ApiError(403, "Quota exceeded, too many server groups.")
    group = {
        "id": new_id(),
        "name": given["name"],
        "policy": policy,
        "rules": {rule: int(value) for rule, value in rules.items()},
        "project_id": caller.project_id,
        "user_id": caller.user_id,
    }
    cloud["server_groups"].put(group)
    return Reply({"server_group": _view(request, group)}, ids=[group["id"]])


@routes.on("GET", "")
def index(request: Request) -> Reply:
    p.refuse_name_filter(request)
    everyone = request.caller.is_admin and "all_projects" in request.query
    views = (
        [_view(request, g) for g in request.cloud["server_groups"]] if everyone else owned(request)
    )
    offset, limit = request.param("offset", "0"), request.param("limit", "0")
    if not (offset.isdecimal() and limit.isdecimal()):
        raise ApiError(400, "limit and offset must be integers")
    # This listing has no markers and no links, so the page_size knob leaves it alone.
    return Reply({"server_groups": views[int(offset) :][: min(int(limit) or 1000, 1000)]})


@routes.on("GET", "/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply({"server_group": _view(request, find_group(request, id))})


@routes.on("DELETE", "/{id}")
def delete(request: Request, id: str) -> Reply:
    request.cloud["server_groups"].delete(find_group(request, id)["id"])
    return Reply(status=204)


def owned(request: Request) -> list[Record]:
    groups = request.cloud["server_groups"].where("project_id", request.caller.project_id)
    return [_view(request, group) for group in groups]


def _view(request: Request, group: Record) -> Record:
    members = request.cloud["servers"].where("group_id", group["id"])
    view = {**group, "members": [server["id"] for server in members]}
    if request.version < 64:
        del view["rules"]
        view.update(policies=[view.pop("policy")], metadata={})
    if request.version < 13:
        del view["project_id"], view["user_id"]
    return view
