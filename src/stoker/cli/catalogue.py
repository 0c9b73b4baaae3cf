"""`types`: the resource types of this installation, described from their schemas."""

import inspect
import json
from collections.abc import Iterator, Mapping
from typing import Any

from stoker.cli.errors import NotFound
from stoker.cli.terminal import Terminal, counted
from stoker.cloud.services import SERVICES
from stoker.hot.constraints import AllowedPattern, AllowedValues, Constraint, Length, Modulo, Range
from stoker.hot.problems import did_you_mean
from stoker.model.schema import Property, Schema
from stoker.model.types import ResourceType
from stoker.resources.elsewhere import unsupported_service
from stoker.resources.registry import all_types

Json = dict[str, Any]


def types(terminal: Terminal, wanted: str) -> None:
    known = all_types()
    matching = sorted(name for name in known if wanted.lower() in name.lower())
    exact = [name for name in matching if f"::{name}".lower().endswith(f"::{wanted}".lower())]
    if not matching:
        service = unsupported_service(wanted)
        hint = f" Stoker does not support {service}." if service else did_you_mean(wanted, known)
        raise NotFound(f'There is no type "{wanted}".{hint}')
    if len(exact or matching) == 1:
        described = describe(known[(exact or matching)[0]])
        terminal.document(described)
        if not terminal.as_json:
            _show(terminal, described)
        return
    shown = [name for name in matching if wanted or known[name].support != "HIDDEN"]
    summaries = {name: describe(known[name])["description"].split("\n\n")[0] for name in shown}
    terminal.document({"types": [{"name": it, "description": summaries[it]} for it in shown]})
    if not terminal.as_json:
        for name, summary in summaries.items():
            terminal.say((name, "bold"), "  ", (summary, "dim"), hang=4)
        terminal.say()
        terminal.say(f"{counted(len(shown), 'type')}. `stoker types NAME` describes one.")


def describe(kind: ResourceType) -> Json:
    paragraphs = (inspect.getdoc(kind) or "").split("\n\n")
    attributes = sorted(item for item in kind.attributes.items() if not item[1].hidden)
    return {
        "name": kind.name,
        "description": "\n\n".join(" ".join(each.split()) for each in paragraphs),
        "notes": list(_type_notes(kind)),
        "properties": list(_fields(kind.properties, "", kind.properties)),
        "update_policy": list(_fields(kind.update_policy, "", {})),
        "attributes": [
            {"name": name, "type": each.type, "description": each.description, "notes": []}
            for name, each in attributes
        ],
    }


def _type_notes(kind: ResourceType) -> Iterator[str]:
    if service := kind.service or kind.needs_service:
        title = SERVICES[service].title if service in SERVICES else service
        yield f"Needs {title}" + (f", with {kind.extension}." if kind.extension else ".")
    if kind.admin_only:
        yield "For administrators."
    if kind.same_as:
        yield f"Another name for {kind.same_as}."
    if kind.open_ended:
        yield "Takes any property."
    if caution := kind.caution():
        yield caution


def _fields(schema: Schema, prefix: str, top: Schema) -> Iterator[Json]:
    """Nested ones are named by their paths, such as `networks[].port`."""
    for key, declared in sorted(schema.items(), key=lambda item: (not item[1].required, item[0])):
        if declared.hidden:
            continue
        name, inner = prefix + key, declared.of
        notes = [*_notes(declared), *([_on_change(declared)] if schema is top else [])]
        kind = declared.type + (f" of {inner.type}" if isinstance(inner, Property) else "")
        yield {"name": name, "type": kind, "description": declared.description, "notes": notes}
        while isinstance(inner, Property):
            name, inner = f"{name}[]", inner.of
        if isinstance(inner, Mapping):
            yield from _fields(inner, f"{name}.", top)


def _notes(declared: Property) -> Iterator[str]:
    if not declared.implemented:
        yield "refused"
    if declared.required:
        yield "required"
    if declared.default not in (None, "", [], {}):
        yield f"default {json.dumps(declared.default)}"
    items = declared.of.all_constraints if isinstance(declared.of, Property) else ()
    yield from map(_rule, (*declared.all_constraints, *items))
    if declared.alias_of:
        yield f"older spelling of {declared.alias_of}"
    elif declared.deprecated:
        yield "deprecated"


def _on_change(declared: Property) -> str:
    if declared.immutable:
        return "cannot change"
    return "updates in place" if declared.update else "a change replaces it"


def _rule(constraint: Constraint) -> str:
    match constraint:
        case Length(low, high) | Range(low, high):
            bounds = f"{low} to {high}"
            if None in (low, high):
                bounds = f"at least {low}" if high is None else f"at most {high}"
            return f"length {bounds}" if isinstance(constraint, Length) else bounds
        case Modulo(step, offset):
            return f"{offset} plus a multiple of {step}"
        case AllowedValues(values):
            return "one of " + ", ".join(map(str, values))
        case AllowedPattern(pattern):
            return f"matches {pattern}"
        case _:
            return constraint.name


def _show(terminal: Terminal, described: Json) -> None:
    terminal.say((described["name"], "bold"))
    terminal.paragraph(described["description"], indent=2)
    terminal.paragraph(" ".join(described["notes"]), "dim", indent=2)
    for section in ("properties", "update_policy", "attributes"):
        if described[section]:
            terminal.heading(section.replace("_", " ").capitalize())
        for field in described[section]:
            facts = "; ".join([field["type"], *field["notes"]])
            terminal.say((field["name"], "cyan"), (f"  {facts}", "dim"), indent=2, hang=4)
            terminal.paragraph(field["description"], indent=6)
