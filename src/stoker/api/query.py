"""Query parameters, read as Heat reads them."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams

from stoker.api.wire import bad_request
from stoker.store.queries import Page

LARGEST_INTEGER = 2**31 - 1
LONGEST_TAG = 80
MOST_VALUES = 200


def as_boolean(name: str, value: Any) -> bool:
    if (text := str(value).lower()) not in ("true", "false"):
        raise bad_request(
            f'Unrecognized value "{value}" for "{name}", acceptable values are: true, false.'
        )
    return text == "true"


def as_count(name: str, value: Any) -> int:
    digits = str(value).removeprefix("-")
    if not (digits.isascii() and digits.isdecimal()):
        raise bad_request(f"Only integer is acceptable by '{name}'.")
    if digits != str(value) or len(digits) > 10 or int(digits) > LARGEST_INTEGER:
        raise bad_request(
            f"Value '{value}' is invalid for '{name}' which only accepts non-negative integer, "
            f"up to {LARGEST_INTEGER}."
        )
    return int(digits)


def as_tags(value: str | list[str]) -> tuple[str, ...]:
    tags = tuple(dict.fromkeys(filter(None, value.split(",") if isinstance(value, str) else value)))
    if len(tags) > MOST_VALUES:
        raise bad_request(f"Invalid tags: there may be at most {MOST_VALUES}.")
    for tag in tags:
        if len(tag) > LONGEST_TAG:
            raise bad_request(f'Invalid tag, "{tag}" is longer than {LONGEST_TAG} characters')
        if "," in tag or "\0" in tag:
            raise bad_request(f'Invalid tag, "{tag}" contains a comma or a NUL')
    return tags


class Query:
    """An empty value counts as none."""

    def __init__(self, params: QueryParams) -> None:
        self.params = params

    def text(self, name: str) -> str | None:
        return self.params.get(name) or None

    def flag(self, name: str, default: bool = False) -> bool:
        return as_boolean(name, value) if (value := self.text(name)) else default

    def count(self, name: str) -> int | None:
        return as_count(name, value) if (value := self.text(name)) else None

    def tags(self, name: str) -> tuple[str, ...]:
        return as_tags(self.text(name) or "")

    def values(self, *names: str) -> list[str]:
        found = [value for name in names for value in self.params.getlist(name) if value]
        if len(found) > MOST_VALUES:
            raise bad_request(f"'{names[0]}' may have at most {MOST_VALUES} values.")
        return found

    def matching(self, spellings: Mapping[str, tuple[str, ...]]) -> dict[str, list[str]]:
        """The filters that were given, by their first key in `spellings`."""
        return {key: found for key, names in spellings.items() if (found := self.values(*names))}

    def page(self, sortable: Mapping[str, str]) -> Page:
        """Newest first unless asked otherwise. As in Heat, an unknown sort key is passed over."""
        keys = [sortable[key] for key in dict.fromkeys(self.values("sort_keys")) if key in sortable]
        direction = self.text("sort_dir") or ("asc" if keys else "desc")
        if direction not in ("asc", "desc"):
            raise bad_request("Unknown sort direction, must be one of: asc, desc.")
        return Page(
            limit=self.count("limit"),
            marker=self.text("marker"),
            sort_keys=keys,
            descending=direction == "desc",
        )
