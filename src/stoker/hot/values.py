"""Gives each parameter its value, and checks it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from stoker.hot.constraints import AllowedPattern, Constraint, Custom, Length
from stoker.hot.declarations import BAD_SCHEMA
from stoker.hot.derived import SHORTEST, texts
from stoker.hot.environment import Environment
from stoker.hot.formats import FORMATS
from stoker.hot.functions.arguments import kind_of
from stoker.hot.limits import EXCEEDED, OutOfTime
from stoker.hot.parameters import Parameter
from stoker.hot.problems import Place, Problem, did_you_mean
from stoker.hot.report import INVALID
from stoker.hot.scope import Runner
from stoker.hot.template import Template
from stoker.hot.unknown import UNKNOWN, is_known

MASK = "******"
CAUSES_SHOWN = 10  # for one parameter, as each may quote its value


@dataclass(frozen=True, slots=True)
class Identity:
    stack_name: str = ""
    stack_id: str = ""
    project_id: str = ""
    region: str | None = None


@dataclass(frozen=True, slots=True)
class CustomCheck:
    """A custom constraint that only the cloud can check."""

    constraint: Custom
    value: Any = field(repr=False)
    place: Place
    parameter_name: str


def pseudo_parameters(
    template: Template, environment: Environment, identity: Identity
) -> dict[str, str]:
    name, stack_id, project = identity.stack_name, identity.stack_id, identity.project_id
    if template.is_cfn:
        location = f"{quote(project, '')}:stacks/{quote(name, '')}/{quote(stack_id, '')}"
        values = {
            "AWS::StackId": f"arn:openstack:heat::{location}",
            "AWS::StackName": name,
            "AWS::Region": "ap-southeast-1",  # fixed in Heat, and used as a key into Mappings
        }
    else:
        values = {"OS::stack_id": stack_id, "OS::stack_name": name, "OS::project_id": project}
    defaults = environment.parameter_defaults
    return {key: str(defaults.get(key) or value) for key, value in values.items()}


def missing_value(name: str, place: Place, consequence: str = "") -> Problem:
    message = f"The Parameter ({name}) was not provided{consequence}."
    return Problem(message, place, "UserParameterMissing")


def masked(text: str, secrets: frozenset[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        # A secret of a letter or two would otherwise blot out parts of every word.
        literal = re.escape(secret)
        pattern = literal if len(secret) >= SHORTEST else rf"(?<!\w){literal}(?!\w)"
        text = re.sub(pattern, MASK, text) if secret in text else text
    return text


class ParameterValues:
    """A value that is absent or unreadable becomes UNKNOWN, so that it causes no more errors."""

    def __init__(
        self, template: Template, environment: Environment, runner: Runner, required: bool
    ) -> None:
        self._environment = environment
        self._runner = runner
        self._required = required
        self._out_of_time: str | None = None  # the refusal; no further pattern is tried after it
        self.values: dict[str, Any] = {}
        self.absent: set[str] = set()
        self.secrets: set[str] = set()
        self.custom_checks: list[CustomCheck] = []
        self.problems: list[Problem] = []
        for name in environment.parameters:
            if name not in template.parameters:
                message = f"The Parameter ({name}) was not defined in template."
                message += did_you_mean(name, template.parameters)
                place = environment.origins.get(name, Place(template.name))
                self.problems.append(Problem(message, place, "UnknownUserParameter"))
        for parameter in template.parameters.values():
            self.values[parameter.name] = self._bind(parameter)

    def _bind(self, parameter: Parameter) -> Any:
        name, environment = parameter.name, self._environment
        sources = environment.parameters, environment.parameter_defaults, {name: parameter.default}
        written = next((found[name] for found in sources if found.get(name) is not None), None)
        default_is_sound = self._check_default(parameter)
        if written is None:
            self.absent.add(name)
            if self._required:
                self.problems.append(missing_value(name, parameter.place))
            return UNKNOWN
        place = environment.origins.get(name, parameter.place)
        try:
            value = parameter.parse(written)
        except ValueError as error:
            value, causes = UNKNOWN, [str(error)]
        else:
            causes = self._check_value(parameter, written, value, place)
        if parameter.hidden:
            self.secrets.update(texts(written), texts(value))
            if is_known(value) and value not in ("", [], {}, None):
                self.secrets.add(parameter.as_text(value))
        if default_is_sound or written is not parameter.default:
            # Validation alone accepts any value, as Heat's does.
            self._refuse(parameter, causes, place, INVALID, warning=not self._required)
        return value

    def _check_default(self, parameter: Parameter) -> bool:
        """A default must meet the constraints even when a value overrides it."""
        rules = [rule for rule in parameter.constraints if not isinstance(rule, Custom)]
        if not parameter.has_default or not (rules or parameter.type == "comma_delimited_list"):
            return True
        try:
            value = parameter.parse(parameter.default)
            causes = self._violations(parameter, rules, parameter.default, value)
        except ValueError as error:
            causes = [str(error)]
        causes = [f"Invalid default: {cause}" for cause in causes]
        self._refuse(parameter, causes, parameter.place, BAD_SCHEMA)
        return not causes

    def _check_value(
        self, parameter: Parameter, written: Any, value: Any, place: Place
    ) -> list[str]:
        if not is_known(value):
            return []
        for rule in parameter.constraints:
            if self._required and isinstance(rule, Custom) and rule.name not in FORMATS:
                self.custom_checks.append(CustomCheck(rule, value, place, parameter.name))
        return self._violations(parameter, parameter.constraints, written, value)

    def _violations(
        self, parameter: Parameter, rules: Iterable[Constraint], written: Any, value: Any
    ) -> list[str]:
        causes: list[str] = []
        for rule in rules:
            if len(causes) == CAUSES_SHOWN:
                break
            needs_text = parameter.type == "string" and isinstance(rule, AllowedPattern | Length)
            if needs_text and isinstance(written, int | float):
                causes.append(f"the value is {kind_of(written)}; quote it to make it a string")
            elif cause := self._violation(rule, value, parameter.hidden):
                causes.append(cause)
        return causes

    def _violation(self, rule: Constraint, value: Any, hidden: bool) -> str | None:
        if isinstance(rule, AllowedPattern):
            if self._out_of_time:
                return None
            try:
                cause = None if self._runner.matches(rule.pattern, value) else rule.mismatch(value)
            except OutOfTime as error:
                self._out_of_time = str(error)
                return self._out_of_time
            except ValueError as error:
                return str(error)
        elif isinstance(rule, Custom) and rule.name in FORMATS:
            cause = FORMATS[rule.name](value)
        else:
            cause = rule.violation(value)
        if cause and rule.description:
            return str(rule.description)
        if cause and hidden:
            return f"the hidden value breaks its {next(iter(rule.as_dict()))} constraint"
        return cause

    def _refuse(
        self,
        parameter: Parameter,
        causes: list[str],
        place: Place,
        kind: str,
        warning: bool = False,
    ) -> None:
        for cause in causes:
            message = f"Parameter '{parameter.name}' is invalid: {cause}"
            if self._out_of_time and cause.endswith(self._out_of_time):
                self.problems.append(Problem(message, place, EXCEEDED))
            else:
                self.problems.append(Problem(message, place, kind, warning))
