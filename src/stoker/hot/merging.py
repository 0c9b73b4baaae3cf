"""The strategies by which a later environment's value joins an earlier one's."""

from typing import Any

from stoker.hot.functions.arguments import expect, kind_of
from stoker.hot.parameters import Parameter

STRATEGIES = ("overwrite", "merge", "deep_merge")


def merge_values(parameter: Parameter, old: Any, new: Any, *, deep: bool) -> Any:
    """Raises ValueError if the two cannot be merged. `old` is None if there is no earlier value."""
    if parameter.type == "boolean":
        raise ValueError("A boolean parameter cannot be merged.")
    if parameter.type == "string":
        for value in old or "", new:
            expect(value, "A value to merge into a string", str)
        return (old or "") + new
    if not old:
        return new
    if parameter.type == "comma_delimited_list" and isinstance(old, str) and isinstance(new, str):
        return f"{old},{new}"
    old, new = parameter.parse(old), parameter.parse(new)
    return _merge_json(old, new, deep) if parameter.type == "json" else old + new


def _merge_json(old: Any, new: Any, deep: bool) -> Any:
    if not old:
        return new
    if isinstance(old, dict) and isinstance(new, dict):
        merged = dict(old)
        for key, value in new.items():
            if deep and isinstance(value, dict | list | str):
                merged[key] = _merge_json(old.get(key), value, deep)
            elif value is not None:
                merged[key] = value
        return merged
    if type(old) is type(new) and type(old) in (list, str):
        return old + new
    raise ValueError(f"It is not possible to merge {kind_of(new)} into {kind_of(old)}.")
