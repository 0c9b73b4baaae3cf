"""Places a network or a router on the agents that a template names."""

from collections.abc import Collection
from contextlib import suppress

from stoker.cloud.api import segment
from stoker.cloud.errors import Conflict
from stoker.model.context import Context
from stoker.resources.neutron.base import neutron


def schedule(context: Context, agent_kind: str, key: str, wanted: Collection[str]) -> None:
    """`agent_kind` is "dhcp" for the `key` "network", and "l3" for "router"."""
    api, own = neutron(context), segment(context.id)

    def hosting() -> set[str]:
        return {agent["id"] for agent in api.list(f"/{key}s/{own}/{agent_kind}-agents", "agents")}

    present = hosting()
    for agent in sorted(present.difference(wanted)):
        with suppress(Conflict):  # it has left that agent meanwhile
            api.delete(f"/agents/{segment(agent)}/{agent_kind}-{key}s/{own}")
    for agent in sorted(set(wanted) - present):
        try:
            api.post(f"/agents/{segment(agent)}/{agent_kind}-{key}s", {f"{key}_id": context.id})
        except Conflict:
            if agent not in hosting():  # else Neutron's own scheduler has just put it there
                raise
