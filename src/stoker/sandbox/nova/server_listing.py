"""Listing servers."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import Any

from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova import server_views
from stoker.sandbox.store import Record
from stoker.sandbox.tags import TAG_FILTERS, passes_tag_filter
from stoker.sandbox.web import ApiError, Reply, Request, Routes

_AGE = itemgetter("created", "id")

routes = Routes("/v2.1/servers")


@routes.on("GET", "")
@routes.on("GET", "/detail")
def index(request: Request) -> Reply:
    cloud, caller = request.cloud, request.caller
    everyone = request.flag("all_tenants")
    if everyone:
        p.require_admin(request, "servers:index:get_all_tenants")
    tables = [cloud["servers"]]
    if request.query.keys() & {"changes-since", "changes-before"}:
        tables.append(cloud["deleted_servers"])
    servers = [
        server
        for table in tables
        for server in (table if everyone else table.where("project_id", caller.project_id))
    ]
    for condition in _conditions(request, everyone):
        servers = list(filter(condition, servers))
    servers.sort(key=_order(request), reverse=True)
    detail = request.path.endswith("/detail")
    view = partial(server_views.detailed, in_listing=True) if detail else server_views.brief
    return p.paged(request, "servers", (view(request, server) for server in servers))


def owned(request: Request) -> list[Record]:
    servers = request.cloud["servers"].where("project_id", request.caller.project_id)
    return [server_views.detailed(request, server) for server in servers]


def _order(request: Request) -> Callable[[Record], tuple[Any, ...]]:
    if (request.param("sort_key"), request.param("sort_dir")) == ("launched_at", "desc"):
        return lambda server: (server["launched"] or 0, *_AGE(server))
    return _AGE


def _conditions(request: Request, everyone: bool) -> Iterator[Callable[[Record], object]]:
    cloud, param = request.cloud, request.param
    if id := param("marker"):
        # A server that was deleted between two pages still marks its place.
        marker = cloud["servers"].get(id) or cloud["deleted_servers"].get(id)
        if marker is None:
            raise p.unknown_marker(id)
        place = _order(request)
        yield lambda server: place(server) < place(marker)
    if param("name"):
        try:
            pattern = re.compile(param("name"), re.IGNORECASE)
        except re.error as error:
            raise ApiError(400, "Invalid input for query parameters name.") from error
        yield lambda server: pattern.search(server["name"])
    if statuses := {each.upper() for each in request.query.get("status", ())}:
        yield lambda server: server_views.status(server) in statuses
    if param("changes-since"):
        since = _moment(request, "changes-since")
        yield lambda server: server["updated"] >= since
    if param("changes-before"):
        before = _moment(request, "changes-before")
        yield lambda server: int(server["updated"]) <= before
    if param("image"):
        yield lambda server: server["image_id"] == param("image")
    if param("flavor"):
        yield lambda server: server["flavor"]["id"] == param("flavor")
    if param("uuid") and (request.caller.is_admin or request.version >= 83):
        yield lambda server: server["id"] in request.query["uuid"]
    if everyone and (project_id := param("project_id") or param("tenant_id")):
        yield lambda server: server["project_id"] == project_id
    for name in TAG_FILTERS:
        if param(name) and request.version >= 26:
            yield partial(passes_tag_filter, name, param(name).split(","))


def _moment(request: Request, name: str) -> float:
    try:
        moment = datetime.fromisoformat(request.param(name))
    except ValueError as error:
        raise ApiError(400, f"Invalid input for query parameters {name}.") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).timestamp()
