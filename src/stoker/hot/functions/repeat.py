"""repeat."""

import itertools
import math
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from stoker.hot import limits
from stoker.hot.expressions import Call, Evaluation, Function
from stoker.hot.functions.arguments import expect, map_with
from stoker.hot.unknown import UNKNOWN


@dataclass(frozen=True, slots=True)
class _Repeater:
    over_maps: bool
    has_permutations: bool

    def check_shape(self, arguments: Any) -> None:
        map_with("{for_each: map, template: value}", "for_each", "template")(arguments)
        if self.has_permutations:
            expect(arguments.get("permutations", True), '"permutations"', bool)

    def apply(self, arguments: dict[str, Any], evaluation: Evaluation) -> Any:
        for_each, template = arguments["for_each"], arguments["template"]
        expect(for_each, '"for_each"', dict)
        if for_each is UNKNOWN:
            return UNKNOWN
        if not for_each:
            raise ValueError('"for_each" must name at least one placeholder.')
        permute = arguments.get("permutations", True) if self.has_permutations else True
        kinds = (list, dict) if self.over_maps and permute else (list,)
        given = [items for items in for_each.values() if items is not None]
        for items in given:
            expect(items, 'Each value of "for_each"', *kinds)
        lengths = [len(items) for items in given if items is not UNKNOWN]
        if not permute and len(set(lengths)) > 1:
            raise ValueError("Without permutations, the lists must be equally long.")
        if UNKNOWN in given:
            return UNKNOWN
        if len(given) < len(for_each):  # null counts as an empty list
            return []
        count = math.prod(lengths) if permute else lengths[0]
        # Each placeholder is sought in every text, so many of them cost more than the output.
        evaluation.spend(count * _size(template) * (1 + len(for_each) // 16))
        rounds = itertools.product(*given) if permute else zip(*given, strict=True)
        return [
            _fill(template, dict(zip(for_each, values, strict=True)), evaluation)
            for values in rounds
        ]


def _size(value: Any) -> int:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return limits.BYTES_PER_NODE + sum(map(_size, value))
    return limits.BYTES_PER_NODE + (len(value) if isinstance(value, str) else 0)


def _fill(template: Any, values: dict[str, Any], evaluation: Evaluation) -> Any:
    if isinstance(template, list):
        return [_fill(item, values, evaluation) for item in template]
    if isinstance(template, dict):
        filled = {
            _fill(key, values, evaluation): _fill(item, values, evaluation)
            for key, item in template.items()
        }
        return UNKNOWN if UNKNOWN in filled else filled
    if not isinstance(template, str):
        return template
    for placeholder, value in values.items():
        if not isinstance(value, str):
            expect(value, f'Each item for "{placeholder}"', str)
        if placeholder in template:
            if value is UNKNOWN:
                return UNKNOWN
            evaluation.spend(template.count(placeholder) * len(value))
            template = template.replace(placeholder, value)
    return template


def _repeat(*, over_maps: bool, has_permutations: bool) -> Function:
    repeater = _Repeater(over_maps, has_permutations)
    return Function(
        "A list with one filled-in copy of a template for each combination of values.",
        repeater.apply,
        repeater.check_shape,
        lambda arguments, runner: expect(arguments["for_each"], '"for_each"', dict, Call),
        positional=True,
        recasts=itemgetter("template"),
    )


REPEAT_OVER_LISTS = _repeat(over_maps=False, has_permutations=False)
REPEAT_OVER_MAPS = _repeat(over_maps=True, has_permutations=False)
REPEAT = _repeat(over_maps=True, has_permutations=True)
