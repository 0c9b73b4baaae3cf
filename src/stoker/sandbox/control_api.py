"""The controls over HTTP, under /sandbox/, for a sandbox in another process."""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

from stoker.sandbox.controls import Controls
from stoker.sandbox.faults import Fault
from stoker.sandbox.gateway import CONTROL
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes, Service

KNOBS = ("build_seconds", "page_size", "hosts")


def control_service(controls: Controls) -> Service:
    routes = Routes()

    def expose(method: str, path: str, action: Callable[..., Any]) -> None:
        """The action takes the path's parts, then the body's and the query's keywords."""

        @routes.on(method, path, anonymous=True)
        def handle(request: Request, *parts: str) -> Reply:
            query = {name: request.param(name) for name in request.query}
            try:
                result = action(*parts, **(request.body or {}), **query)
            except (TypeError, ValueError, AttributeError, re.error) as error:
                raise ApiError(400, str(error)) from error
            return Reply(result, 204 if result is None else 200)

    def describe(fault: Fault) -> Record:
        given = {each.name: getattr(fault, each.name) for each in dataclasses.fields(fault)}
        events = {"reached": fault.reached.is_set(), "released": fault.released.is_set()}
        return {"id": id(fault), **given, **events}

    def fault_numbered(number: str) -> Fault:
        for fault in controls.faults:
            if str(id(fault)) == number:
                return fault
        raise ApiError(404, f"There is no fault {number}.")

    def turn_knobs(**values: Any) -> Record:
        if unknown := values.keys() - KNOBS:
            raise ValueError(f"No knob named {min(unknown)}; there are: {', '.join(KNOBS)}")
        for name, value in values.items():
            setattr(controls, name, value)
        return {name: getattr(controls, name) for name in KNOBS}

    expose("GET", "/calls", lambda: [dataclasses.asdict(call) for call in controls.calls])
    expose("GET", "/writes", lambda: [dataclasses.asdict(call) for call in controls.writes()])
    expose("DELETE", "/calls", controls.clear_calls)
    expose("GET", "/objects/{key}", controls.objects)
    expose("POST", "/faults", lambda **given: describe(controls.inject(Fault(**given))))
    expose("GET", "/faults", lambda: [describe(fault) for fault in controls.faults])
    expose("GET", "/faults/{key}", lambda number: describe(fault_numbered(number)))
    expose("POST", "/faults/{key}/release", lambda number: fault_numbered(number).release())
    expose("DELETE", "/faults", controls.clear_faults)
    expose("POST", "/misbehave", controls.misbehave)
    expose("GET", "/knobs", lambda: turn_knobs())
    expose("PUT", "/knobs", turn_knobs)
    expose("PUT", "/quotas/{key}", controls.set_quota)
    expose("PUT", "/orchestration-url", controls.set_orchestration_url)
    expose("POST", "/fail-builds", controls.fail_builds)
    expose("POST", "/load-balancers/{key}/break", controls.break_load_balancer)
    # These run on the sandbox's own thread, which a webhook's receiver may need for a token.
    expose(
        "PUT", "/metrics/{key}", lambda name, value: controls.set_metric(name, value, wait=False)
    )
    expose(
        "POST",
        "/alarms/{key}/fire",
        lambda id, state="alarm": controls.fire_alarm(id, state, wait=False),
    )
    expose("POST", "/expire-tokens", controls.expire_tokens)
    return Service(CONTROL, CONTROL, routes)
