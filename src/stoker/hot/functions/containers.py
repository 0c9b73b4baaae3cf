"""Functions on lists and maps."""

from collections.abc import Hashable
from types import NoneType
from typing import Any

from stoker.hot.expressions import Evaluation, Function
from stoker.hot.functions.arguments import expect, list_of, usage
from stoker.hot.unknown import UNKNOWN, is_known


def _hashable(value: Any) -> Hashable:
    """A stand-in that is equal when the values are, to keep searches linear."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _map_merge(maps: Any, evaluation: Evaluation) -> Any:
    if maps == "":  # what get_param gives for a path that finds nothing
        return {}
    expect(maps, "The argument", list)
    for item in maps:
        expect(item, "Each item to merge", dict, NoneType)
    if UNKNOWN in maps:
        return UNKNOWN
    return {key: value for item in maps for key, value in (item or {}).items()}


def _map_replace(arguments: Any, evaluation: Evaluation) -> Any:
    form = "[map, {keys: map, values: map}]"
    list_of(form, 2)(arguments)
    for argument in arguments:
        expect(argument, "Each argument", dict, NoneType)
    original, changes = (argument or {} for argument in arguments)
    if changes is UNKNOWN:
        return UNKNOWN
    if changes.keys() - {"keys", "values"}:
        raise usage(form)
    for name, replacements in changes.items():
        expect(replacements, f'"{name}"', dict, NoneType)
    keys, values = changes.get("keys") or {}, changes.get("values") or {}
    if original is UNKNOWN or values is UNKNOWN or not is_known(keys):
        return UNKNOWN
    result = {}
    for key, value in original.items():
        new_key = key if keys.get(key) is None else keys[key]
        expect(new_key, "Each new key", str, int, float)
        if new_key != key and (new_key in original or new_key in result):
            raise ValueError(f'The new key "{new_key}" collides with another key.')
        replaced = isinstance(value, Hashable) and value in values
        result[new_key] = evaluation.fresh(values[value]) if replaced else value
    return result


def _list_concat(lists: Any, evaluation: Evaluation) -> Any:
    expect(lists, "The argument", list)
    for items in lists:
        expect(items, "Each item to concatenate", list, NoneType)
    return UNKNOWN if UNKNOWN in lists else [item for items in lists for item in items or ()]


def _list_concat_unique(lists: Any, evaluation: Evaluation) -> Any:
    items = _list_concat(lists, evaluation)
    if not is_known(items):
        return UNKNOWN
    firsts: dict[Hashable, Any] = {}
    for item in items:
        firsts.setdefault(_hashable(item), item)
    return list(firsts.values())


def _filter(arguments: list[Any], evaluation: Evaluation) -> Any:
    unwanted, items = arguments
    if not items:
        return items
    expect(items, "What is filtered", list)
    if not unwanted:
        return items
    expect(unwanted, "The values to remove", list)
    if not is_known(arguments):
        return UNKNOWN
    removed = set(map(_hashable, unwanted))
    return [item for item in items if _hashable(item) not in removed]


def _contains(arguments: list[Any], evaluation: Evaluation) -> Any:
    wanted, items = arguments
    expect(items, "What is searched", list, str)
    if isinstance(items, str):
        expect(wanted, "What is sought in a string", str)
    if items is UNKNOWN or not is_known(wanted):
        return UNKNOWN
    return wanted in items or (False if is_known(items) else UNKNOWN)


MAP_MERGE = Function("Several maps as one; a later key wins.", _map_merge)
MAP_REPLACE = Function("A map with some keys or values exchanged.", _map_replace)
LIST_CONCAT = Function("Several lists as one.", _list_concat)
LIST_CONCAT_UNIQUE = Function("Several lists as one, without repeats.", _list_concat_unique)
FILTER = Function(
    "A list without the given values.", _filter, list_of("[values, list]", 2), positional=True
)
CONTAINS = Function(
    "Whether a list holds a value.", _contains, list_of("[value, list]", 2), positional=True
)
