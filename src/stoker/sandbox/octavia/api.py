"""Octavia's routes and quotas, and the service as a whole."""

from functools import partial

from stoker.sandbox.cloud import DEFAULT_QUOTA
from stoker.sandbox.nova.protocol import unknown_marker
from stoker.sandbox.octavia.balancers import Listeners, LoadBalancers
from stoker.sandbox.octavia.kind import Kind, forbidden
from stoker.sandbox.octavia.offerings import FlavorProfiles, Flavors, ZoneProfiles, Zones
from stoker.sandbox.octavia.pools import HealthMonitors, L7Policies, L7Rules, Members, Pools
from stoker.sandbox.paging import after_marker, first_page, linked
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes, Service
from stoker.sandbox.wsme import Field, fault_body, parse, within

PROVISIONED = (LoadBalancers, Listeners, Pools, Members, HealthMonitors, L7Policies, L7Rules)
QUOTAS = {kind.quota: DEFAULT_QUOTA for kind in PROVISIONED}
_NOT_FILTERS = {"limit", "marker", "fields", "sort", "sort_key", "sort_dir", "page_reverse"}

routes = Routes()


class Endpoint:
    """The routes of one kind. With a `parent`, their paths start with that one's id."""

    def __init__(self, kind: type[Kind], parent: type[Kind] | None = None) -> None:
        self._kind, self._parent = kind, parent
        self._list_key = kind.plural if kind in PROVISIONED else f"{kind.key}s"
        above = f"/{parent.plural}/{{id}}" if parent else ""
        for prefix in ("/v2", "/v2.0"):
            path = f"{prefix}/lbaas{above}/{self._list_key.replace('_', '')}"
            routes.on("GET", path)(self.index)
            routes.on("POST", path)(self.create)
            routes.on("GET", f"{path}/{{id}}")(self.show)
            routes.on("PUT", f"{path}/{{id}}")(self.update)
            routes.on("DELETE", f"{path}/{{id}}")(self.delete)

    def index(self, request: Request, *above: str) -> Reply:
        kind, tie = self._kind(request), self._tie(request, above)
        filters = {name: request.param(name) for name in request.query.keys() - _NOT_FILTERS}
        records = kind.table.where(*next(iter(tie.items()))) if tie else list(kind.table)
        views = map(kind.view, filter(kind.visible, after_marker(request, records, unknown_marker)))
        found = (it for it in views if all(_matches(it, *each) for each in filters.items()))
        return Reply(linked(request, self._list_key, *first_page(request, found, most=1000)))

    def create(self, request: Request, *above: str) -> Reply:
        kind = self._kind(request)
        record = kind.create(request.payload(kind.key) | self._tie(request, above))
        return Reply({kind.key: kind.view(record)}, 201, ids=[record["id"]])

    def show(self, request: Request, *ids: str) -> Reply:
        return Reply({self._kind.key: self._kind(request).view(self._find(request, ids))})

    def update(self, request: Request, *ids: str) -> Reply:
        self._kind(request).update(self._find(request, ids), request.payload(self._kind.key))
        return self.show(request, *ids)

    def delete(self, request: Request, *ids: str) -> Reply:
        self._kind(request).delete(self._find(request, ids))
        return Reply(status=204)

    def _tie(self, request: Request, ids: tuple[str, ...]) -> Record:
        parent = self._parent
        return {f"{parent.key}_id": parent(request).find(ids[0])["id"]} if parent else {}

    def _find(self, request: Request, ids: tuple[str, ...]) -> Record:
        record = self._kind(request).find(ids[-1])
        if not self._tie(request, ids).items() <= record.items():
            raise ApiError(404, f"{self._kind.title} {ids[-1]} not found.")
        return record


def _matches(view: Record, name: str, wanted: str) -> bool:
    if name == "tags":
        return set(wanted.split(",")) <= set(view.get("tags", ()))
    if name == "loadbalancer_id":
        return {"id": wanted} in view.get("loadbalancers", ())
    if name not in view:
        raise ApiError(400, "One or more of the supplied filter argument is not valid.")
    return str(view[name]) == wanted


for _kind in (*PROVISIONED, Flavors, FlavorProfiles, Zones, ZoneProfiles):
    Endpoint(_kind, Pools if _kind is Members else L7Policies if _kind is L7Rules else None)


@routes.on("GET", "", anonymous=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.url}/load-balancer/v2"}]
    return Reply({"versions": [{"id": "v2.27", "status": "CURRENT", "links": links}]})


@routes.on("GET", "/v2/lbaas/quotas/{id}")
def show_quota(request: Request, project_id: str) -> Reply:
    if not request.caller.owns({"project_id": project_id}):
        raise forbidden()
    return Reply({"quota": {name: request.cloud.quota(project_id, name) for name in QUOTAS}})


@routes.on("GET", "/v2/lbaas/quotas/{id}/default")
def default_quota(request: Request, project_id: str) -> Reply:
    return Reply({"quota": QUOTAS})


@routes.on("PUT", "/v2/lbaas/quotas/{id}")
@routes.on("DELETE", "/v2/lbaas/quotas/{id}")
def set_quota(request: Request, project_id: str) -> Reply:
    if not request.caller.is_admin:
        raise forbidden()
    resets = request.method == "DELETE"
    fields = dict.fromkeys(QUOTAS, Field(within(-1), DEFAULT_QUOTA))
    limits = QUOTAS if resets else parse(fields, request.payload("quota"), creating=False)
    request.cloud.set_quota(project_id, limits)
    return Reply(None if resets else show_quota(request, project_id).body, 202)


def _owned(kind: type[Kind], request: Request) -> list[Record]:
    records = request.cloud[kind.plural].where("project_id", request.caller.project_id)
    return list(map(kind(request).view, records))


OCTAVIA = Service(
    "load-balancer",
    "octavia",
    routes,
    error_body=fault_body,
    quotas=QUOTAS,
    listings={kind.plural: partial(_owned, kind) for kind in PROVISIONED},
)
