"""Tells a guest's os-collect-config where to poll, and as whom."""

from stoker.model.context import Context
from stoker.model.credentials import Credential, login, stack_path
from stoker.model.records import Json
from stoker.resources.guests.mailbox import Mailbox


def runs_agents(properties: Json) -> bool:
    """A deployed server has no format to choose: it is there for its agents alone."""
    return bool(properties.get("user_data_format", "SOFTWARE_CONFIG") == "SOFTWARE_CONFIG")


def logical_id(resource: str) -> str:
    """The `cfn` collector takes a dot for the end of the resource's name."""
    return resource.replace(".", "_")


def polls_swift(properties: Json) -> bool:
    transport = properties.get("software_config_transport")
    return runs_agents(properties) and transport == "POLL_TEMP_URL"


def polled_mailbox(context: Context) -> Mailbox:
    names, item = context.properties.get("deployment_swift_data", {}), context.object
    return Mailbox(context.cloud, names.get("container", item.name), names.get("object", item.id))


def guest_metadata(context: Context, swift_url: str | None = None) -> Json:
    """The template's metadata, with the agent's settings on top of any that it gives."""
    metadata = context.resource.metadata
    if not runs_agents(context.properties):
        return metadata
    collector, settings = _collector(context, swift_url)
    in_nova = ["ec2"] if "user_data_format" in context.properties else []
    given = metadata.get("os-collect-config")
    ours = {"collectors": [*in_nova, collector, "local"], collector: settings}
    return metadata | {"os-collect-config": (given if isinstance(given, dict) else {}) | ours}


def _collector(context: Context, swift_url: str | None) -> tuple[str, Json]:
    resource = context.object.resource
    if polls_swift(context.properties):
        return "request", {"metadata_url": swift_url or context.data.get("polled_url")}
    if context.properties.get("software_config_transport") == "POLL_SERVER_HEAT":
        place = {"stack_id": stack_path(context.stack), "resource_name": resource}
        return "heat", login(context) | place
    credential = Credential.of(context.object)
    return "cfn", {
        "metadata_url": f"{context.public_url}/v1/",
        "access_key_id": credential.key,
        "secret_access_key": credential.secret_key,
        "stack_name": context.stack.name,
        "path": f"{logical_id(resource)}.Metadata",
    }
