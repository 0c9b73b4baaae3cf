"""Markers, limits and links to the next page."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from urllib.parse import urlencode

from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Request


def after_marker(
    request: Request, records: Sequence[Record], missing: Callable[[str], ApiError]
) -> Sequence[Record]:
    if not (marker := request.param("marker")):
        return records
    for position, record in enumerate(records):
        if record["id"] == marker:
            return records[position + 1 :]
    raise missing(marker)


def first_page(
    request: Request, items: Iterable[Record], *, most: int | None, default: int | None = None
) -> tuple[list[Record], str | None]:
    """One page, and the query of the next. As in OpenStack, a full page always has a next."""
    asked = request.param("limit", "0")
    if not asked.isdecimal():
        raise ApiError(400, "Limit must be an integer 0 or greater.")
    limits = (int(asked) or default, most, request.cloud.knobs.page_size)
    limit = min(filter(None, limits), default=None)
    page = list(islice(items, limit))
    if len(page) != limit:
        return page, None
    return page, urlencode({**request.query, "marker": page[-1]["id"]}, doseq=True)


def linked(request: Request, key: str, page: list[Record], next_query: str | None) -> Record:
    """A listing's body in the shape that Nova and Neutron share."""
    if next_query is None:
        return {key: page}
    href = f"{request.cloud.url}{request.path}?{next_query}"
    return {key: page, f"{key}_links": [{"rel": "next", "href": href}]}
