"""Nova's discovery documents, and the service as a whole."""

from stoker.sandbox.cloud import Cloud
from stoker.sandbox.nova import (
    actions,
    flavors,
    interfaces,
    keypairs,
    protocol,
    quotas,
    server_details,
    server_groups,
    server_listing,
    servers,
    volume_attachments,
)
from stoker.sandbox.store import Record
from stoker.sandbox.web import Reply, Request, Routes, Service

routes = Routes()


def _version(request: Request) -> Record:
    return {
        "id": "v2.1",
        "status": "CURRENT",
        "version": f"2.{protocol.NEWEST}",
        "min_version": "2.1",
        "updated": "2013-07-23T11:33:21Z",
        "links": [{"rel": "self", "href": f"{request.cloud.url}/compute/v2.1/"}],
    }


@routes.on("GET", "", anonymous=True)
def versions(request: Request) -> Reply:
    return Reply({"versions": [_version(request)]})


@routes.on("GET", "/v2.1", anonymous=True)
def version(request: Request) -> Reply:
    return Reply({"version": _version(request)})


@routes.on("GET", "/v2.1/os-availability-zone")
@routes.on("GET", "/v2.1/os-availability-zone/detail")
def availability_zones(request: Request) -> Reply:
    if request.path.endswith("/detail"):
        protocol.require_admin(request, "os-availability-zone:detail")
    zone = {"zoneName": servers.ZONE, "zoneState": {"available": True}, "hosts": None}
    return Reply({"availabilityZoneInfo": [zone]})


def _seed(cloud: Cloud) -> None:
    flavors.seed(cloud)
    keypairs.seed(cloud)


NOVA = Service(
    "compute",
    "nova",
    [
        *server_listing.routes,  # first, or "detail" would be taken for a server's id
        *servers.routes,
        *actions.routes,
        *interfaces.routes,
        *volume_attachments.routes,
        *server_details.routes,
        *flavors.routes,
        *keypairs.routes,
        *server_groups.routes,
        *quotas.routes,
        *routes,
    ],
    endpoint="/v2.1",
    error_body=protocol.error_body,
    negotiate=protocol.negotiate,
    quotas=quotas.QUOTAS,
    listings={
        "servers": server_listing.owned,
        "keypairs": keypairs.owned,
        "server_groups": server_groups.owned,
    },
    seed=_seed,
)
