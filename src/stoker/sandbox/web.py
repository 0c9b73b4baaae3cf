"""The vocabulary in which a simulated service is written: requests, replies, routes and errors."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, TypeVar

from stoker.sandbox.cloud import Cloud
from stoker.sandbox.store import Record


class ApiError(Exception):
    """A refusal. Each service wraps it in its own body; only Neutron shows the `type`."""

    def __init__(self, status: int, message: str, type: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.type = type


def plain_error(error: ApiError) -> Record:
    title = HTTPStatus(error.status).phrase
    return {"error": {"code": error.status, "title": title, "message": error.message}}


@dataclass(frozen=True)
class Caller:
    user_id: str = ""
    project_id: str = ""
    roles: frozenset[str] = frozenset()

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles

    def owns(self, record: Record) -> bool:
        return self.is_admin or record["project_id"] == self.project_id


@dataclass
class Request:
    cloud: Cloud
    method: str = "GET"
    path: str = ""
    query: Mapping[str, list[str]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None
    caller: Caller = field(default_factory=Caller)
    version: int = 0  # the minor part of the microversion

    def param(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[-1]

    def flag(self, name: str) -> bool:
        return self.param(name, "0").lower() in ("", "1", "true", "yes", "on")

    def payload(self, key: str) -> Record:
        """The object that the body holds under its one expected key."""
        found = self.body.get(key) if isinstance(self.body, dict) else None
        if not isinstance(found, dict):
            raise ApiError(400, f"Unable to find '{key}' in request body")
        return found


@dataclass
class Reply:
    body: Any = None
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    ids: Sequence[str] = ()  # for the call log: objects that the path does not name


Handler = Callable[..., Reply]
"""Takes the request, then the path's variable parts in order."""
_Handler = TypeVar("_Handler", bound=Handler)


@dataclass(frozen=True)
class Route:
    method: str
    pattern: re.Pattern[str]
    handler: Handler
    anonymous: bool


class Routes(list[Route]):
    """In a path, `{id}` and `{key}` match one segment. Only `{id}` goes to the call log."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix

    def on(
        self, method: str, path: str, *, anonymous: bool = False
    ) -> Callable[[_Handler], _Handler]:
        pattern = (self.prefix + path).replace(".", r"\.").replace("{key}", "([^/]+)")
        for number in range(pattern.count("{id}")):
            pattern = pattern.replace("{id}", f"(?P<id{number}>[^/]+)", 1)

        def register(handler: _Handler) -> _Handler:
            self.append(Route(method, re.compile(pattern), handler, anonymous))
            return handler

        return register


@dataclass(frozen=True)
class Service:
    """One OpenStack service, served under `/{type}`."""

    type: str
    name: str
    routes: Sequence[Route]
    endpoint: str = ""  # follows the prefix in the catalog; may hold {project_id}
    error_body: Callable[[ApiError], Any] = plain_error
    negotiate: Callable[[Request], Mapping[str, str]] = lambda request: {}
    """Sets the request's microversion, and gives the reply's headers."""
    quotas: Mapping[str, int] = field(default_factory=dict)
    listings: Mapping[str, Callable[[Request], list[Record]]] = field(default_factory=dict)
    """By kind, the objects of the caller's project as the API shows them."""
    seed: Callable[[Cloud], None] = lambda cloud: None

    def resolve(self, method: str, path: str) -> tuple[Route, re.Match[str]]:
        method = "GET" if method == "HEAD" else method
        for route in self.routes:
            if route.method == method and (match := route.pattern.fullmatch(path)):
                return route, match
        if any(route.pattern.fullmatch(path) for route in self.routes):
            raise ApiError(405, f"The method {method} is not allowed for this resource.")
        raise ApiError(404, "The resource could not be found.")
