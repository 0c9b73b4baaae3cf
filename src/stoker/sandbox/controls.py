"""What a test may see of the simulated cloud, and do to it, behind the APIs' back."""

import copy
import sys
import threading
from collections.abc import Sequence

from stoker.sandbox.aodh import evaluator
from stoker.sandbox.cloud import Cloud
from stoker.sandbox.faults import Call, Fault, assortment
from stoker.sandbox.gateway import Gateway
from stoker.sandbox.keystone.directory import caller_in
from stoker.sandbox.store import Record
from stoker.sandbox.web import Request, Service

Answers = list[int | None] | None  # the status that each webhook gave, if they were waited for


class Controls:
    def __init__(self, services: Sequence[Service]) -> None:
        self._cloud = Cloud()
        self._gateway = Gateway(self._cloud, services)
        self._listings = {kind: how for each in services for kind, how in each.listings.items()}
        for service in services:
            self._cloud.endpoints[service.type] = service.name, service.endpoint
            self._cloud.default_quotas.update(service.quotas)

    @property
    def calls(self) -> list[Call]:
        """The latest calls, oldest first."""
        return list(self._gateway.calls)

    def writes(self) -> list[Call]:
        """The calls that asked for a change, whether or not they got it."""
        return [call for call in self.calls if call.is_write]

    def clear_calls(self) -> None:
        self._gateway.calls.clear()

    def objects(self, kind: str, project: str = "demo") -> list[Record]:
        """What the project owns, as an administrator sees it at the newest microversion."""
        if kind not in self._listings:
            raise ValueError(f"No kind named {kind}; there are: {', '.join(self._listings)}")
        with self._cloud.transaction():
            caller = caller_in(self._cloud, project, "admin")
            request = Request(self._cloud, caller=caller, version=sys.maxsize)
            return copy.deepcopy(self._listings[kind](request))

    def project_id(self, project: str = "demo") -> str:
        with self._cloud.transaction():
            return caller_in(self._cloud, project).project_id

    def set_quota(self, project: str = "demo", **limits: int) -> None:
        """Takes the services' own names, such as `instances` and `port`. -1 is no limit."""
        with self._cloud.transaction():
            project_id = caller_in(self._cloud, project).project_id
            self._cloud.set_quota(project_id, {name: int(most) for name, most in limits.items()})

    @property
    def faults(self) -> list[Fault]:
        return list(self._gateway.faults)

    def inject(self, fault: Fault) -> Fault:
        self._gateway.faults.append(fault)
        return fault

    def misbehave(
        self,
        share: float = 0.2,
        seed: int = 0,
        *,
        lag: float = 0.05,
        retry_after: str = "0",
        page_size: int | None = 2,
    ) -> None:
        """Until `clear_faults`, strike a random share of all calls. Listings stay paged."""
        faults = assortment(share, seed, lag, retry_after)
        self.page_size = page_size
        self._gateway.faults.extend(faults)

    def clear_faults(self) -> None:
        """Also releases held replies, and cancels `fail_builds`."""
        self._gateway.clear_faults()
        self.fail_builds(0)

    def fail_builds(self, times: int = 1) -> None:
        self._cloud.knobs.failing_builds = _at_least(0, times, "times")

    def break_load_balancer(self, id: str) -> None:
        """Puts it in ERROR, where it takes no change but its own deletion."""
        with self._cloud.transaction():
            if id not in self._cloud["loadbalancers"]:
                raise ValueError(f"There is no load balancer {id}")
            self._cloud["loadbalancers"].update(id, {"provisioning_status": "ERROR"})

    def set_metric(self, name: str, value: float | None, *, wait: bool = True) -> Answers:
        """Evaluates, once, the alarms that watch it. None removes the value."""
        with self._cloud.transaction():
            due = evaluator.measure(self._cloud, name, value)
        return _notify(due, wait)

    def fire_alarm(self, id: str, state: str = "alarm", *, wait: bool = True) -> Answers:
        with self._cloud.transaction():
            due = evaluator.move(self._cloud, id, state, "Fired through the sandbox's controls")
        return _notify(due, wait)

    def expire_tokens(self) -> None:
        with self._cloud.transaction():
            for token in self._cloud["tokens"]:
                self._cloud["tokens"].delete(token["id"])

    def set_orchestration_url(self, url: str | None) -> None:
        """Tokens issued from now on name it in their catalog."""
        self._cloud.orchestration_url = url.rstrip("/") if url else None

    @property
    def build_seconds(self) -> float:
        return self._cloud.knobs.build_seconds

    @build_seconds.setter
    def build_seconds(self, seconds: float) -> None:
        if not seconds >= 0:
            raise ValueError("build_seconds must be 0 or more")
        self._cloud.knobs.build_seconds = seconds

    @property
    def page_size(self) -> int | None:
        return self._cloud.knobs.page_size

    @page_size.setter
    def page_size(self, size: int | None) -> None:
        self._cloud.knobs.page_size = None if size is None else _at_least(1, size, "page_size")

    @property
    def hosts(self) -> int:
        """How many compute hosts there are, which bounds an anti-affinity group."""
        return self._cloud.knobs.hosts

    @hosts.setter
    def hosts(self, count: int) -> None:
        self._cloud.knobs.hosts = _at_least(1, count, "hosts")


def _notify(due: list[evaluator.Notification], wait: bool) -> Answers:
    if wait:
        return evaluator.send_all(due)
    threading.Thread(target=evaluator.send_all, args=[due], daemon=True).start()
    return None


def _at_least(least: int, value: int, name: str) -> int:
    if not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be an integer, {least} or more")
    return value
