"""A template that wraps one resource type: a parameter per property, an output per attribute."""

from collections.abc import Mapping

from stoker.hot.constraints import Custom
from stoker.hot.parameters import Parameter
from stoker.model.records import Json
from stoker.model.schema import Attribute, Property, Schema

_PARAMETER_TYPES = {
    "string": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "list": "comma_delimited_list",
    "map": "json",
    "any": "json",
}


def as_hot(type_name: str, schema: Schema, attributes: Mapping[str, Attribute]) -> Json:
    name = type_name.rpartition("::")[2]
    outputs = {
        key: {"description": each.description, "value": {"get_attr": [name, key]}}
        for key, each in attributes.items()
    }
    properties = {key: {"get_param": key} for key in schema}
    return {
        "heat_template_version": "2016-10-14",
        "description": f"Initial template of {name}",
        "parameters": {key: _hot_parameter(_parameter(key, it)) for key, it in schema.items()},
        "resources": {name: {"type": type_name, "properties": properties}},
        "outputs": outputs | {"OS::stack_id": {"value": {"get_resource": name}}},
    }


def as_cfn(type_name: str, schema: Schema, attributes: Mapping[str, Attribute]) -> Json:
    name = type_name.rpartition("::")[2]
    outputs = {
        key: {"Description": each.description, "Value": {"Fn::GetAtt": [name, key]}}
        for key, each in attributes.items()
    }
    properties = {
        key: {"Fn::Split": [",", {"Ref": key}]} if each.type == "list" else {"Ref": key}
        for key, each in schema.items()
    }
    return {
        "HeatTemplateFormatVersion": "2012-12-12",
        "Description": f"Initial template of {name}",
        "Parameters": {key: _cfn_parameter(_parameter(key, it)) for key, it in schema.items()},
        "Resources": {name: {"Type": type_name, "Properties": properties}},
        "Outputs": outputs | {"OS::stack_id": {"Value": {"Ref": name}}},
    }


FORMATS = {"cfn": as_cfn, "hot": as_hot}


def _parameter(name: str, declared: Property) -> Parameter:
    return Parameter(
        name,
        _PARAMETER_TYPES[declared.type],
        declared.default,
        description=declared.description,
        constraints=tuple(it for it in declared.all_constraints if not isinstance(it, Custom)),
    )


def _hot_parameter(parameter: Parameter) -> Json:
    shown = {
        "type": parameter.type,
        "description": parameter.description or None,
        "default": parameter.default,
        "constraints": [each.as_dict() for each in parameter.constraints] or None,
    }
    return {key: value for key, value in shown.items() if value is not None}


def _cfn_parameter(parameter: Parameter) -> Json:
    described = parameter.describe()
    return {key: value for key, value in described.items() if key not in ("NoEcho", "Label")}
