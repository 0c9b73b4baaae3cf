"""What a server needs so that its guest can poll for deployments."""

from collections.abc import Iterator, Mapping

from stoker.hot.constraints import Length
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Map, Schema, String
from stoker.model.steps import Steps, nothing
from stoker.model.types import ResourceType
from stoker.resources.guests.polling import guest_metadata, runs_agents

POLLS_STOKER = ("POLL_SERVER_CFN", "POLL_SERVER_HEAT")

TRANSPORT_PROPERTIES: Schema = {
    "software_config_transport": String(
        "Where the guest polls: Stoker's CFN-style route, its native one, or a Swift object.",
        default="POLL_SERVER_CFN",
        choices=(*POLLS_STOKER, "POLL_TEMP_URL", "ZAQAR_MESSAGE"),
        update=True,
        field="",
    ),
    "deployment_swift_data": Map(
        "The Swift object that POLL_TEMP_URL uses. By default its names are generated.",
        default={},
        of={
            "container": String("The container's name.", constraints=[Length(min=1)]),
            "object": String("The object's name.", constraints=[Length(min=1)]),
        },
        update=True,
        field="",
    ),
}

GUEST_PROPERTIES: Schema = {
    "user_data_format": String(
        "RAW passes user_data as it is, HEAT_CFNTOOLS wraps it for the cfn tools, and "
        "SOFTWARE_CONFIG adds what the guest needs to poll for deployments.",
        default="HEAT_CFNTOOLS",
        choices=("HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG"),
        field="",
    ),
    **TRANSPORT_PROPERTIES,
}

GUEST_ATTRIBUTES: Mapping[str, Attribute] = {
    "os_collect_config": Attribute(
        "map",
        "The settings of the guest's os-collect-config, with its credentials.",
        read=lambda context: guest_metadata(context).get("os-collect-config", {}),
        follows=tuple(TRANSPORT_PROPERTIES),
        secret=True,
    ),
}


class GuestHost(ResourceType):
    """A server whose guest may run Heat's agents."""

    def calls_back(self, properties: Json) -> bool:
        """With user data, the format may serve only to name a config. Deployments then say so."""
        polls = properties.get("software_config_transport") in POLLS_STOKER
        return polls and runs_agents(properties) and not properties.get("user_data")

    def polls_deployments(self, properties: Json) -> bool:
        return runs_agents(properties)

    def shown_metadata(self, context: Context) -> Json:
        return guest_metadata(context)

    def check_guest(self, properties: Json) -> Iterator[str]:
        transport = properties.get("software_config_transport")
        if transport in ("ZAQAR_MESSAGE", "POLL_TEMP_URL"):
            yield f"{transport} is not supported. Use POLL_SERVER_CFN or POLL_SERVER_HEAT."

    def prepare_guest(self, context: Context) -> Steps:
        return nothing()

    def dismiss_guest(self, context: Context) -> Steps:
        return nothing()
