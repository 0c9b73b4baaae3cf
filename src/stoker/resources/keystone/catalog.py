"""The service catalog."""

from stoker.model.schema import String
from stoker.resources.keystone.base import DESCRIPTION, ENABLED, NAME, KeystoneType


class Region(KeystoneType):
    """A part of a cloud that has endpoints of its own."""

    name = "OS::Keystone::Region"
    key = "region"
    unique_by = "id"
    properties = {
        "id": String("Its id, which is also its name. By default Keystone picks one."),
        "parent_region": String(
            "The region that it is in.",
            update=True,
            custom="keystone.region",
            field="parent_region_id",
        ),
        "description": DESCRIPTION,
        "enabled": ENABLED,
    }


class Service(KeystoneType):
    """An entry in the catalog."""

    name = "OS::Keystone::Service"
    key = "service"
    unique_by = None
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "type": String("What clients look for, such as compute.", required=True, update=True),
        "enabled": ENABLED,
    }


class Endpoint(KeystoneType):
    """An address of a service in the catalog."""

    name = "OS::Keystone::Endpoint"
    key = "endpoint"
    unique_by = None
    properties = {
        "name": NAME,
        "region": String("Its region.", update=True, custom="keystone.region", field="region_id"),
        "service": String(
            "Its service.",
            required=True,
            update=True,
            custom="keystone.service",
            field="service_id",
        ),
        "interface": String(
            "Whom it is for.", required=True, update=True, choices=("public", "internal", "admin")
        ),
        "url": String("The address.", required=True, update=True),
        "enabled": ENABLED,
    }
