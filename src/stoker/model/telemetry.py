"""What any layer reports about its work, for the log and for Prometheus.

No label takes a value that a user chose, so the number of series stays small.
"""

import logging

from prometheus_client import Counter, Histogram

from stoker.model.records import SignalKind, Stack
from stoker.model.steps import Receipt

_NAMED_OUTCOMES = ("repeated", "stale")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

_requests = Counter("stoker_requests", "Requests answered.", ["method", "route", "status"])
_request_seconds = Histogram(
    "stoker_request_seconds", "Time to answer.", ["method", "route"], buckets=_SECONDS
)
_operations = Counter("stoker_operations", "Operations that ended.", ["action", "status", "level"])
_signals = Counter("stoker_signals", "Signals dealt with.", ["kind", "outcome"])

log = logging.getLogger("stoker.operations")


def request_answered(method: str, route: str, status: int, seconds: float) -> None:
    method = method if method in _METHODS else "other"
    _requests.labels(method, route, status).inc()
    _request_seconds.labels(method, route).observe(seconds)


def operation_started(stack: Stack) -> None:
    """Also when it is resumed."""
    _tell(stack, "started")


def operation_ended(stack: Stack) -> None:
    """`stack` has its final status."""
    _operations.labels(stack.action, stack.status, "nested" if stack.parent_id else "root").inc()
    _tell(stack, "ended")


def signal_handled(kind: SignalKind, receipt: Receipt, *, failed: bool = False) -> None:
    word = receipt.outcome.partition(":")[0].lower()
    outcome = "applied" if receipt.effects else word if word in _NAMED_OUTCOMES else "ignored"
    _signals.labels(kind.name.lower(), "failed" if failed else outcome).inc()


def _tell(stack: Stack, what: str) -> None:
    """Without the reason, which may quote what a guest printed."""
    fields = {
        "stack_id": stack.id,
        "root_id": stack.root_id,
        "stack_name": stack.name,
        "project_id": stack.project_id,
        "operation_id": stack.operation.id,
        "state": stack.state,
    }
    level = logging.DEBUG if stack.parent_id else logging.INFO
    log.log(level, "%s %s", stack.action, what, extra=fields)
