"""Calls to a router, which several types make."""

from contextlib import suppress

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent
from stoker.model.context import Cloud, Context
from stoker.model.records import Json
from stoker.resources.neutron.base import neutron

GATEWAY = "external_gateway_info"
ROUTER_OWNERS = ("network:router_interface", "network:ha_router_replicated_interface")


def router_url(router: str) -> str:
    return f"/routers/{segment(router)}"


def read_router(cloud: Cloud, router: str) -> Json:
    """Empty if there is no such router."""
    reply = cloud.api("network").read(router_url(router))
    return dict(reply["router"]) if reply else {}


def set_gateway(context: Context, router: str, gateway: Json) -> None:
    neutron(context).put(router_url(router), {"router": {GATEWAY: gateway}})


def add_interface(context: Context, router: str, end: Json) -> None:
    """`end` gives a subnet_id or a port_id."""
    neutron(context).put(f"{router_url(router)}/add_router_interface", end)


def remove_interface(context: Context, router: str, end: Json) -> None:
    with suppress(Absent):
        neutron(context).put(f"{router_url(router)}/remove_router_interface", end)
