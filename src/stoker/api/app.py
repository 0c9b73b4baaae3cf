"""The web application: from a request, through the token and the policy, to its route."""

import re
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette import routing
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response

from stoker.api.calls import Call, UserCall
from stoker.api.errors import error_answer, explain
from stoker.api.observing import PROBES, REQUEST_ID, ROUTE, Observed
from stoker.api.options import ApiOptions
from stoker.api.policy import Policy
from stoker.api.routing import Route
from stoker.api.table import ROUTES
from stoker.api.wire import answer, bad_request, read_body
from stoker.hot.limits import EXCEEDED, wording
from stoker.model import tracing
from stoker.model.caller import Caller
from stoker.model.credentials import is_guest_token
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.service.guests import Denied

__all__ = ["REQUEST_ID", "ApiOptions", "create_app"]

THREADS = 96  # most wait for Keystone, the cloud or a signal's outcome
PROBE_THREADS = 4  # their own, so that a busy node is not taken for a dead one
LONGEST_REQUEST_ID = 255  # a sender's is stored, and indexed
_SIGNAL_ROUTE = re.compile(r"/(signal|waitcondition)(/|$)")


def create_app(service: Service, options: ApiOptions = ApiOptions()) -> Starlette:  # noqa: B008
    """Raises ValueError if the policy file cannot be used."""
    gate = _Gate(service, options)
    routes = [
        routing.Route(route.path, gate.endpoint(route), methods=[route.method])
        for route in sorted(ROUTES, key=lambda route: route.precedence)
    ]
    app = Starlette(
        routes=routes,
        middleware=[Middleware(Observed)],
        exception_handlers={404: _no_route, 405: _no_route},
    )
    app.router.redirect_slashes = False
    return app


class _Gate:
    def __init__(self, service: Service, options: ApiOptions) -> None:
        self._service, self._options = service, options
        shared = service.tenancy.sole_project is not None
        self._policy = Policy(options.policy_file, shared_credentials=shared)
        self._threads = CapacityLimiter(THREADS)
        self._probe_threads = CapacityLimiter(PROBE_THREADS)

    def endpoint(self, route: Route) -> Callable[[Request], Awaitable[Response]]:
        threads = self._probe_threads if route.path in PROBES else self._threads
        largest = self._largest_body(route)

        async def respond(request: Request) -> Response:
            request.scope[ROUTE] = route.path
            tracing.stack_id.set(request.path_params.get("stack_id", "")[:LONGEST_REQUEST_ID])
            try:
                _refuse_unstorable(request, route)
                content = await read_body(request, *largest, EXCEEDED)
                call = Call(self._service, self._options, request, content)
                return await _run_in(threads, partial(self._run, route, call))
            except Exception as error:
                return explain(error, tracing.request_id.get() or "")

        return respond

    def _largest_body(self, route: Route) -> tuple[int, str]:
        """In bytes, with the words that refuse a larger one."""
        most, for_signal = (
            self._options.max_request_bytes,
            self._service.runtime.limits.signal_bytes,
        )
        if for_signal < most and _SIGNAL_ROUTE.search(route.path):
            return for_signal, wording("a signal's size in bytes", for_signal, "signal_bytes")
        cause = f"the body is larger than {most} bytes (max_request_bytes)"
        return most, f"Request limit exceeded: {cause}."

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


async def _run_in(threads: CapacityLimiter, work: Callable[[], Response]) -> Response:
    """The stack that the handler comes to name is carried back, for the request's log line."""
    context = copy_context()
    try:
        return await to_thread.run_sync(context.run, work, limiter=threads)
    finally:
        tracing.stack_id.set(context.get(tracing.stack_id))


def _refuse_unstorable(request: Request, route: Route) -> None:
    """PostgreSQL can neither store nor search for a NUL."""
    if "\0" in request.scope["path"]:
        raise Refusal("The resource could not be found.", "HTTPNotFound")
    if route.rule and b"%00" in request.scope["query_string"]:  # a signed one fails its proof
        raise bad_request("The query may not contain a NUL.")
    if len(request.headers.get(REQUEST_ID, "")) > LONGEST_REQUEST_ID:
        raise bad_request(f"{REQUEST_ID} may have at most {LONGEST_REQUEST_ID} characters.")


async def _no_route(request: Request, error: Exception) -> Response:
    methods = {
        method
        for route in request.app.routes
        if isinstance(route, routing.Route) and route.matches(request.scope)[0].value
        for method in route.methods or ()
    }
    if not methods or request.method in methods:
        return error_answer("HTTPNotFound", "The resource could not be found.")
    headers = {"Allow": ",".join(sorted(methods))}
    if request.method == "OPTIONS":
        return Response(status_code=204, headers=headers)
    return error_answer("HTTPMethodNotAllowed", f"{request.method} is not allowed here.", headers)
