"""The inputs that a deployment hands its guest."""

from typing import Any

from stoker.model.context import Context
from stoker.model.credentials import login, signed_url, stack_path
from stoker.model.records import Config, Json


def given_inputs(source: Config | None, values: Json) -> list[Json]:
    """The config's inputs with their values, then the values that it did not declare."""
    declared = {item["name"]: item for item in (source.inputs if source else ())}
    filled = [
        item | {"value": values.get(key, item.get("default"))} for key, item in declared.items()
    ]
    return filled + [_input(key, value) for key, value in values.items() if key not in declared]


def standard_inputs(
    context: Context, action: str, ticket: str, swift_url: str | None
) -> list[Json]:
    """What the agent needs to know, and how it is to answer."""
    transport = context.properties["signal_transport"]
    values = {
        "server_id": context.properties["server"],
        "action": action,
        "stack_id": stack_path(context.stack),
        "resource_name": context.object.resource,
        "signal_transport": transport,
    }
    if transport == "CFN_SIGNAL":
        values |= {"signal_id": signed_url(context, ticket=ticket), "signal_verb": "POST"}
    elif transport == "TEMP_URL_SIGNAL":
        values |= {"signal_id": swift_url, "signal_verb": "PUT"}
    elif transport == "HEAT_SIGNAL":
        values |= login(context, ticket)
        values["username"] = values["user_id"]
    # The agent would turn a null region into the text "None".
    return [_input(f"deploy_{key}", value) for key, value in values.items() if value is not None]


def _input(name: str, value: Any) -> Json:
    return {"name": name, "type": "String", "value": value}
