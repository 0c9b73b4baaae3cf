"""Filtering, sorting and paging a collection."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from stoker.sandbox.neutron.attributes import COMMON
from stoker.sandbox.neutron.collection import Collection
from stoker.sandbox.paging import after_marker, first_page, linked
from stoker.sandbox.store import Record
from stoker.sandbox.tags import TAG_FILTERS, passes_tag_filter
from stoker.sandbox.web import ApiError, Request

_NOT_FILTERS = {"fields", "limit", "marker", "sort_key", "sort_dir", "page_reverse"}
_INDEXED = ("device_id", "port_id", "security_group_id", "description", "name", "network_id")


def listing(request: Request, collection: Collection) -> Record:
    filters = {name: values for name, values in request.query.items() if name not in _NOT_FILTERS}
    known = {*COMMON, *collection.attributes, *collection.extra_filters, *TAG_FILTERS}
    if unknown := filters.keys() - known - {"changed_since"}:
        raise ApiError(400, f"{sorted(unknown)} is invalid attribute for filtering")
    collection.before_listing()
    views = map(collection.view, filter(collection.visible, _ordered(request, collection, filters)))
    found = (
        view
        for view in views
        if all(_matches(collection, view, name, values) for name, values in filters.items())
    )
    page, next_query = first_page(request, found, most=None)
    page = [only_fields(request, view) for view in page]
    return linked(request, f"{collection.name}s", page, next_query)


def only_fields(request: Request, view: Record) -> Record:
    fields = [name for name in request.query.get("fields", ()) if name]
    return {name: view[name] for name in fields if name in view} if fields else view


def _ordered(
    request: Request, collection: Collection, filters: dict[str, list[str]]
) -> Sequence[Record]:
    table = collection.table
    if "id" in filters:
        records = [table[id] for id in filters["id"] if id in table]
    elif name := next((name for name in _INDEXED if name in filters), None):
        records = [record for value in filters[name] for record in table.where(name, value)]
    else:
        records = list(table)
    if marker := table.get(request.param("marker")):  # it marks a place even if it does not match
        records.append(marker)
    records = sorted({each["id"]: each for each in records}.values(), key=itemgetter("id"))
    keys, directions = request.query.get("sort_key", []), request.query.get("sort_dir", [])
    if len(keys) != len(directions):
        raise ApiError(400, "The number of sort_keys and sort_dirs must be same")
    for key, direction in reversed(list(zip(keys, directions, strict=True))):
        if key not in COMMON and key not in collection.attributes:
            raise ApiError(400, f"[{key}] is invalid attribute for sort_keys")
        records.sort(key=lambda each: str(each.get(key)), reverse=direction == "desc")
    return after_marker(request, records, collection.not_found)


def _matches(collection: Collection, view: Record, name: str, values: list[str]) -> bool:
    if name in TAG_FILTERS:
        return passes_tag_filter(name, ",".join(values).split(","), view)
    if name == "changed_since":
        return bool(view["updated_at"] >= values[0])
    if name == "fixed_ips":
        return any(_has_parts(fixed, values) for fixed in view["fixed_ips"])
    actual: Any = view.get(name)
    if name == "shared" and actual is None:
        actual = collection.cloud["networks"][view["network_id"]]["shared"]
    if isinstance(actual, bool):
        return any((value.lower() in ("true", "1")) == actual for value in values)
    if isinstance(actual, list):
        return any(value in actual for value in values)
    return actual is not None and str(actual) in values


def _has_parts(fixed: Record, conditions: list[str]) -> bool:
    """Conditions such as `ip_address=10.0.0.3`: any value will do, for each of the keys."""
    met: dict[str, bool] = {}
    for condition in conditions:
        key, _, value = condition.partition("=")
        holds = value in fixed["ip_address"] if key.endswith("substr") else fixed.get(key) == value
        met[key] = met.get(key, False) or holds
    return all(met.values())
