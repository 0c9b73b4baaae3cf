"""A template as written, with everything that can be checked without parameter values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from stoker.hot import limits
from stoker.hot.declarations import read_parameter
from stoker.hot.functions.arguments import expect, kind_of
from stoker.hot.loading import Document, Path, load_document
from stoker.hot.lookalikes import warn_of_lookalikes
from stoker.hot.parameters import Parameter
from stoker.hot.problems import Problem, TemplateError, did_you_mean, few_hints
from stoker.hot.report import Report
from stoker.hot.versions import VERSION_KEYS, VERSIONS, Version, find_version

_RESOURCE_KEYS = (
    *("type", "properties", "metadata", "depends_on"),
    *("deletion_policy", "update_policy", "description"),
)


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """Shared between stacks: change nothing in it."""

    name: str
    raw: dict[str, Any] = field(repr=False)
    version: str  # as written: a date or a release name
    dialect: Version
    description: str
    parameters: dict[str, Parameter] = field(repr=False)
    parameter_groups: list[Any]
    output_names: tuple[str, ...]
    problems: tuple[Problem, ...]
    document: Document = field(repr=False)

    @property
    def is_cfn(self) -> bool:
        return self.dialect.is_cfn

    def section(self, name: str) -> dict[str, Any]:
        """A section by its HOT name; empty if it is absent or not a map."""
        found = self.raw.get(self.dialect.spell(name))
        return found if isinstance(found, dict) else {}


def parse_template(source: str | bytes | Mapping[str, Any], name: str = "template") -> Template:
    """Raises TemplateError only for what is no template at all; see `Template.problems`."""
    if isinstance(source, str | bytes):
        return _parse_text(source, name, limits.active)
    if not isinstance(source, Mapping):
        return _read(Document(name, source))
    return _read(load_document(source, name))


@lru_cache(maxsize=128)
def _parse_text(text: str | bytes, name: str, allowed: limits.TemplateLimits) -> Template:
    """`allowed` is only part of the cache's key."""
    return _read(load_document(text, name))


@few_hints()
def _read(document: Document) -> Template:
    raw = {} if document.data is None else document.data
    if not isinstance(raw, dict):
        message = f"The template is not a JSON object or YAML mapping: it is {kind_of(raw)}."
        raise TemplateError(Problem(message, document.place()))
    version = _read_version(raw, document)
    report = Report(document)
    report.add(document.warnings)
    _check_sections(raw, version, report)

    def section(name: str) -> dict[str, Any]:
        key = version.spell(name)
        return report.as_map((key,), raw.get(key) or {})

    if len(section("resources")) > (most := limits.active.most_resources):
        raise TemplateError(limits.too_many_resources(most, document.place()))
    parameters = {
        name: read_parameter(name, body, version, report)
        for name, body in section("parameters").items()
    }
    groups = _read_groups(raw.get("parameter_groups") or [], parameters, report)
    sound = None
    for name, body in section("resources").items():
        if body is None or body is not sound:  # a group's members are one and the same map
            _check_resource(name, body, version, report)
            sound = body if report.is_empty else None
    for name, body in section("outputs").items():
        _check_output((version.spell("outputs"), name), body, version, report)
    if version.has_conditions:
        key = version.spell("conditions")
        for name, body in report.as_map((key,), raw.get(key, {})).items():
            warn_of_lookalikes(body, (key, name), version, report)
    return Template(
        name=document.name,
        raw=raw,
        version=raw[version.key],
        dialect=version,
        description=str(raw.get(version.spell("description")) or "No description"),
        parameters=parameters,
        parameter_groups=groups,
        output_names=tuple(section("outputs")),
        problems=tuple(report.problems),
        document=document,
    )


def _read_version(raw: dict[str, Any], document: Document) -> Version:
    keys = [key for key in VERSION_KEYS if isinstance(raw.get(key), str)]
    path: Path = tuple(key for key in VERSION_KEYS if key in raw)[:1]
    if len(keys) > 1:
        cause = f"it is ambiguous, being given by {' and '.join(keys)}."
    elif not path:
        cause = f'Template format version not found. Add "{VERSIONS[-1].key}: {VERSIONS[-1].date}".'
    else:
        key = keys[0] if keys else str(path[0])
        if version := find_version(f"{key}.{raw[key]}"):
            return version
        known = [label for v in VERSIONS if v.key == key for label in (v.date, *v.aliases)]
        cause = f'"{raw[key]}" should be one of: {", ".join(known)}.'
    message = f"The template version is invalid: {cause}"
    raise TemplateError(Problem(message, document.place(*path), "InvalidTemplateVersion"))


def _check_sections(raw: dict[str, Any], version: Version, report: Report) -> None:
    names = ["description", "parameters", "resources", "outputs"]
    names += ["mappings"] if version.is_cfn else ["parameter_groups"]
    names += ["conditions"] if version.has_conditions else []
    allowed = [*map(version.spell, names), version.key]
    for key in raw:
        if key not in allowed:
            too_old = key == "conditions" and not version.is_cfn
            hint = " It needs version 2016-10-14." if too_old else did_you_mean(key, allowed)
            message = f"The template section is invalid: {key}.{hint}"
            report.error((key,), message, "InvalidTemplateSection")


def _read_groups(groups: Any, parameters: Mapping[str, Parameter], report: Report) -> list[Any]:
    if not isinstance(groups, list):
        report.error(("parameter_groups",), f"This must be a list, not {kind_of(groups)}.")
        return []
    grouped = set()
    for index, group in enumerate(groups):
        path = ("parameter_groups", index, "parameters")
        names = group.get("parameters") if isinstance(group, dict) else None
        if not isinstance(names, list):
            report.error(path, "Each parameter group needs a list of parameters.")
            continue
        for position, name in enumerate(names):
            if not isinstance(name, str) or name not in parameters:
                hint = did_you_mean(name, parameters)
                report.error((*path, position), f'There is no parameter "{name}".{hint}')
            elif name in grouped:
                report.error((*path, position), f'"{name}" may be in one parameter group only.')
            else:
                grouped.add(name)
    return groups


def _check_resource(name: str, body: Any, version: Version, report: Report) -> None:
    spell = version.spell
    path = (spell("resources"), name)
    if report.as_map(path, body) is not body:
        return
    keys = [*_RESOURCE_KEYS, *(["condition"] if version.has_conditions else [])]
    keys += ["external_id"] if version.since("2016-10-14") else []
    report.check_keys(path, body, list(map(spell, keys)), warning=version.is_cfn)
    if not body.get(spell("type")):
        report.error(path, f'Each resource must contain a "{spell("type")}" key.')
    for key in spell("type"), spell("description"):
        if not isinstance(body.get(key, ""), str):
            report.error((*path, key), f"This must be a string, not {kind_of(body[key])}.")
    if (key := spell("depends_on")) in body:
        with report.catching((*path, key)):
            expect(body[key], "This", str, list)
            for needed in body[key] if isinstance(body[key], list) else ():
                expect(needed, "Each name", str)
    for key in spell("properties"), spell("metadata"):
        warn_of_lookalikes(body.get(key), (*path, key), version, report)


def _check_output(path: Path, body: Any, version: Version, report: Report) -> None:
    if report.as_map(path, body) is not body:
        return
    keys = ["value", "description", *(["condition"] if version.has_conditions else [])]
    report.check_keys(path, body, list(map(version.spell, keys)), warning=True)
    key = version.spell("value")
    if key not in body:
        report.error(path, f'Each output must contain a "{key}" key.')
    warn_of_lookalikes(body.get(key), (*path, key), version, report)
