"""Reading numbers and booleans in the spellings that Heat accepts."""

from typing import Any

_TRUE = ("1", "t", "true", "on", "y", "yes")
_FALSE = ("0", "f", "false", "off", "n", "no")


def to_number(value: Any) -> int | float:
    if isinstance(value, int | float):
        return value
    if isinstance(value, str):
        for read in (int, float):
            try:
                return read(value)
            except ValueError:
                continue
    raise ValueError(f'"{value}" is not a number')


def to_boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in _TRUE + _FALSE:
        raise ValueError(f'"{value}" is not a boolean: use one of {", ".join(_TRUE + _FALSE)}')
    return word in _TRUE
