"""The web application: from a request, through the token and the policy, to its route."""

import uuid
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette import routing
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from stoker.api.calls import Call, UserCall
from stoker.api.errors import error_answer, explain
from stoker.api.options import ApiOptions
from stoker.api.policy import Policy
from stoker.api.routing import Route
from stoker.api.table import ROUTES
from stoker.api.wire import answer, bad_request
from stoker.model.caller import Caller
from stoker.model.credentials import is_guest_token
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.service.guests import Denied

__all__ = ["ApiOptions", "create_app"]

REQUEST_ID = "X-Openstack-Request-Id"
THREADS = 96  # most wait for Keystone, the cloud or a signal's outcome


def create_app(service: Service, options: ApiOptions = ApiOptions()) -> Starlette:  # noqa: B008
    """Raises ValueError if the policy file cannot be used."""
    gate = _Gate(service, options)
    routes = [
        routing.Route(route.path, gate.endpoint(route), methods=[route.method])
        for route in sorted(ROUTES, key=lambda route: route.precedence)
    ]
    app = Starlette(routes=routes, exception_handlers={404: _no_route, 405: _no_route})
    app.router.redirect_slashes = False
    return app


class _Gate:
    def __init__(self, service: Service, options: ApiOptions) -> None:
        self._service, self._options = service, options
        shared = service.tenancy.sole_project is not None
        self._policy = Policy(options.policy_file, shared_credentials=shared)
        self._threads = CapacityLimiter(THREADS)

    def endpoint(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            request_id = _new_request_id()
            try:
                call = Call(self._service, self._options, request, await self._content(request))
                response = await to_thread.run_sync(self._run, route, call, limiter=self._threads)
            except Exception as error:
                response = explain(error, request_id)
            response.headers[REQUEST_ID] = request_id
            return response

        return respond

    async def _content(self, request: Request) -> bytes:
        content, limit = bytearray(), self._options.max_request_bytes
        try:
            async for chunk in request.stream():
                content += chunk
                if len(content) > limit:
                    message = f"Request limit exceeded: the body is larger than {limit} bytes."
                    raise Refusal(message, "RequestLimitExceeded")
        except ClientDisconnect:
            raise bad_request("The body was cut short.") from None
        return bytes(content)

    def _run(self, route: Route, call: Call) -> Response:
        result = self._result(route, call)
        return result if isinstance(result, Response) else answer(result)

    def _result(self, route: Route, call: Call) -> Any:
        if route.rule is None:
            return route.handler(call)
        if is_guest_token(call.token):
            if route.for_guests is None:
                raise Denied
            return route.for_guests(call)
        tenancy = self._service.tenancy
        if (caller := tenancy.identify(call.token)) is None:
            challenge = {"WWW-Authenticate": f'Keystone uri="{tenancy.auth_url}"'}
            message = "The request you have made requires authentication."
            return error_answer("HTTPUnauthorized", message, challenge)
        caller = self._admit(caller, call.path["project_id"])
        user_call = UserCall(
            call.service, call.options, call.request, call.content, caller, self._policy
        )
        user_call.require(route.rule(user_call) if callable(route.rule) else route.rule)
        return route.handler(user_call)

    def _admit(self, caller: Caller, project_id: str) -> Caller:
        sole = self._service.tenancy.sole_project
        if not caller.project_id:
            raise Refusal("The token must be scoped to a project.", "Forbidden")
        if sole not in (None, caller.project_id):
            raise Refusal("This Stoker serves one project, and it is not yours.", "Forbidden")
        if sole is None and caller.in_admin_project:
            reaches = self._policy.allows(caller, "context_is_admin")
            caller = replace(caller, reaches_all_projects=reaches)
        if project_id != caller.project_id and not caller.reaches_all_projects:
            raise Refusal("The token is not for the project in the address.", "Forbidden")
        return replace(caller, type_policy=partial(self._policy.allows_type, caller))


async def _no_route(request: Request, error: Exception) -> Response:
    headers = {REQUEST_ID: _new_request_id()}
    methods = {
        method
        for route in request.app.routes
        if isinstance(route, routing.Route) and route.matches(request.scope)[0].value
        for method in route.methods or ()
    }
    if not methods or request.method in methods:
        return error_answer("HTTPNotFound", "The resource could not be found.", headers)
    headers["Allow"] = ",".join(sorted(methods))
    if request.method == "OPTIONS":
        return Response(status_code=204, headers=headers)
    return error_answer("HTTPMethodNotAllowed", f"{request.method} is not allowed here.", headers)


def _new_request_id() -> str:
    return f"req-{uuid.uuid4()}"
