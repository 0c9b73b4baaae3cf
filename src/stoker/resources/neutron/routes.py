"""Static routes on a router. Each resource adds and removes only its own."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from ipaddress import ip_network
from typing import Any

from stoker.cloud.errors import Absent, Busy, Refused
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption
from stoker.model.records import Json, Object
from stoker.model.schema import List, String
from stoker.model.steps import Failure, Steps
from stoker.model.types import Created
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import has_extension, neutron
from stoker.resources.neutron.link import LinkType
from stoker.resources.neutron.router_calls import read_router, router_url

Route = tuple[str, str]  # its destination and its next hop


def _parsed(routes: Any) -> set[Route]:
    return {
        (_canonical(route["destination"]), keys.canonical_ip(route["nexthop"]))
        for route in keys.entries(routes)
        if is_known([route["destination"], route["nexthop"]])
    }


def _canonical(cidr: str) -> str:
    with suppress(ValueError):
        return str(ip_network(cidr))
    return cidr


def _listed(routes: Iterable[Route]) -> list[Json]:
    return [{"destination": cidr, "nexthop": hop} for cidr, hop in sorted(routes)]


def _router_of(recorded: Object) -> str:
    return (recorded.physical_id or "").partition(":")[0]


def _route_of(holding: str) -> Route:
    """Of "route/ROUTER/ADDRESS/PREFIX/HOP"."""
    cidr, _, hop = holding.split("/", 2)[2].rpartition("/")
    return cidr, hop


class RoutesType(LinkType):
    router_property: str
    carries_traffic = True

    def routes(self, properties: Json) -> set[Route]:
        raise NotImplementedError

    def needs(self, properties: Json) -> Iterable[str]:
        router = properties.get(self.router_property)
        return [keys.interfaces_of(router), keys.gateway_of(router)]

    def wants(self, properties: Json) -> Collection[str]:
        router = properties.get(self.router_property)
        routes = self.routes(properties)
        return {name for route in routes for name in keys.holding("route", router, *route)}

    def before_create(self, context: Context) -> Json:
        """A create that failed over another's route would be doubted, and then find that route."""
        wanted = self.routes(context.properties)
        router = read_router(context.cloud, context.properties[self.router_property])
        for cidr, hop in sorted(wanted & _parsed(router.get("routes"))):
            raise Failure(f"The router already has a route to {cidr} through {hop}")
        return {}

    def create(self, context: Context) -> Created:
        wanted = self.routes(context.properties)
        self.change(context, "add", wanted)
        return Created(self.link_id(context), {"routes": _listed(wanted)})

    def delete(self, context: Context) -> Steps:
        with suppress(Absent):
            self.change(context, "remove", self.held(context.object))
        yield self.let_go()

    def change(self, context: Context, verb: str, routes: set[Route]) -> None:
        if routes:
            url = router_url(context.properties[self.router_property])
            neutron(context).put(
                f"{url}/{verb}_extraroutes", {"router": {"routes": _listed(routes)}}
            )

    def held(self, recorded: Object) -> set[Route]:
        versions = (recorded.properties, *recorded.attempts)
        return {route for version in versions for route in self.routes(version)}


class ExtraRouteSet(RoutesType):
    """Several static routes on one router."""

    name = "OS::Neutron::ExtraRouteSet"
    extension = "extraroute-atomic"
    router_property = "router"
    properties = {
        "router": declare.reference("router", "The router.", required=True),
        "routes": List("The routes.", of=declare.ROUTE, default=[], update=True, unordered=True),
    }

    def routes(self, properties: Json) -> set[Route]:
        return _parsed(properties.get("routes"))

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        dropped = self.routes(recorded.properties) - self.routes(wanted)
        return [Disruption.NETWORK] if dropped else []

    def link_id(self, context: Context) -> str:
        return f"{context.properties['router']}:{context.object.id}"

    def reference(self, context: Context) -> str:
        return _router_of(context.object) or context.object.resource

    def held(self, recorded: Object) -> set[Route]:
        return super().held(recorded) - set(map(_route_of, recorded.released))

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        """It lasts as long as its router. Routes that have been removed count as detached."""
        router = read_router(cloud, _router_of(recorded))
        present = self.held(recorded) & _parsed(router.get("routes"))
        return {"routes": _listed(present)} if router else None

    def find(self, context: Context) -> Sequence[str]:
        present = _parsed(read_router(context.cloud, context.properties["router"]).get("routes"))
        wanted = self.routes(context.properties)
        return [self.link_id(context)] if wanted and wanted <= present else []

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return ["routes"] if self.routes(recorded.properties) - self.routes(recorded.seen) else []

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        wanted, present = self.routes(context.properties), self.routes(context.seen)
        self.change(context, "remove", present - wanted)
        self.change(context, "add", wanted - present)
        yield from ()

    def release(self, context: Context, holding: str) -> Steps:
        self.change(context, "remove", {_route_of(holding)})
        yield from ()

    def regain(self, context: Context, holding: str) -> Steps:
        self.change(context, "add", {_route_of(holding)})
        yield from ()


class ExtraRoute(RoutesType):
    """One static route on a router."""

    name = "OS::Neutron::ExtraRoute"
    support = "UNSUPPORTED"
    extension = "extraroute"
    router_property = "router_id"
    properties = {
        "router_id": declare.reference("router", "The router.", required=True),
        "destination": String("The CIDR to reach.", required=True),
        "nexthop": String("The address to send it to.", required=True),
    }

    def routes(self, properties: Json) -> set[Route]:
        return _parsed([properties]) if properties else set()

    def link_id(self, context: Context) -> str:
        return "{router_id}:{destination}:{nexthop}".format_map(context.properties)

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        router = read_router(cloud, _router_of(recorded))
        wanted = self.routes(recorded.properties)
        present = router and wanted <= _parsed(router["routes"])
        return {"routes": _listed(wanted)} if present else None

    def change(self, context: Context, verb: str, routes: set[Route]) -> None:
        if has_extension(context.cloud, "extraroute-atomic"):
            super().change(context, verb, routes)
            return
        url = router_url(context.properties["router_id"])
        router = neutron(context).get(url)["router"]
        present = _parsed(router["routes"])
        body = {
            "router": {"routes": _listed(present | routes if verb == "add" else present - routes)}
        }
        unchanged = {"If-Match": f"revision_number={router.get('revision_number')}"}
        try:
            neutron(context).put(
                url, body, headers=unchanged if "revision_number" in router else {}
            )
        except Refused as error:
            if error.status == HTTPStatus.PRECONDITION_FAILED:  # another route came in between
                raise Busy(str(error)) from error
            raise
