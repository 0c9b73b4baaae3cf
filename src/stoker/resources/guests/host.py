"""What a server needs so that its guest can poll for deployments."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from stoker.cloud.errors import Absent
from stoker.hot.constraints import Length
from stoker.hot.scope import select
from stoker.model.context import Cloud, Context
from stoker.model.credentials import Credential
from stoker.model.records import Config, Json, Object
from stoker.model.schema import Attribute, Map, Schema, String
from stoker.model.software import show_offer
from stoker.model.steps import Ask, Pause, Remember, Steps
from stoker.model.types import ResourceType
from stoker.resources.guests.mailbox import Mailbox
from stoker.resources.guests.polling import guest_metadata, polled_mailbox, polls_swift, runs_agents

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

    def mirrors_metadata(self, properties: Json) -> bool:
        return polls_swift(properties)

    def secrets(self, recorded: Object) -> Iterator[str]:
        yield from super().secrets(recorded)
        if runs_agents(recorded.properties):
            credential = Credential.of(recorded)
            yield from (credential.password, credential.secret_key)
            yield recorded.data.get("polled_url", "")

    def shown_metadata(self, context: Context) -> Json:
        return guest_metadata(context)

    def check_guest(self, properties: Json) -> Iterator[str]:
        if properties.get("software_config_transport") == "ZAQAR_MESSAGE":
            yield "ZAQAR_MESSAGE is not supported. Use POLL_SERVER_CFN or POLL_SERVER_HEAT."

    def prepare_guest(self, context: Context) -> Steps:
        """Every object that the guest was ever told to poll is kept up, so that it can move on."""
        polled = list(context.data.get("polled", []))
        if polls_swift(context.properties):
            mailbox = polled_mailbox(context)
            if (place := [mailbox.container, mailbox.name]) not in polled:
                polled.append(place)
                yield Remember({"polled": polled})
            if context.data.get("polled_now") != place:
                yield Ask(mailbox.open)
                url = yield Ask(lambda: mailbox.url("GET"))
                yield Remember({"polled_url": url, "polled_now": place})
        metadata = guest_metadata(context) if polled else None
        if metadata != context.data.get("published"):
            yield Remember({"document": metadata})
            yield from publish(context, context.id)
            yield Remember({"published": metadata})

    def dismiss_guest(self, context: Context) -> Steps:
        for container, name in context.data.get("polled", ()):
            yield Ask(Mailbox(context.cloud, container, name).remove)


def publish(context: Context, server_id: str) -> Steps:
    """Show a server's present deployments to its guest, if that polls Swift."""
    server = context.library.server(server_id)
    if server and "document" in server.data:
        write = partial(write_polled, context.cloud, server, context.library.offered)
        yield Ask(write)
        # The collector misses a change that is made within the same second as the last.
        yield Pause("Swift's clock to move on", context.now + 1)
        yield Ask(write)


def write_polled(cloud: Cloud, server: Object, offered: Callable[[str], list[Config]]) -> None:
    """Writes again if the offer changed meanwhile, so that a slow write never hides a later one."""
    written = None
    while written != (configs := offered(server.physical_id or "")):
        document = server.data["document"] | {"deployments": show_offer(configs)}
        for container, name in server.data["polled"]:
            with suppress(Absent):  # the server is being deleted
                Mailbox(cloud, container, name).write(document)
        written = configs


class DeployedServer(GuestHost):
    """A machine that Stoker did not make, but whose agents can poll it for deployments."""

    name = "OS::Heat::DeployedServer"
    properties = {
        "name": String("Its name. By default one is generated.", update=True),
        "metadata": Map("Notes about it, which `show` gives back.", update=True),
        **TRANSPORT_PROPERTIES,
    }
    attributes = {
        "name": Attribute(
            "string",
            "Its name.",
            read=lambda context: context.properties.get("name") or context.object.name,
        ),
        **GUEST_ATTRIBUTES,
    }

    def check(self, properties: Json) -> Iterator[str]:
        return self.check_guest(properties)

    def settle(self, context: Context) -> Steps:
        return self.prepare_guest(context)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        return self.prepare_guest(context)

    def delete(self, context: Context) -> Steps:
        return self.dismiss_guest(context)

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        if name != "show":
            return super().attribute(context, name, path)
        shown = {"name": self.attribute(context, "name", ()), "id": context.id}
        return select(shown | {"metadata": context.properties.get("metadata", {})}, path)
