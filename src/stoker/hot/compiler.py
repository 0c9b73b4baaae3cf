"""Turns a template's data into expressions, deciding conditions on the way."""

from collections.abc import Callable
from typing import Any

from stoker.hot.expressions import OMITTED, TAKEN_BRANCH, Bindings, Call, Evaluation, Function
from stoker.hot.functions import cfn, logic, references
from stoker.hot.functions.arguments import expect, kind_of
from stoker.hot.loading import Path
from stoker.hot.problems import did_you_mean
from stoker.hot.report import Report
from stoker.hot.scope import UnknownScope
from stoker.hot.template import Template
from stoker.hot.unknown import UNKNOWN, is_known


class Compiler:
    """Reports each mistake and compiles it to UNKNOWN, which causes no further errors."""

    def __init__(
        self,
        template: Template,
        bindings: Bindings,
        report: Report,
        on_undecided: Callable[[Path, list[str]], None],
    ) -> None:
        """`on_undecided` hears which unknown parameters kept something from being decided."""
        self._version = template.dialect
        self._resource_names = template.section("resources")
        self._bindings = bindings
        self._report = report
        self._on_undecided = on_undecided
        self._truths: dict[str, Any] = {}
        self._deciding: list[str] = []
        self._conditions: dict[str, Any] = {}
        if self._version.has_conditions:
            for name, definition in template.section("conditions").items():
                self._conditions[name] = self._define(name, definition)

    def compile(self, data: Any, path: Path, calls: list[Call], in_condition: bool = False) -> Any:
        """The tree for `data`. Its calls are appended to `calls`, innermost first."""
        if isinstance(data, list):
            return [
                self.compile(item, (*path, index), calls, in_condition)
                for index, item in enumerate(data)
            ]
        if not isinstance(data, dict):
            return data
        if len(data) == 1:
            [(name, arguments)] = data.items()
            if function := self._function(name, in_condition):
                with self._report.catching(below := (*path, name)):
                    calls.append(self._call(name, function, arguments, below, calls, in_condition))
                    return calls[-1]
                return UNKNOWN
        return {
            key: self.compile(item, (*path, key), calls, in_condition) for key, item in data.items()
        }

    def holds(self, condition: Any, path: Path) -> Any:
        """Whether a condition, named or written in place, is true; or UNKNOWN."""
        tree = self.compile(condition, path, [], in_condition=True)
        with self._report.catching(path):
            return self._truth(self.decide(tree, path))
        return UNKNOWN

    def decide(self, tree: Any, path: Path) -> Any:
        """The value of something that shapes the stack, and so cannot wait for its resources."""
        if isinstance(tree, str):
            return tree
        if self._report.past_a_limit:
            return UNKNOWN
        evaluation = self.evaluation()
        value = evaluation.resolve(tree)
        if not is_known(value):
            if evaluation.read_a_resource:
                raise ValueError(
                    "This cannot depend on a resource: it is needed before any exists."
                )
            self._on_undecided(path, evaluation.unknown_parameters)
        return value

    def evaluation(self) -> Evaluation:
        return Evaluation(self._bindings, UnknownScope(), self._truth)

    def validate(self, calls: list[Call], warning: bool = False) -> None:
        for call in calls:
            if call.function.validate and not self._report.past_a_limit:
                with self._report.catching(call.path, warning=warning):
                    call.function.validate(call.arguments, self._bindings.runner)

    def _function(self, name: str, in_condition: bool) -> Function | None:
        if in_condition and name in self._version.condition_functions:
            return self._version.condition_functions[name]
        return self._version.functions.get(name)

    def _call(
        self,
        name: str,
        function: Function,
        arguments: Any,
        path: Path,
        calls: list[Call],
        in_condition: bool,
    ) -> Call:
        if in_condition and name not in self._version.condition_functions:
            allowed = ", ".join(self._version.condition_functions)
            raise ValueError(f'"{name}" is invalid in a condition, which may use: {allowed}.')
        is_if = function is logic.IF or function is logic.IF_WITH_OPTIONAL_ELSE
        if not is_if:
            arguments = self.compile(arguments, path, calls, in_condition)
        if arguments is UNKNOWN:  # a mistake inside has been reported
            return Call(name, TAKEN_BRANCH, UNKNOWN, path)
        if function.check_shape:
            function.check_shape(arguments)
        if is_if:
            return Call(name, TAKEN_BRANCH, self._branch(arguments, path, calls), path)
        if function is cfn.REF and arguments in self._resource_names:
            function = references.GET_RESOURCE
        return Call(name, function, arguments, path)

    def _branch(self, arguments: list[Any], path: Path, calls: list[Call]) -> Any:
        """The other branch is never looked at: it may name resources that do not exist."""
        truth = self.holds(arguments[0], (*path, 0))
        if truth is UNKNOWN:
            return UNKNOWN
        index = 1 if truth else 2
        if index == len(arguments):
            return OMITTED
        return self.compile(arguments[index], (*path, index), calls)

    def _define(self, name: str, definition: Any) -> Any:
        path = self._path_of(name)
        calls: list[Call] = []
        tree = self.compile(definition, path, calls, in_condition=True)
        self.validate(calls)
        if tree is UNKNOWN or isinstance(tree, bool | Call):
            return tree
        message = f"A condition must be a boolean or a condition function, not {kind_of(tree)}."
        self._report.error(path, message)
        return UNKNOWN

    def _truth(self, condition: Any) -> Any:
        """Named conditions are decided on first use: one that nothing uses may be faulty."""
        if condition is None:
            return True
        if condition is UNKNOWN or isinstance(condition, bool):
            return condition
        expect(condition, "A condition", bool, str)
        if condition not in self._conditions:
            hint = did_you_mean(condition, self._conditions)
            raise ValueError(f'Invalid condition "{condition}": it is not defined.{hint}')
        if condition in self._deciding:
            cycle = " -> ".join([*self._deciding[self._deciding.index(condition) :], condition])
            raise ValueError(f"Circular definition for condition: {cycle}.")
        if condition not in self._truths:
            self._deciding.append(condition)
            try:
                self._truths[condition] = self._decide_named(condition)
            finally:
                self._deciding.pop()
        return self._truths[condition]

    def _decide_named(self, name: str) -> Any:
        with self._report.catching(path := self._path_of(name)):
            truth = self.decide(self._conditions[name], path)
            expect(truth, "The result of a condition", bool)
            return truth
        return UNKNOWN

    def _path_of(self, condition: str) -> Path:
        return self._version.spell("conditions"), condition
