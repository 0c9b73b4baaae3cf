"""A template bound to its environment: what one revision of a stack asks for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stoker.hot.binder import Binder
from stoker.hot.compiler import Compiler
from stoker.hot.definitions import AttributeUse, OutputDefinition, ResourceDefinition
from stoker.hot.derived import spellings
from stoker.hot.environment import Environment
from stoker.hot.expressions import Bindings, Evaluation, Expression, failure_at
from stoker.hot.functions.arguments import expect
from stoker.hot.limits import EXCEEDED
from stoker.hot.loading import Path
from stoker.hot.problems import Problem, TemplateError, few_hints
from stoker.hot.report import Report
from stoker.hot.scope import Runner, Scope
from stoker.hot.template import Template
from stoker.hot.unknown import UNKNOWN
from stoker.hot.values import (
    MASK,
    CustomCheck,
    Identity,
    ParameterValues,
    masked,
    missing_value,
    pseudo_parameters,
)

__all__ = [
    "AttributeUse",
    "Blueprint",
    "CustomCheck",
    "Expression",
    "Identity",
    "OutputDefinition",
    "ResourceDefinition",
    "bind",
]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Blueprint:
    template: Template
    environment: Environment
    files: Mapping[str, str]
    parameters: dict[str, Any]
    secrets: frozenset[str]
    custom_checks: list[CustomCheck]
    resources: Mapping[str, ResourceDefinition]
    outputs: dict[str, OutputDefinition]
    attribute_uses: list[AttributeUse]
    problems: list[Problem]
    _bindings: Bindings = field(kw_only=True)

    @property
    def secrets_so_far(self) -> frozenset[str]:
        """With what functions have made of secrets, in the expressions evaluated until now."""
        return self.secrets | self._bindings.derived_secrets

    def shown_parameters(self) -> dict[str, str]:
        shown = dict(self._bindings.parameters)
        for name, parameter in self.template.parameters.items():
            shown[name] = MASK if parameter.hidden else parameter.as_text(shown[name])
        return shown

    def described_parameters(self) -> dict[str, dict[str, Any]]:
        """The `Parameters` of a validation's answer. As in Heat's, nothing is masked."""
        values, defaults = self.environment.parameters, self.environment.parameter_defaults
        return {
            name: parameter.describe(values.get(name), defaults.get(name))
            for name, parameter in self.template.parameters.items()
        }

    def evaluate(self, expression: Expression, scope: Scope) -> Any:
        """Fresh plain data, perhaps with UNKNOWN in it. Raises only TemplateError."""
        if expression.tree == {}:  # as most metadata and policies are
            return {}
        try:
            value = Evaluation(self._bindings, scope).resolve(expression.tree)
            if expression.gives_map:
                value = value or {}
                expect(value, "This", dict)
        except (TemplateError, ValueError, RecursionError) as error:
            failure = failure_at(self.template.document.place(*expression.path), error)
        else:
            return value
        # Raised out here so that no unmasked cause is chained to it.
        raise TemplateError(*_masked(failure.problems, self.secrets_so_far))

    def evaluate_by_key(self, expression: Expression, scope: Scope, problems: list[Problem]) -> Any:
        """For a map. A key that fails is UNKNOWN and adds to `problems`, so that none is hidden."""
        try:
            return self.evaluate(expression, scope)
        except TemplateError as error:
            if not isinstance(expression.tree, dict) or error.problems[0].kind == EXCEEDED:
                raise
        found: dict[str, Any] = {}
        for key, tree in expression.tree.items():
            try:
                found |= self.evaluate(replace(expression, tree={key: tree}), scope)
            except TemplateError as error:
                found[key] = UNKNOWN
                problems += error.problems
        return found


@few_hints()
def bind(
    template: Template,
    environment: Environment,
    files: Mapping[str, str],
    identity: Identity,
    *,
    runner: Runner,
    values_required: bool = True,
    skip_undecided: bool = False,
    zones: Callable[[], Sequence[str]] = lambda: ("nova",),
) -> Blueprint:
    """Never raises: see `Blueprint.problems`.

    Without `values_required`, a parameter with no value is UNKNOWN. Heat still refuses the template
    if a condition in use, or anything else that shapes the stack, needs that value;
    `skip_undecided` makes this a warning. `zones` answers Fn::GetAZs.
    """
    values = ParameterValues(template, environment, runner, values_required)
    parameters = pseudo_parameters(template, environment, identity) | values.values
    secrets = frozenset(spelt for secret in values.secrets for spelt in spellings(secret))
    bindings = Bindings(template.document, parameters, files, runner, zones, secrets=secrets)
    report = Report(template.document)

    def on_undecided(path: Path, unknown_parameters: list[str]) -> None:
        for name in () if values_required else unknown_parameters:
            if name in values.absent:
                ending = ", so this is not checked" if skip_undecided else ", and is needed here"
                problem = missing_value(name, template.document.place(*path), ending)
                report.add([replace(problem, warning=skip_undecided)])

    compiler = Compiler(template, bindings, report, on_undecided)
    binder = Binder(template, environment, bindings, compiler, report, values_required)
    resources, outputs = binder.resources(), binder.outputs()
    problems = _masked([*values.problems, *report.problems], secrets | bindings.derived_secrets)
    return Blueprint(
        template=template,
        environment=environment,
        files=files,
        parameters=values.values,
        secrets=secrets,
        custom_checks=values.custom_checks,
        resources=resources,
        outputs=outputs,
        attribute_uses=binder.attribute_uses,
        problems=[*template.problems, *problems],
        _bindings=bindings,
    )


def _masked(problems: Iterable[Problem], secrets: frozenset[str]) -> list[Problem]:
    return [replace(problem, message=masked(problem.message, secrets)) for problem in problems]
