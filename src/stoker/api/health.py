"""Whether the process is alive and ready, and its metrics."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version

from prometheus_client import REGISTRY, CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.responses import Response

from stoker.api.calls import Call
from stoker.api.routing import Routes
from stoker.api.wire import answer
from stoker.cloud.tally import tallies
from stoker.service.core import Service

routes = Routes()


@routes.open("GET", "/healthz")
def alive(call: Call) -> Response:
    """Asks nothing of the database or the cloud: a restart would cure neither."""
    return answer({"status": "alive"})


@routes.open("GET", "/readyz")
def ready(call: Call) -> Response:
    if (why := call.service.readiness()) is not None:
        return answer({"status": "not ready", "reason": why}, 503)
    return answer({"status": "ready"})


@routes.open("GET", "/metrics")
def metrics(call: Call) -> Response:
    registry = CollectorRegistry()
    registry.register(_Everything(call.service))
    encode, content_type = choose_encoder(call.request.headers.get("accept", ""))
    return Response(encode(registry), headers={"Content-Type": content_type})


@dataclass(frozen=True, eq=False)
class _Everything(Collector):
    service: Service

    def collect(self) -> Iterator[Metric]:
        yield from REGISTRY.collect()
        yield from _cloud_calls()
        build = GaugeMetricFamily("stoker_build_info", "The version.", labels=["version"])
        build.add_metric([version("stoker")], 1)
        yield build
        is_ready = self.service.readiness() is None
        yield GaugeMetricFamily("stoker_ready", "1 while /readyz answers 200.", is_ready)
        # The rest must still be scraped while the database is away.
        for name, value in self.service.load().items() if is_ready else ():
            yield GaugeMetricFamily(f"stoker_{name}", f"{name.replace('_', ' ')}, now.", value)


def _cloud_calls() -> tuple[Metric, Metric]:
    labels = ["service", "status"]
    calls = CounterMetricFamily("stoker_cloud_calls", "Calls to the cloud.", labels=labels)
    seconds = CounterMetricFamily("stoker_cloud_call_seconds", "Their time.", labels=labels)
    for (service, status), tally in tallies().items():
        calls.add_metric([service, str(status)], tally.calls)
        seconds.add_metric([service, str(status)], tally.seconds)
    return calls, seconds
