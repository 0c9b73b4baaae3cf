"""Property values as a user reads them."""

from collections.abc import Callable, Mapping
from typing import Any


def readable(value: Any, names: Mapping[str, str]) -> Any:
    """With the names that the template used, in place of the ids that they led to."""
    return mapped(value, lambda leaf: names.get(leaf, leaf) if isinstance(leaf, str) else leaf)


def mapped(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, Mapping):
        return {key: mapped(item, convert) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mapped(item, convert) for item in value]
    return convert(value)
