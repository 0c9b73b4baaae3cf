"""Reads the declarations of parameters and their constraints."""

import re
from collections.abc import Iterator
from typing import Any

from stoker.hot.constraints import (
    AllowedPattern,
    AllowedValues,
    Constraint,
    Custom,
    Length,
    Modulo,
    Range,
)
from stoker.hot.functions.arguments import expect
from stoker.hot.loading import Path
from stoker.hot.parameters import CFN_TYPE_NAMES, Parameter
from stoker.hot.problems import nearest_or_all
from stoker.hot.report import Report
from stoker.hot.scalars import to_number
from stoker.hot.versions import Version

BAD_SCHEMA = "InvalidSchemaError"

_HOT_KEYS = (
    *("type", "description", "default", "schema"),
    *("constraints", "hidden", "label", "immutable"),
)
_CFN_KEYS = (
    *("Type", "Default", "NoEcho", "Description", "Label", "ConstraintDescription"),
    *("AllowedValues", "AllowedPattern", "MinLength", "MaxLength", "MinValue", "MaxValue"),
)
# The parameter types that each rule suits. Of several rules in one entry, the first here counts.
_RULES = {
    "modulo": ("number",),
    "range": ("number",),
    "length": ("string", "comma_delimited_list", "json"),
    "allowed_values": ("string", "number", "boolean", "comma_delimited_list"),
    "allowed_pattern": ("string",),
    "custom_constraint": ("string", "number", "boolean", "comma_delimited_list"),
}


def read_parameter(name: str, body: Any, version: Version, report: Report) -> Parameter:
    """Always gives a parameter, so that one mistake does not also break each use of it."""
    path = (version.spell("parameters"), name)
    place = report.document.place(*path)
    if not isinstance(body, dict):
        report.as_map(path, body, BAD_SCHEMA)
        return Parameter(name, "string", place=place)
    keys = (*_HOT_KEYS, "tags") if version.since("2018-03-02") else _HOT_KEYS
    report.check_keys(path, body, _CFN_KEYS if version.is_cfn else keys, BAD_SCHEMA)
    type_name = _read_type(path, body, version, report)
    constraints = []
    entries = _cfn_rules(path, body) if version.is_cfn else _hot_rules(path, body, version, report)
    for rule_path, rule, argument, description in entries:
        with report.catching(rule_path, BAD_SCHEMA):
            constraint = _read_constraint(rule, argument, description)
            if type_name and type_name not in _RULES[rule]:
                raise ValueError(f"The {rule} constraint is invalid for type {type_name}.")
            constraints += [constraint] if type_name else []
    tags = body.get("tags", [])
    if not isinstance(tags, list):
        report.error((*path, "tags"), "The tags must be a list.", BAD_SCHEMA)
    return Parameter(
        name,
        type_name or "string",
        default=body.get(version.spell("default")),
        hidden=bool(body.get("hidden")) or str(body.get("NoEcho")).lower() == "true",
        immutable=bool(body.get("immutable")),
        label=body.get(version.spell("label")) or name,
        description=body.get(version.spell("description")) or "",
        tags=tuple(tags) if isinstance(tags, list) else (),
        constraints=tuple(constraints),
        place=place,
    )


def _read_type(path: Path, body: dict[str, Any], version: Version, report: Report) -> str | None:
    key = version.spell("type")
    types = {version.spell(name): name for name in CFN_TYPE_NAMES}
    if key not in body:
        report.error(path, f'Missing parameter type: add "{key}".', BAD_SCHEMA)
    elif str(body[key]) not in types:
        hint = nearest_or_all(body[key], types)
        report.error((*path, key), f"Invalid type ({body[key]}).{hint}", BAD_SCHEMA)
    return types.get(str(body.get(key)))


def _hot_rules(
    path: Path, body: dict[str, Any], version: Version, report: Report
) -> Iterator[tuple[Path, str, Any, Any]]:
    path, entries = (*path, "constraints"), body.get("constraints")
    if not isinstance(entries, list):
        if entries is not None:
            report.error(path, "The constraints must be a list.", BAD_SCHEMA)
        return
    usable = [rule for rule in _RULES if rule != "modulo" or version.since("2017-02-24")]
    for index, entry in enumerate(entries):
        entry_path = (*path, index)
        if report.as_map(entry_path, entry, BAD_SCHEMA) is not entry:
            continue
        report.check_keys(entry_path, entry, (*_RULES, "description"), BAD_SCHEMA)
        rules = [rule for rule in usable if rule in entry]
        for ignored in rules[1:]:
            advice = f"This is ignored beside {rules[0]}. Give each constraint its own list item."
            report.warn((*entry_path, ignored), advice)
        if rules:
            yield (*entry_path, rules[0]), rules[0], entry[rules[0]], entry.get("description")
        elif "modulo" in entry:
            report.error(entry_path, "modulo needs version 2017-02-24 or later.", BAD_SCHEMA)
        elif entry.keys() <= {"description"}:
            report.error(entry_path, "No constraint expressed.", BAD_SCHEMA)


def _cfn_rules(path: Path, body: dict[str, Any]) -> Iterator[tuple[Path, str, Any, Any]]:
    description = body.get("ConstraintDescription")
    for rule, low, high in ("range", "MinValue", "MaxValue"), ("length", "MinLength", "MaxLength"):
        if low in body or high in body:
            yield path, rule, {"min": body.get(low), "max": body.get(high)}, description
    for rule, key in ("allowed_values", "AllowedValues"), ("allowed_pattern", "AllowedPattern"):
        if key in body:
            yield (*path, key), rule, body[key], description


def _read_constraint(rule: str, argument: Any, description: Any) -> Constraint:
    if rule == "modulo":
        return _read_modulo(argument, description)
    if rule in ("range", "length"):
        low, high = _read_numbers(argument, "min", "max")
        if low is None and high is None:
            raise ValueError(f"A {rule} needs a min, a max or both.")
        if rule == "range":
            return Range(low, high, description)
        if isinstance(low, float) or isinstance(high, float):
            raise ValueError("A length must be a whole number.")
        return Length(low, high, description)
    if rule == "allowed_values":
        expect(argument, "The allowed values", list)
        return AllowedValues(tuple(argument), description)
    expect(argument, f"The {rule}", str)
    if rule == "custom_constraint":
        return Custom(argument, description)
    try:
        re.compile(argument)
    except (re.error, OverflowError) as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None
    return AllowedPattern(argument, description)


def _read_modulo(argument: Any, description: Any) -> Modulo:
    step, offset = _read_numbers(argument, "step", "offset")
    if step is None or offset is None:
        raise ValueError("A modulo needs both a step and an offset.")
    if step % 1 or offset % 1:
        raise ValueError("The step and the offset must be whole numbers.")
    if abs(offset) >= abs(step) or step * offset < 0:
        raise ValueError("The offset must be nearer to zero than the step, and of the same sign.")
    return Modulo(step, offset, description)


def _read_numbers(argument: Any, *keys: str) -> list[int | float | None]:
    expect(argument, "The constraint", dict)
    for key in argument:
        if key not in keys:
            raise ValueError(f'Invalid key "{key}". Use {" and ".join(keys)}.')
    return [None if argument.get(key) is None else to_number(argument[key]) for key in keys]
