"""What differs between two revisions of a stack."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from stoker.engine.secrecy import Secrets, inherited_secrets, occurring
from stoker.engine.view import StackView
from stoker.hot.environment import Environment
from stoker.hot.problems import TemplateError
from stoker.hot.template import Template, parse_template
from stoker.hot.values import MASK
from stoker.model.records import Revision

OTHER_SECTIONS = ("description", "conditions", "outputs")


@dataclass(frozen=True)
class Changes:
    resources: dict[str, str] = field(default_factory=dict)  # "added", "removed" or "changed"
    parameters: dict[str, tuple[Any, Any]] = field(default_factory=dict)  # before, after; masked
    files: dict[str, str] = field(default_factory=dict)
    other: list[str] = field(default_factory=list)


class Comparer:
    """A parameter that is hidden, or holds a secret, in any of the revisions is hidden in all."""

    def __init__(self, view: StackView, revisions: list[Revision]) -> None:
        self._view = view
        self._templates = {each.id: _parsed(each) for each in revisions}
        self._hidden = {
            name
            for template in filter(None, self._templates.values())
            for name, parameter in template.parameters.items()
            if parameter.hidden
        }
        if view.stack.parent_id:  # its parameters may hold what an ancestor has generated
            view.tree.load_all()
            for each in revisions:
                secrets = inherited_secrets(each, view.revision)
                given = each.environment.get("parameters") or {}
                self._hidden |= {name for name in given if occurring(secrets, given[name])}
        self._secrets = Secrets(view)

    def between(self, old: Revision | None, new: Revision) -> Changes:
        before, after = self._facts(old), self._facts(new)
        parameters = {}
        for name in _differing(before["parameters"], after["parameters"]):
            parameters[name] = self._shown(old, name, before), self._shown(new, name, after)
        # A default may be for a hidden parameter of any nested template, so only its name is told.
        defaults = _differing(before["defaults"], after["defaults"])
        rest = _differing(before["rest"], after["rest"])
        moves = {} if new.restores else new.moves
        return Changes(
            resources=_differing(before["resources"], after["resources"]),
            parameters=parameters,
            files=_differing(before["files"], after["files"]),
            other=[
                *(f"{source} moved to {target}" for source, target in moves.items()),
                *(f"parameter_defaults.{name} {how}" for name, how in defaults.items()),
                *(f"{name} {how}" for name, how in rest.items()),
            ],
        )

    def _facts(self, revision: Revision | None) -> dict[str, Mapping[str, Any]]:
        template = self._templates[revision.id] if revision else None
        if revision is None or template is None:
            return {key: {} for key in ("resources", "parameters", "defaults", "files", "rest")}
        environment = Environment.from_dict(revision.environment)
        rest = {key: template.raw.get(template.dialect.spell(key)) for key in OTHER_SECTIONS}
        rest["resource_registry"] = {k: v for k, v in environment.resource_registry.items() if v}
        defaults = environment.parameter_defaults
        return {
            "resources": template.section("resources"),
            "parameters": dict(_values(template, environment)),
            "defaults": {k: v for k, v in defaults.items() if k not in template.parameters},
            "files": revision.files,
            "rest": {key: value for key, value in rest.items() if value},
        }

    def _shown(
        self, revision: Revision | None, name: str, facts: Mapping[str, Mapping[str, Any]]
    ) -> Any:
        if revision is None or name not in facts["parameters"]:
            return None
        if name in self._hidden:
            return MASK
        return self._secrets.within(self._view.as_of(revision.id)).mask(facts["parameters"][name])


def _values(template: Template, environment: Environment) -> Iterator[tuple[str, Any]]:
    """As text, so that the 2 of a default and the "2" of a command line are the same."""
    given = {**environment.parameter_defaults, **environment.parameters}
    for name, parameter in template.parameters.items():
        value = parameter.default if given.get(name) is None else given[name]
        try:
            yield name, parameter.as_text(parameter.parse(value))
        except ValueError:
            yield name, str(value)


def _parsed(revision: Revision) -> Template | None:
    try:
        return parse_template(revision.template, revision.template_name)
    except TemplateError:
        return None  # limits may have been lowered since it was accepted


def _differing(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, str]:
    if getattr(before, "digest", None) == getattr(after, "digest", ""):
        return {}
    found = {}
    for name in dict.fromkeys((*after, *before)):
        if name not in before or name not in after:
            found[name] = "added" if name in after else "removed"
        elif before[name] != after[name]:
            found[name] = "changed"
    return found
