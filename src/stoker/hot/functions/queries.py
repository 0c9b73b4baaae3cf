"""yaql."""

import re
from typing import Any

from stoker.hot.derived import derived
from stoker.hot.expressions import Call, Evaluation, Function
from stoker.hot.functions.arguments import expect, map_with, usage
from stoker.hot.scope import Runner
from stoker.hot.unknown import UNKNOWN, is_known

_QUOTED = re.compile(r"""(['"])((?:\\.|(?!\1).)*)\1?""")
_FORM = "{expression: text, data: value}"


def _check_shape(arguments: Any) -> None:
    map_with(_FORM, "expression")(arguments)
    if arguments.keys() - {"expression", "data"}:
        raise usage(_FORM)


def _validate(arguments: dict[str, Any], runner: Runner) -> None:
    expect(arguments["expression"], "The expression", str, Call)
    if isinstance(arguments["expression"], str):
        runner.check_yaql(arguments["expression"])


def _yaql(arguments: dict[str, Any], evaluation: Evaluation) -> Any:
    runner = evaluation.bindings.runner
    if not is_known(arguments):
        _validate(arguments, runner)
        return UNKNOWN
    expect(arguments["expression"], "The expression", str)
    try:
        return evaluation.fresh(runner.yaql(arguments["expression"], arguments.get("data", {})))
    except ValueError as error:
        # What the message quotes may be a secret that the query has already changed.
        quoted = [found[2] for found in _QUOTED.finditer(str(error))]
        made = derived(evaluation.secrets(), arguments, quoted)
        evaluation.bindings.derived_secrets.update(made)
        raise


YAQL = Function(
    "The result of a YAQL query on some data.",
    _yaql,
    _check_shape,
    _validate,
    positional=True,
    recasts=lambda arguments: arguments,
)
