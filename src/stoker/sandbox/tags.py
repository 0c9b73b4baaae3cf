"""The filters by tag that Nova's and Neutron's listings share."""

from collections.abc import Iterable

from stoker.sandbox.store import Record

TAG_FILTERS = ("tags", "tags-any", "not-tags", "not-tags-any")


def passes_tag_filter(name: str, tags: Iterable[str], record: Record) -> bool:
    enough = any if name.endswith("any") else all
    return enough(tag in record["tags"] for tag in tags) != name.startswith("not")
