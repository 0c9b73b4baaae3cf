"""One request, as a route's handler sees it."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from stoker.api.options import ApiOptions
from stoker.api.policy import Policy
from stoker.api.query import Query
from stoker.api.wire import bad_request, decode
from stoker.model.caller import Caller
from stoker.model.records import Json, Stack
from stoker.service.core import Service
from stoker.service.errors import Refusal, not_found

Body = TypeVar("Body", bound=BaseModel)

_HOST = re.compile(r"[\w.:\[\]-]{1,260}", re.ASCII)


@lru_cache(4096)
def _escaped(segment: str) -> str:
    return quote(segment, safe="", errors="replace")


@dataclass
class Call:
    """Nobody has been authenticated."""

    service: Service
    options: ApiOptions
    request: Request
    content: bytes

    @property
    def path(self) -> dict[str, str]:
        return self.request.path_params

    @property
    def query(self) -> Query:
        return Query(self.request.query_params)

    @property
    def token(self) -> str:
        return self.request.headers.get("x-auth-token", "")

    @property
    def senders_request_id(self) -> str | None:
        return self.request.headers.get("x-openstack-request-id")

    @cached_property
    def json(self) -> Json:
        """The body, which must be an object. An empty body is an empty object."""
        if not isinstance(value := decode(self.content or b"{}"), dict):
            raise bad_request("The body must be a JSON object.")
        return value

    @property
    def signal_body(self) -> Any:
        return decode(self.content, any_text=True) if self.content.strip() else None

    def body(self, model: type[Body]) -> Body:
        try:
            return model.model_validate(self.json)
        except ValidationError as error:
            # Only where and what: the value itself may be a secret.
            faults = {str(fault["loc"][0]): fault["msg"] for fault in reversed(error.errors())}
            listed = "; ".join(f"{field}: {fault}" for field, fault in faults.items())
            raise bad_request(f"The request is not valid. {listed}") from None

    @cached_property
    def base_url(self) -> str:
        """The address by which the client reached Stoker."""
        scope, headers = self.request.scope, self.request.headers
        scheme, host, prefix = scope["scheme"], headers.get("host", ""), ""
        if self._is_from_proxy():
            # A client can send these too, but the nearest proxy's value comes last.
            proto, forwarded_host, prefix = (
                ",".join(headers.getlist(f"x-forwarded-{name}")).rpartition(",")[2].strip()
                for name in ("proto", "host", "prefix")
            )
            scheme, host = proto if proto in ("http", "https") else scheme, forwarded_host or host
        if not _HOST.fullmatch(host):
            return self.service.runtime.public_url
        return f"{scheme}://{host}/{quote(prefix.strip('/'))}".rstrip("/")

    def stack_url(self, project_id: str, name: str, stack_id: str, *below: str) -> str:
        segments = ("v1", project_id, "stacks", name, stack_id, *below)
        return "/".join((self.base_url, *map(_escaped, segments)))

    def url_of(self, stack: Stack, *below: str) -> str:
        return self.stack_url(stack.project_id, stack.name, stack.id, *below)

    def _is_from_proxy(self) -> bool:
        trusted, client = self.options.trusted_proxies, self.request.client
        if "*" in trusted or not (trusted and client):
            return "*" in trusted
        return any(ip_address(client.host) in ip_network(network) for network in trusted)


@dataclass
class UserCall(Call):
    """The caller has a good token for the project in the path."""

    caller: Caller
    policy: Policy

    def require(self, rule: str) -> None:
        if not self.policy.allows(self.caller, rule):
            raise Refusal(f"You are not authorized to use {rule}.", "Forbidden")

    @property
    def may_see_secrets(self) -> bool:
        """An export holds them all, so its rule decides."""
        return self.policy.allows(self.caller, "stacks:export")

    def stack(self, *, or_deleted: bool = False) -> Stack:
        """The one that the path names."""
        name = self.path["stack_name"]
        stack = self.service.stack(self.caller, self.path["stack_id"])
        if stack.name != name or (stack.deleted_at is not None and not or_deleted):
            raise not_found("Stack", name)
        return stack
