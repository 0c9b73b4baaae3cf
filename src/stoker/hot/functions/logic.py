"""Condition functions. A condition is true, false or UNKNOWN."""

from math import inf
from typing import Any

from stoker.hot.expressions import TAKEN_BRANCH, Evaluation, Function
from stoker.hot.functions.arguments import list_of, usage
from stoker.hot.unknown import UNKNOWN, is_known


def _equals(arguments: list[Any], evaluation: Evaluation) -> Any:
    return arguments[0] == arguments[1] if is_known(arguments) else UNKNOWN


def _not(condition: Any, evaluation: Evaluation) -> Any:
    truth = evaluation.condition(condition)
    return UNKNOWN if truth is UNKNOWN else not truth


def _check_not(argument: Any) -> None:
    if argument is None:
        raise usage("condition")


def _settled_by(decisive: bool, description: str) -> Function:
    def apply(conditions: list[Any], evaluation: Evaluation) -> Any:
        result: Any = not decisive
        for truth in map(evaluation.condition, conditions):
            if truth is decisive:
                return decisive
            if truth is UNKNOWN:
                result = UNKNOWN
        return result

    return Function(description, apply, list_of("[condition, condition, ...]", 2, inf))


_OPPOSITE = "The opposite of a condition."

EQUALS = Function(
    "Whether two values are equal.", _equals, list_of("[value, value]", 2), positional=True
)
NOT = Function(_OPPOSITE, _not, _check_not)
FN_NOT = Function(
    _OPPOSITE,
    lambda arguments, evaluation: _not(arguments[0], evaluation),
    list_of("[condition]", 1),
)
AND = _settled_by(False, "Whether all of several conditions hold.")
OR = _settled_by(True, "Whether any of several conditions holds.")

# The compiler replaces these two with TAKEN_BRANCH.
IF = Function(
    TAKEN_BRANCH.description,
    TAKEN_BRANCH.apply,
    list_of("[condition, value if true, value if false]", 3),
)
IF_WITH_OPTIONAL_ELSE = Function(
    "One of two values, by a condition; with no second value, the item is left out.",
    TAKEN_BRANCH.apply,
    list_of("[condition, value if true] or [condition, value if true, value if false]", 2, 3),
)
