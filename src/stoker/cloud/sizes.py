"""How much quota the flavors and volumes that a template names stand for."""

import time
from typing import Any
from weakref import WeakKeyDictionary

from stoker.cloud.api import segment
from stoker.model.context import Cloud
from stoker.model.impact import Footprint
from stoker.model.records import Json

FRESH_SECONDS = 10  # so that the thousand servers of one plan read their flavor once

_recent: WeakKeyDictionary[Cloud, dict[str, tuple[float, Json]]] = WeakKeyDictionary()


def of_flavor(cloud: Cloud, flavor_id: Any) -> Footprint:
    flavor = _read(cloud, "compute", "/flavors", "flavor", flavor_id)
    return {"compute/cores": flavor["vcpus"], "compute/ram": flavor["ram"]} if flavor else {}


def of_volume(cloud: Cloud, size: Any, type_id: Any, **sources: Any) -> Footprint:
    """Without a size, it is as large as its source: a `snapshot`, a `volume` or a `backup`."""
    if size is None:
        origins = (_read(cloud, "block-storage", f"/{k}s", k, it) for k, it in sources.items())
        size = next((origin["size"] for origin in origins if origin), None)
    found = {"block-storage/volumes": 1}
    if isinstance(size, int):
        found["block-storage/gigabytes"] = size
    if kind := _read(cloud, "block-storage", "/types", "volume_type", type_id):
        found |= {f"{name}_{kind['name']}": amount for name, amount in found.items()}
    return found


def _read(cloud: Cloud, service: str, path: str, key: str, physical_id: Any) -> Json:
    """Empty if it is not known yet, or is gone."""
    if not isinstance(physical_id, str) or not physical_id:
        return {}
    url, now = f"{path}/{segment(physical_id)}", time.monotonic()
    recent = _recent.get(cloud, {})
    if url in recent and recent[url][0] > now:
        return recent[url][1]
    found: Json = (cloud.api(service).read(url) or {}).get(key, {})
    fresh = {other: entry for other, entry in recent.items() if entry[0] > now}
    _recent[cloud] = fresh | {url: (now + FRESH_SECONDS, found)}
    return found
