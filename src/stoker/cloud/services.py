"""What differs from one OpenStack service to the next."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Service:
    title: str
    version: str | None  # the major version to discover; none if the catalog's URL is final
    microversion: str | None = None  # the newest that Stoker knows; a cloud may offer less
    json_errors: bool = True  # if not, a 404 of any shape is taken as the service's own


SERVICES = {
    "identity": Service("Keystone", "3"),
    "compute": Service("Nova", "2", "2.90"),
    "network": Service("Neutron", "2"),
    "image": Service("Glance", "2", json_errors=False),
    "block-storage": Service("Cinder", "3", "3.63"),
    "load-balancer": Service("Octavia", "2"),
    "alarming": Service("Aodh", "2"),
    "object-store": Service("Swift", None, json_errors=False),
    "dns": Service("Designate", "2"),
    "key-manager": Service("Barbican", "1"),
    "orchestration": Service("Heat", None),
}


def service_called(catalog_type: str) -> Service:
    """One that only a plugin knows is reached at the catalog's URL, as it stands."""
    return SERVICES.get(catalog_type) or Service(catalog_type, None)
