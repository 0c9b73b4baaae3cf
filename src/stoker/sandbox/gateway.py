"""The ASGI application: authenticates, applies faults, calls a service and logs the call."""

import asyncio
import json
import logging
from collections import deque
from collections.abc import Callable, Iterable
from urllib.parse import parse_qs

from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from stoker.sandbox.cloud import Cloud, new_id
from stoker.sandbox.faults import Call, Fault
from stoker.sandbox.keystone.tokens import authenticate
from stoker.sandbox.web import ApiError, Reply, Request, Service, plain_error

CONTROL = "sandbox"
CALLS_KEPT = 100_000

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, cloud: Cloud, services: Iterable[Service]) -> None:
        self.cloud = cloud
        self.services = {service.type: service for service in services}
        self.faults: list[Fault] = []
        self.calls: deque[Call] = deque(maxlen=CALLS_KEPT)
        self.disconnect: Callable[[Scope], None] = lambda scope: None

    def clear_faults(self) -> None:
        cleared, self.faults = self.faults, []
        for fault in cleared:
            fault.release()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            request = await self._read(HttpRequest(scope, receive))
        except ClientDisconnect:
            return
        service = self.services.get(request.path.split("/")[1] if request.path else "")
        reply: Reply | None
        if service is None:
            reply = Reply(plain_error(ApiError(404, "The resource could not be found.")), 404)
        elif service.type == CONTROL:
            reply = _answer(service, request)
        else:
            reply = await self._serve(service, request, scope["query_string"].decode("latin-1"))
        if reply is None:
            self.disconnect(scope)
            await receive()  # returns once the server has noticed
            return
        headers = {"x-openstack-request-id": f"req-{new_id()}", **reply.headers}
        raw = reply.body is None or isinstance(reply.body, bytes)
        response = (Response if raw else JSONResponse)(reply.body, reply.status, headers)
        await response(scope, receive, send)

    async def _read(self, http: HttpRequest) -> Request:
        raw = await http.body()
        try:
            body = json.loads(raw) if raw else None
        except ValueError:
            body = raw
        query = parse_qs(http.scope["query_string"].decode("latin-1"), keep_blank_values=True)
        path = http.scope["path"].rstrip("/")
        return Request(self.cloud, http.method, path, query, http.headers, body)

    async def _serve(self, service: Service, request: Request, query: str) -> Reply | None:
        """None drops the connection."""
        method, path = request.method, request.path
        fault = next((each for each in list(self.faults) if each.strikes(method, path)), None)
        kind = fault.kind if fault else None
        if fault and kind == "lag":
            fault.reached.set()
            await _until_released(fault, fault.seconds)
        if fault and kind == "error":
            # Not in the service's shape, just as an answer from a proxy in front of it is not.
            reply = Reply(plain_error(ApiError(fault.status, "Injected fault.")), fault.status)
            if fault.retry_after is not None:
                reply.headers["Retry-After"] = str(fault.retry_after)
        else:
            if kind == "expired_token":
                self._expire(request.headers.get("x-auth-token"))
            reply = _answer(service, request)
        secret_or_bulky = service.type == "identity" or isinstance(request.body, bytes)
        body = None if secret_or_bulky else request.body
        self.calls.append(
            Call(service.type, method, path, reply.status, body, tuple(reply.ids), query, kind)
        )
        if fault:
            fault.reached.set()
            if kind == "hold":
                await _until_released(fault, float("inf"))
            if kind == "lost_reply":
                timeout = Reply(plain_error(ApiError(504, "Injected fault: reply lost.")), 504)
                return None if fault.drop else timeout
        return reply

    def _expire(self, token: str | None) -> None:
        with self.cloud.transaction():
            if token and token in self.cloud["tokens"]:
                self.cloud["tokens"].delete(token)


async def _until_released(fault: Fault, seconds: float) -> None:
    clock = asyncio.get_running_loop().time
    deadline = clock() + seconds
    while not fault.released.is_set() and clock() < deadline:
        await asyncio.sleep(min(0.005, deadline - clock()))


def _answer(service: Service, request: Request) -> Reply:
    headers: dict[str, str] = {}
    addressed: list[str] = []
    try:
        route, match = service.resolve(request.method, request.path[len(service.type) + 1 :])
        addressed = list(match.groupdict().values())
        if service.type == CONTROL:  # its handlers open their own transactions
            return route.handler(request, *match.groups())
        with request.cloud.transaction():
            if not route.anonymous:
                request.caller = authenticate(request)
                headers.update(service.negotiate(request))
                if service.type != "identity":
                    _require_role(request)
            reply = route.handler(request, *match.groups())
    except ApiError as error:
        is_about_token = error.status == 401 and not request.caller.user_id
        shape = plain_error if is_about_token else service.error_body
        reply = Reply(shape(error), error.status)
    except Exception as error:
        log.exception("%s %s failed", request.method, request.path)
        reply = Reply(service.error_body(ApiError(500, f"Unexpected error: {error!r}")), 500)
    reply.headers.update(headers)
    reply.ids = list(dict.fromkeys([*addressed, *reply.ids]))
    return reply


def _require_role(request: Request) -> None:
    role = "reader" if request.method in ("GET", "HEAD") else "member"
    if role not in request.caller.roles:
        raise ApiError(403, f"Policy requires the {role} role.", "PolicyNotAuthorized")
