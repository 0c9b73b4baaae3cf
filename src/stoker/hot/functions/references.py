"""Functions that read parameters, resources, files and the parent stack."""

from collections.abc import Mapping
from math import inf
from types import NoneType
from typing import Any

from stoker.hot.expressions import Bindings, Evaluation, Function
from stoker.hot.functions.arguments import expect, list_of, usage
from stoker.hot.problems import Problem, TemplateError, did_you_mean
from stoker.hot.scope import FacadeField, select
from stoker.hot.unknown import UNKNOWN, is_known


def check_resource_name(name: Any, bindings: Bindings) -> None:
    expect(name, "The name of a resource", str)
    if name is UNKNOWN or name in bindings.resources:
        return
    if name in bindings.switched_off:
        cause = "that resource's condition is false."
    else:
        cause = "there is no such resource." + bindings.resource_hint(name)
    raise bad_reference(name, cause)


def bad_reference(name: str, cause: str) -> TemplateError:
    message = f'The specified reference "{name}" is incorrect: {cause}'
    return TemplateError(Problem(message, kind="InvalidTemplateReference"))


def read_parameter(name: Any, evaluation: Evaluation) -> Any:
    expect(name, "The name of a parameter", str)
    if name is UNKNOWN:
        return UNKNOWN
    parameters = evaluation.bindings.parameters
    if name not in parameters:
        message = f"The Parameter ({name}) was not provided."
        hint = did_you_mean(name, parameters)
        raise TemplateError(Problem(message + hint, kind="UserParameterMissing"))
    if parameters[name] is UNKNOWN:
        evaluation.unknown_parameters.append(name)
    return parameters[name]


def _get_param(arguments: Any, evaluation: Evaluation) -> Any:
    if not arguments or not isinstance(arguments, str | list):
        raise usage("name or [name, key or index, ...]")
    name, *path = [arguments] if isinstance(arguments, str) else arguments
    value = read_parameter(name, evaluation)
    for key in path:
        if value is UNKNOWN or key is UNKNOWN:
            return UNKNOWN
        # Unlike get_attr, this takes "0" for an index and gives "" when it finds nothing.
        try:
            is_index = isinstance(key, str) and not isinstance(value, dict)
            value = value[int(key) if is_index else key]
        except (LookupError, TypeError, ValueError):
            return ""
    return evaluation.fresh(value)


def _get_resource(name: Any, evaluation: Evaluation) -> Any:
    check_resource_name(name, evaluation.bindings)
    evaluation.read_a_resource = True
    return evaluation.fresh(evaluation.scope.reference(name))


def _get_attr(arguments: list[Any], evaluation: Evaluation) -> Any:
    resource, path = arguments[0], arguments[2:]
    name = arguments[1] if len(arguments) > 1 else None
    check_resource_name(resource, evaluation.bindings)
    expect(name, "The name of an attribute", str, NoneType)
    evaluation.read_a_resource = True
    if not is_known(arguments):
        return UNKNOWN
    evaluation.resources_read.add(resource)
    if name is None:
        return evaluation.fresh(evaluation.scope.attributes(resource))
    return evaluation.fresh(evaluation.scope.attribute(resource, name, path))


def _get_attr_then_select(arguments: list[Any], evaluation: Evaluation) -> Any:
    """The oldest form, in which a resource never sees the path."""
    return select(_get_attr(arguments[:2], evaluation), arguments[2:])


def _get_file(name: Any, evaluation: Evaluation) -> Any:
    expect(name, "The name of a file", str)
    files = evaluation.bindings.files
    if files.get(name) is None:
        raise ValueError(f'No content found in "files" for {name}.{did_you_mean(name, files)}')
    return evaluation.fresh(files[name])


def facade_with(fields: Mapping[str, FacadeField]) -> Function:
    def check_shape(argument: Any) -> None:
        if not isinstance(argument, str) or argument not in fields:
            raise ValueError(f"The argument must be one of: {', '.join(fields)}.")

    return Function(
        "A field of the parent's resource that this template implements.",
        lambda field, evaluation: evaluation.fresh(evaluation.scope.facade(fields[field])),
        check_shape,
    )


_ATTRIBUTE = "An attribute of a resource, or a part of one."
_ATTRIBUTE_FORM = "[resource, attribute, key or index, ...]"

GET_PARAM = Function("The value of a parameter, or a part of it.", _get_param)
GET_RESOURCE = Function("The id by which a resource is referred to.", _get_resource)
GET_ATTR_THEN_SELECT = Function(
    _ATTRIBUTE, _get_attr_then_select, list_of(_ATTRIBUTE_FORM, 2, inf), positional=True
)
GET_ATTR = Function(_ATTRIBUTE, _get_attr, list_of(_ATTRIBUTE_FORM, 2, inf), positional=True)
GET_ATTR_OR_ALL = Function(
    "An attribute of a resource, a part of one, or all of its attributes.",
    _get_attr,
    list_of(f"[resource] or {_ATTRIBUTE_FORM}", 1, inf),
    positional=True,
)
FN_GET_ATT = Function(
    "An attribute of a resource.", _get_attr, list_of("[resource, attribute]", 2), positional=True
)
# Heat's tempest plugin asks for these very words.
GET_FILE = Function("A function for including a file inline.", _get_file)
RESOURCE_FACADE = facade_with(
    {"metadata": "metadata", "deletion_policy": "deletion_policy", "update_policy": "update_policy"}
)

ATTRIBUTE_READERS = (GET_ATTR_THEN_SELECT, GET_ATTR, GET_ATTR_OR_ALL, FN_GET_ATT)


def reads_attribute(function: Function) -> bool:
    return any(function is reader for reader in ATTRIBUTE_READERS)
