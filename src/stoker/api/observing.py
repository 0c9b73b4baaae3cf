"""Gives each request an id, one line in the log, and its place in the metrics."""

import logging
import time
import uuid
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stoker.model import telemetry, tracing

REQUEST_ID = "X-Openstack-Request-Id"
ROUTE = "stoker.route"  # in the scope: the template of the path that matched
PROBES = ("/healthz", "/readyz", "/metrics")  # logged only at DEBUG, unless they fail
LONGEST_PATH = 1000  # in the log

log = logging.getLogger("stoker.requests")


class Observed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope[ROUTE] = "other"
        request_id, started, status = f"req-{uuid.uuid4()}", time.monotonic(), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)[REQUEST_ID] = request_id
            await send(message)

        # A connection's next request may inherit this one's context.
        tracing.request_id.set(request_id)
        tracing.stack_id.set(None)
        try:
            await self._app(scope, receive, send_with_id)
        finally:
            self._record(scope, status, time.monotonic() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method, route = scope["method"], scope[ROUTE]
        telemetry.request_answered(method, route, status, seconds)
        # Never the query: it holds signatures. A client may have escaped its "?".
        path = quote(scope["path"].partition("?")[0][:LONGEST_PATH], "/:", errors="replace")
        client = scope.get("client") or (None,)
        fields = {"route": route, "status": status, "seconds": round(seconds, 4)}
        level = logging.DEBUG if route in PROBES and status < 400 else logging.INFO
        log.log(level, "%s %s", method, path, extra=fields | {"client": client[0]})
