"""Environments: parameter values and the resource registry, merged from a request's parts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from stoker.hot import registry
from stoker.hot.functions.arguments import expect
from stoker.hot.loading import Document, Path, load_document
from stoker.hot.merging import STRATEGIES, merge_values
from stoker.hot.parameters import Parameter
from stoker.hot.problems import Place, Problem, TemplateError, did_you_mean, few_hints
from stoker.hot.registry import is_template_name
from stoker.hot.report import Report
from stoker.hot.template import Template, parse_template
from stoker.hot.versions import VERSION_KEYS

__all__ = ["Environment", "is_template_name", "merge_environments"]

_SECTIONS = {
    "parameters": dict,
    "parameter_defaults": dict,
    "parameter_merge_strategies": dict,
    "resource_registry": dict,
    "encrypted_param_names": list,
    "event_sinks": list,
}


def _any_type(name: str) -> bool:
    return True


@dataclass(frozen=True, slots=True)
class Environment:
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    parameter_defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    resource_registry: registry.Registry = field(default_factory=dict)
    encrypted_param_names: tuple[str, ...] = ()
    event_sinks: tuple[Any, ...] = ()
    # Where an environment file set a parameter. It serves messages only, and is not stored.
    origins: Mapping[str, Place] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Environment":
        """The reverse of `as_dict`. Users' input goes through `merge_environments` instead."""
        return cls(
            dict(data.get("parameters") or {}),
            dict(data.get("parameter_defaults") or {}),
            dict(data.get("resource_registry") or {}),
            tuple(data.get("encrypted_param_names") or ()),
            tuple(data.get("event_sinks") or ()),
        )

    def as_dict(self) -> dict[str, Any]:
        return deepcopy(
            {
                "parameters": dict(self.parameters),
                "parameter_defaults": dict(self.parameter_defaults),
                "resource_registry": registry.layered(self.resource_registry, {"resources": {}}),
                "encrypted_param_names": list(self.encrypted_param_names),
                "event_sinks": list(self.event_sinks),
            }
        )

    def over(self, base: "Environment") -> "Environment":
        new_names = (n for n in self.encrypted_param_names if n not in base.encrypted_param_names)
        new_sinks = (sink for sink in self.event_sinks if sink not in base.event_sinks)
        return Environment(
            {**base.parameters, **self.parameters},
            {**base.parameter_defaults, **self.parameter_defaults},
            registry.layered(self.resource_registry, base.resource_registry),
            (*base.encrypted_param_names, *new_names),
            (*base.event_sinks, *new_sinks),
            self.origins,
        )

    def resolve_type(
        self, type_name: str, resource_name: str = "", exists: Callable[[str], bool] = _any_type
    ) -> str:
        """A built-in type or a template's file name.

        If `exists` knows the built-in types, an entry that leads to none is passed over.
        """
        return registry.trace(self.resource_registry, type_name, resource_name, exists)[0]

    def hooks(self, resource_name: str) -> frozenset[str]:
        return registry.rules_for(self.resource_registry, resource_name, "hooks")

    def restricted_actions(self, resource_name: str) -> frozenset[str]:
        return registry.rules_for(self.resource_registry, resource_name, "restricted_actions")

    def for_child(
        self,
        resource_name: str,
        parameters: Mapping[str, Any],
        used_type: str | None = None,
        exists: Callable[[str], bool] = _any_type,
    ) -> "Environment":
        """For a nested stack. `used_type` is the type as written, which the child may then wrap."""
        used_entry: Path = ()
        if used_type is not None:
            end, entry = registry.trace(self.resource_registry, used_type, resource_name, exists)
            used_entry = entry if is_template_name(end) else ()
        return Environment(
            dict(parameters),
            self.parameter_defaults,
            registry.for_child(self.resource_registry, resource_name, used_entry),
            event_sinks=self.event_sinks,
        )


@few_hints()
def merge_environments(
    template: Template,
    base: Mapping[str, Any] | str | None,
    files: Sequence[tuple[str, str]],
    given: Mapping[str, Any],
    warn: Callable[[Problem], None] | None = None,
    *,
    all_files: Mapping[str, str] | None = None,
    given_wins: bool = False,
) -> Environment:
    """A request's `environment`, `environment_files` and `parameters` as one environment.

    As in Heat, `given` overrides `base` and the files override `given`. With files, `base` is
    ignored: clients send their own merge of the files there. `all_files` supplies the nested
    templates, whose parameters have merge strategies too. With `given_wins`, `given` comes last.
    """
    merger = _Merger(template, all_files or {})
    if base and not files:
        merger.add(base, "environment")
    merger.add_given({} if given_wins else given)
    for name, text in files:
        merger.add(text, name)
    if given_wins:
        merger.add_given(given)
    if errors := [problem for problem in merger.problems if not problem.warning]:
        raise TemplateError(*errors)
    if warn is not None:
        for problem in merger.problems:
            warn(problem)
    return replace(Environment.from_dict(merger.sections), origins=merger.origins)


class _Merger:
    def __init__(self, template: Template, all_files: Mapping[str, str]) -> None:
        self._template = template
        self._all_files = all_files
        self._given: Mapping[str, Any] = {}
        self._strategies: dict[str, str] = {}
        self.sections: dict[str, Any] = {name: kind() for name, kind in _SECTIONS.items()}
        self.origins: dict[str, Place] = {}
        self.problems: list[Problem] = []

    def add_given(self, given: Mapping[str, Any]) -> None:
        self._given = given
        self.sections["parameters"].update(given)
        self.origins = {name: place for name, place in self.origins.items() if name not in given}

    def add(self, source: Mapping[str, Any] | str, name: str) -> None:
        try:
            document = load_document(source, name)
        except TemplateError as error:
            self.problems += error.problems
            return
        report = Report(document)
        sections = _read_sections(document, report)
        strategies = sections.pop("parameter_merge_strategies", {})
        for section, content in sections.items():
            merged = self.sections[section]
            if section in ("parameters", "parameter_defaults"):
                self._add_values(section, content, strategies, report)
            elif isinstance(merged, list):
                merged += [item for item in content if item not in merged]
            elif merged:
                merged |= {key: entry for key, entry in content.items() if entry is not None}
            else:
                merged |= content
        self.problems += report.problems

    def _add_values(
        self, section: str, values: dict[str, Any], strategies: dict[str, Any], report: Report
    ) -> None:
        merged = self.sections[section]
        is_first = not merged
        for name, value in values.items():
            path = (section, name)
            if value is None and not is_first:
                continue
            strategy = "overwrite" if value is None else self._strategy(path, strategies, report)
            if is_first:
                merged[name] = value
            elif section == "parameters" and not self._declared(name):
                hint = did_you_mean(name, self._template.parameters)
                report.warn(path, f"The template has no such parameter, so this is ignored.{hint}")
                continue
            elif strategy != "overwrite" and (parameter := self._declared(name)):
                with report.catching(path, "InvalidMergeStrategyForParam"):
                    deep = strategy == "deep_merge"
                    merged[name] = merge_values(parameter, merged.get(name), value, deep=deep)
            else:
                if section == "parameters" and self._given.get(name, value) != value:
                    report.warn(path, f'This overrides the value given for "{name}".')
                merged[name] = value
            if section == "parameters":
                self.origins[name] = report.document.place(*path)

    def _strategy(self, path: tuple[str, str], strategies: dict[str, Any], report: Report) -> str:
        """The first file that sets a parameter fixes its strategy."""
        name = path[1]
        fallback = strategies.get("default")
        fallback = fallback if fallback in STRATEGIES else "overwrite"
        strategy = strategies.get(name, self._strategies.get(name))
        strategy = strategy if strategy in STRATEGIES else fallback
        fixed = self._strategies.setdefault(name, strategy)
        if fixed != strategy and self._declared(name):
            message = f'The merge strategy "{strategy}" conflicts with the earlier "{fixed}".'
            report.error(path, message, "ConflictingMergeStrategyForParam")
        return fixed

    def _declared(self, name: str) -> Parameter | None:
        return self._template.parameters.get(name) or self._nested_parameters.get(name)

    @cached_property
    def _nested_parameters(self) -> dict[str, Parameter]:
        parameters: dict[str, Parameter] = {}
        for name, text in self._all_files.items():
            if isinstance(text, str) and any(key in text for key in VERSION_KEYS):
                with suppress(TemplateError):
                    parameters |= parse_template(text, name).parameters
        return parameters


def _read_sections(document: Document, report: Report) -> dict[str, Any]:
    report.add(document.warnings)
    data = report.as_map((), {} if document.data is None else document.data)
    report.check_keys((), data, _SECTIONS)
    sections: dict[str, Any] = {}
    for name, content in data.items():
        if name in _SECTIONS and (content or content is None):
            with report.catching((name,)):
                expect(content, "This section", _SECTIONS[name])
                sections[name] = content
    registry.check_registry(sections.get("resource_registry", {}), ("resource_registry",), report)
    for name, strategy in sections.get("parameter_merge_strategies", {}).items():
        if strategy not in STRATEGIES:
            message = f'The strategy "{strategy}" is ignored. Use one of: {", ".join(STRATEGIES)}.'
            report.warn(("parameter_merge_strategies", name), message)
    if "event_sinks" in sections:
        report.warn(("event_sinks",), "Event sinks are not supported: they will receive nothing.")
    return sections
