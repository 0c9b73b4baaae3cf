"""Watching servers boot at little cost to the cloud.

To show a server in detail, Nova itself asks Neutron. So only the short listing is polled, and a
server's details are read once, when its build has ended.
"""

from collections.abc import Sequence

from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.resources.nova import server_view as view
from stoker.resources.nova.server_disks import given_volumes
from stoker.resources.nova.server_networks import OWN_PORT
from stoker.resources.nova.server_ports import wanted_ports


def as_begun(context: Context, name: str) -> Json:
    """Stands for the observation of a server that Nova has just accepted."""
    siblings = filter(None, map(context.home.context_of, context.resource.requires))
    near = (*context.parts.values(), *(sibling.object for sibling in siblings))
    ports = {item.physical_id: item.seen for item in near if item.type == OWN_PORT and item.seen}
    wanted = wanted_ports(context.properties, context.parts)
    seen: Json = {"name": name, "status": "BUILD"}
    if wanted and wanted.keys() <= ports.keys():
        seen[view.FORESEEN_PORTS] = [view.brief_port(ports[port]) for port in wanted]
    return seen


def still_building(cloud: Cloud, recorded: Sequence[Object]) -> dict[str, Json]:
    """By id, the last observation of each server whose build has not ended since."""
    watched = {str(item.physical_id): item for item in recorded if is_watched(item)}
    if not watched:
        return {}
    params = view.name_filter(view.shared_prefix(watched.values())) | {"status": "BUILD"}
    listed = cloud.api("compute").list("/servers", "servers", params=params)
    return {item["id"]: watched[item["id"]].seen for item in listed if item["id"] in watched}


def just_built(cloud: Cloud, recorded: Sequence[Object]) -> dict[str, Json]:
    """Most of them, without the details of all their siblings that were built before."""
    params = view.name_filter(view.shared_prefix(recorded)) | {
        "status": "ACTIVE",
        "sort_key": "launched_at",
        "sort_dir": "desc",
        "limit": 2 * len(recorded),  # others may have ended in the meantime
    }
    page = cloud.api("compute").get(
        "/servers/detail", params=params, microversion=view.WITH_FLAVOR_ID
    )
    return view.with_ports(cloud, page["servers"], recorded)


def is_watched(recorded: Object) -> bool:
    """Not if it was given volumes: deleting it must then know which it has."""
    return recorded.seen.get("status") == "BUILD" and not given_volumes(recorded.properties)
