"""Serves /console, and passes every other request on to the API.

The pages are static. They call /console/api/PATH, which is the API's /v1/PROJECT/PATH with the
session's token, so the API's access rules are the console's too.
"""

import uuid
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from anyio import to_thread
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stoker.api.calls import Call
from stoker.api.errors import explain
from stoker.api.options import ApiOptions
from stoker.api.wire import read_body
from stoker.console import guards
from stoker.console.doorway import Doorway
from stoker.console.keystone import Keystone
from stoker.console.options import ConsoleOptions
from stoker.console.sessions import Session
from stoker.service.core import Service
from stoker.service.errors import Refusal

ROOT = "/console"
LONGEST_SIGN_IN = 16 * 1024


class Console:
    def __init__(
        self,
        api: ASGIApp,
        service: Service,
        keystone: Keystone,
        api_options: ApiOptions,
        options: ConsoleOptions,
    ) -> None:
        self._api, self._service, self._api_options = api, service, api_options
        self._hosts, self._doorway = options.hosts, Doorway(keystone, options)
        self._files = StaticFiles(directory=Path(__file__).with_name("static"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not f"{scope['path']}/".startswith(f"{ROOT}/"):
            await self._api(scope, receive, send)
            return
        call = Call(self._service, self._api_options, Request(scope, receive), b"")
        try:
            respond = await self._route(call, scope["path"].removeprefix(ROOT))
        except Exception as error:
            respond = explain(error, f"req-{uuid.uuid4()}")
        await respond(scope, receive, partial(_send_guarded, send))

    async def _route(self, call: Call, path: str) -> ASGIApp:
        guards.refuse_foreign_host(call, self._hosts)
        if not path:
            return RedirectResponse("console/")  # relative, as a proxy may have taken off a prefix
        if path != "/session" and not path.startswith("/api/"):
            return await self._file(call, path.lstrip("/") or "index.html")
        guards.refuse_other_sites(call)
        if path == "/session":
            return await self._session(call)
        if (session := await to_thread.run_sync(self._doorway.session, call)) is None:
            raise Refusal("Sign in first.", "HTTPUnauthorized")
        return partial(self._call_api, session, path.removeprefix("/api"))

    async def _file(self, call: Call, name: str) -> Response:
        try:
            response = await self._files.get_response(name, call.request.scope)
        except (HTTPException, ValueError):
            raise Refusal("The console has no such page.", "HTTPNotFound") from None
        response.headers["Cache-Control"] = "no-cache"  # so an upgrade never mixes old and new
        return response

    async def _session(self, call: Call) -> Response:
        doorway, method = self._doorway, call.request.method
        handlers = {"GET": doorway.show, "POST": doorway.sign_in, "DELETE": doorway.sign_out}
        if method not in handlers:
            raise Refusal(f"{method} is not allowed here.", "HTTPMethodNotAllowed")
        too_large = f"A sign-in may have at most {LONGEST_SIGN_IN} bytes."
        content = await read_body(call.request, LONGEST_SIGN_IN, too_large, "HTTPBadRequest")
        return await to_thread.run_sync(handlers[method], replace(call, content=content))

    async def _call_api(
        self, session: Session, below: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        path = f"/v1/{session.project_id}{below}"
        inner = {**scope, "path": path, "raw_path": quote(path, errors="replace").encode()}
        headers = MutableHeaders(scope=inner)
        headers["X-Auth-Token"] = session.token
        del headers["Cookie"]
        await self._api(inner, receive, send)


async def _send_guarded(send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        headers = MutableHeaders(scope=message)
        headers.update(guards.ANSWER_HEADERS)
        headers.setdefault("Cache-Control", "no-store")
    await send(message)
