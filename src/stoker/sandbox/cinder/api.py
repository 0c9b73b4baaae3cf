"""Cinder's discovery document, and the service as a whole."""

from stoker.sandbox.cinder import copies, protocol, qos, quotas, volume_types, volumes
from stoker.sandbox.nova.protocol import error_body
from stoker.sandbox.web import Reply, Request, Routes, Service

routes = Routes()


@routes.on("GET", "", anonymous=True)
@routes.on("GET", "/v3", anonymous=True)
def versions(request: Request) -> Reply:
    version = {
        "id": "v3.0",
        "status": "CURRENT",
        "version": f"3.{protocol.NEWEST}",
        "min_version": "3.0",
        "links": [{"rel": "self", "href": f"{request.cloud.url}/block-storage/v3/"}],
    }
    return Reply({"versions": [version]}, 200 if request.path.endswith("/v3") else 300)


@routes.on("GET", "/v3/messages")
def messages(request: Request) -> Reply:
    """They tell of failures in the background, and the sandbox's volumes have none."""
    return Reply({"messages": []})


@routes.on("GET", "/v3/os-availability-zone")
def availability_zones(request: Request) -> Reply:
    zone = {"zoneName": protocol.ZONE, "zoneState": {"available": True}}
    return Reply({"availabilityZoneInfo": [zone]})


CINDER = Service(
    "block-storage",
    "cinder",
    [*volumes.routes, *copies.routes, *volume_types.routes, *qos.routes, *quotas.routes, *routes],
    endpoint="/v3",
    error_body=error_body,
    negotiate=protocol.negotiate,
    quotas=quotas.QUOTAS,
    listings={
        "volumes": lambda asker: [
            volumes.view(asker, it) for it in protocol.owned(asker, "volumes")
        ],
        "snapshots": lambda asker: list(map(copies.view, protocol.owned(asker, "snapshots"))),
        "backups": lambda asker: list(map(copies.view, protocol.owned(asker, "backups"))),
    },
    seed=volume_types.seed,
)
