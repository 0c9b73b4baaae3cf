"""The functions that came from CloudFormation."""

import json
import re
from operator import itemgetter
from types import NoneType
from typing import Any

from stoker.hot.expressions import Call, Evaluation, Function
from stoker.hot.functions import references, strings
from stoker.hot.functions.arguments import expect, list_of
from stoker.hot.problems import Problem, TemplateError, did_you_mean
from stoker.hot.scope import Runner
from stoker.hot.unknown import UNKNOWN, is_known

_MEMBER = re.compile(r"\.member\.([0-9]+)\.(.*)")


def _parameter_ref(name: Any, evaluation: Evaluation) -> Any:
    expect(name, "The name", str)
    bindings = evaluation.bindings
    if name not in bindings.parameters:
        hint = did_you_mean(name, [*bindings.parameters, *bindings.resources])
        raise references.bad_reference(name, f"there is no such parameter or resource.{hint}")
    return evaluation.fresh(references.read_parameter(name, evaluation))


def _find_in_map(keys: list[Any], evaluation: Evaluation) -> Any:
    found = evaluation.bindings.document.data.get("Mappings") or {}
    for key in keys:
        if key is UNKNOWN:
            return UNKNOWN
        expect(found, "Each level of a mapping", dict)
        expect(key, "Each key", str, int, float)
        if key not in found:
            raise ValueError(f'The mapping has no key "{key}".{did_you_mean(key, found)}')
        found = found[key]
    return evaluation.fresh(found)


def _select(arguments: list[Any], evaluation: Evaluation) -> Any:
    index, items = arguments
    if isinstance(items, str) and items:
        try:
            items = json.loads(items)
        except ValueError:
            raise ValueError("A string to select from must be JSON.") from None
    if items in (None, ""):
        return ""
    expect(items, "What is selected from", list, dict)
    if UNKNOWN in (index, items):
        return UNKNOWN
    if isinstance(items, dict):
        expect(index, "The key", str)
        return items.get(index, "")
    try:
        return items[int(index)]
    except IndexError:
        return ""
    except (TypeError, ValueError):
        raise ValueError("The index must be a whole number.") from None


def _split(arguments: list[Any], evaluation: Evaluation) -> Any:
    expect(arguments[0], "The delimiter", str)
    return strings.split(arguments[0], arguments[1], evaluation)


def _check_replace(arguments: Any) -> None:
    list_of("[params, text]", 2)(arguments)
    expect(arguments[0], "The params", dict, Call)


def _replace(arguments: list[Any], evaluation: Evaluation) -> Any:
    params, template = arguments
    return strings.STR_REPLACE_SCALARS.apply({"params": params, "template": template}, evaluation)


def _base64(text: Any, evaluation: Evaluation) -> Any:
    expect(text, "The argument", str)
    return text


def _check_member_list(arguments: Any) -> None:
    list_of("[key field, value field, list]", 3)(arguments)
    expect(arguments[0], "The key field", str)
    expect(arguments[1], "The value field", str)


def _member_list_to_map(arguments: list[Any], evaluation: Evaluation) -> Any:
    key_field, value_field, entries = arguments
    expect(entries, "The member list", list)
    if not is_known(entries):
        return UNKNOWN
    members: dict[int, dict[str, str]] = {}
    for entry in entries:
        expect(entry, "Each member", str)
        name, separator, value = entry.partition("=")
        if not separator:
            raise ValueError("Each member must have the form .member.0.Field=value.")
        if match := _MEMBER.match(name):
            members.setdefault(int(match[1]), {})[match[2]] = value
    return {
        member[key_field]: member[value_field]
        for _, member in sorted(members.items())
        if key_field in member and value_field in member
    }


def removed(successor: str) -> Function:
    """Stands for a function that later HOT versions refuse, rather than take for data."""

    def refuse(arguments: Any, context: Evaluation | Runner) -> None:
        message = f"This function is not supported in this version of HOT. {successor}"
        raise TemplateError(Problem(message))

    return Function("", refuse, validate=refuse)


# The compiler turns a Ref into one of these: GET_RESOURCE if it names a resource.
PARAMETER_REF = Function("The value of a parameter.", _parameter_ref)
REF = Function(
    "The id of a resource, or the value of a parameter.",
    _parameter_ref,
    lambda name: expect(name, "The name", str, int, float, NoneType),
)
FIND_IN_MAP = Function(
    "A value from the Mappings section.",
    _find_in_map,
    list_of("[mapping, key, key]", 3),
    positional=True,
)
GET_AZS = Function(
    "The names of the availability zones.",
    lambda region, evaluation: list(evaluation.bindings.zones()),
)
SELECT = Function(
    "One item of a list or a map.",
    _select,
    list_of("[index, collection]", 2),
    positional=True,
    recasts=itemgetter(1),
)
SPLIT = Function(
    "Text cut at a delimiter.",
    _split,
    list_of("[delimiter, text]", 2),
    positional=True,
    recasts=itemgetter(1),
)
REPLACE = Function(
    strings.STR_REPLACE.description,
    _replace,
    _check_replace,
    positional=True,
    recasts=itemgetter(1),
)
BASE64 = Function("The text unchanged: user data is encoded when it is sent.", _base64)
MEMBER_LIST_TO_MAP = Function(
    "A map made from a list of .member.N.Field=value strings.",
    _member_list_to_map,
    _check_member_list,
    positional=True,
    recasts=itemgetter(2),
)
RESOURCE_FACADE = references.facade_with(
    {"Metadata": "metadata", "DeletionPolicy": "deletion_policy", "UpdatePolicy": "update_policy"}
)
