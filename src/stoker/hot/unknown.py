"""The value of something that does not exist yet."""

from collections.abc import Mapping
from enum import Enum
from types import NoneType
from typing import Any, Final


class Unknown(Enum):
    """Not known yet. It differs from null, and flows through every function."""

    UNKNOWN = "(known later)"

    def __repr__(self) -> str:
        return self.value


UNKNOWN: Final = Unknown.UNKNOWN
_SCALARS = str, int, float, NoneType


def is_known(value: Any) -> bool:
    """Whether nothing in `value`, at any depth, is unknown."""
    if isinstance(value, _SCALARS):  # most are, and this is the quickest to ask
        return True
    if isinstance(value, (list, tuple)):
        return all(map(is_known, value))
    if isinstance(value, (dict, Mapping)):
        return all(map(is_known, value.values()))
    return value is not UNKNOWN
