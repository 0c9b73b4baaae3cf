"""A project's limits and usage, as any of its members may read them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import CloudError
from stoker.model.context import Cloud


@dataclass(frozen=True)
class Quota:
    limit: int | None  # none if it is unlimited
    used: int  # with what is reserved for creates that are under way


def read_quotas(cloud: Cloud, services: Iterable[str]) -> dict[str, Quota]:
    """By "SERVICE/NAME", as footprints name them. A service that does not tell is left out."""
    found: dict[str, Quota] = {}
    for service in sorted(set(services) & _READERS.keys()):
        try:
            quotas = _READERS[service](cloud) if cloud.offers(service) else {}
        except CloudError as error:
            if error.status not in (403, 404):  # its policy forbids it, or it keeps no quotas
                raise
            continue
        found |= {f"{service}/{name}": quota for name, quota in quotas.items()}
    return found


def _of_nova(cloud: Cloud) -> dict[str, Quota]:
    nova = cloud.api("compute")
    reply = nova.get(f"/os-quota-sets/{segment(cloud.project_id)}/detail")
    found = _parsed(reply["quota_set"], "in_use")
    if (pairs := found.get("key_pairs")) and pairs.limit is not None:
        # The limit holds for each user, so Nova gives the project's usage as 0.
        found["key_pairs"] = Quota(pairs.limit, len(list(nova.list("/os-keypairs", "keypairs"))))
    return found


def _of_neutron(cloud: Cloud) -> dict[str, Quota]:
    reply = cloud.api("network").get(f"/quotas/{segment(cloud.project_id)}/details")
    return _parsed(reply["quota"], "used")


def _of_cinder(cloud: Cloud) -> dict[str, Quota]:
    url = f"/os-quota-sets/{segment(cloud.project_id)}"
    reply = cloud.api("block-storage").get(url, params={"usage": "true"})
    return _parsed(reply["quota_set"], "in_use")


def _parsed(details: Mapping[str, Any], used_key: str) -> dict[str, Quota]:
    return {
        name: Quota(it["limit"] if it["limit"] >= 0 else None, it[used_key] + it.get("reserved", 0))
        for name, it in details.items()
        if isinstance(it, dict)
    }


_READERS: dict[str, Callable[[Cloud], dict[str, Quota]]] = {
    "compute": _of_nova,
    "network": _of_neutron,
    "block-storage": _of_cinder,
}
