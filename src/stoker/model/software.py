"""The shape of software configs and deployments, which templates, guests and the API share."""

import json
from datetime import UTC, datetime
from typing import Any

from stoker.model.records import Config, Deployment, Json
from stoker.model.schema import Anything, Boolean, List, Map, String
from stoker.model.values import convert

UNGROUPED = "Heat::Ungrouped"
VALUE_TYPES = {
    "String": "string",
    "Number": "number",
    "CommaDelimitedList": "list",
    "Json": "map",
    "Boolean": "boolean",
}

_NAMED = {
    "name": String("The name that the guest knows it by.", required=True),
    "description": String("What it is for."),
    "type": String("The type of its value.", default="String", choices=tuple(VALUE_TYPES)),
}
INPUTS = List(
    "The values that a deployment gives it.",
    of=Map(
        of={
            **_NAMED,
            "default": Anything("Its value if the deployment gives none."),
            "replace_on_change": Boolean("A new value replaces the deployment.", default=False),
        }
    ),
)
OUTPUTS = List(
    "The values that the guest reports back.",
    of=Map(
        of={
            **_NAMED,
            "error_output": Boolean("The deployment fails if this is reported.", default=False),
        }
    ),
)


def declared_inputs(inputs: list[Json]) -> list[Json]:
    """Inputs as they are stored, each default in its own type. Raises ValueError."""
    declared = []
    for given in inputs:
        item = {key: value for key, value in given.items() if key != "replace_on_change" or value}
        if item.get("default", "") != "":
            try:
                item["default"] = _typed(VALUE_TYPES[item["type"]], item["default"])
            except ValueError:
                message = f'The default of input "{item["name"]}" is not a valid {item["type"]}'
                raise ValueError(message) from None
        declared.append(item)
    return declared


def _typed(value_type: str, value: Any) -> Any:
    match value_type, value:
        case "list", str():
            return value.split(",")
        case "map", str():
            return json.loads(value)
        case "map", list():
            return value
    return convert(value_type, value)


def show_config(config: Config) -> Json:
    """The form in which guests are given it."""
    return {
        "id": config.id,
        "name": config.name,
        "group": config.group,
        "creation_time": _iso(config.created_at),
        "config": config.config,
        "inputs": config.inputs,
        "outputs": config.outputs,
        "options": config.options,
    }


def show_offer(configs: list[Config]) -> list[Json]:
    """In the order that the guest is to run them."""
    return [show_config(config) for config in sorted(configs, key=lambda each: each.name or "")]


def show_deployment(deployment: Deployment) -> Json:
    updated = {"updated_time": _iso(deployment.updated_at)} if deployment.updated_at else {}
    return {
        "id": deployment.id,
        "server_id": deployment.server_id,
        "config_id": deployment.config_id,
        "input_values": deployment.input_values,
        "output_values": deployment.output_values,
        "action": deployment.action,
        "status": deployment.status,
        "status_reason": deployment.reason,
        "creation_time": _iso(deployment.created_at),
        **updated,
    }


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
