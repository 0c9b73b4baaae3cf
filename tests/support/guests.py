"""Templates with guests, and an agent that a test drives by hand."""

import base64
import email
import json

from stoker.service import guests
from support.templates import ref, resource, server
from support.world import eventually


def node(port_name=None, **properties):
    basics = {
        "user_data_format": "SOFTWARE_CONFIG",
        "software_config_transport": "POLL_SERVER_HEAT",
    }
    return server(port_name, **basics | properties)


def machine(**properties):
    """A server that needs no cloud."""
    basics = {"software_config_transport": "POLL_SERVER_HEAT"}
    return resource("OS::Heat::DeployedServer", **basics | properties)


def script(**properties):
    return resource(
        "OS::Heat::SoftwareConfig", **{"group": "script", "config": "true"} | properties
    )


def deployment(kind="Software", **properties):
    basics = {"config": ref("script"), "server": ref("node"), "signal_transport": "HEAT_SIGNAL"}
    return resource(f"OS::Heat::{kind}Deployment", **basics | properties)


def files_in(text):
    """The parts of a multipart message: each one's file name, content type and text."""
    parts = (part for part in email.message_from_string(text).walk() if not part.is_multipart())
    return [
        (part.get_filename(), part.get_content_type(), part.get_payload(decode=True).decode())
        for part in parts
    ]


def user_data(world, server_id):
    (found,) = (each for each in world.sandbox.objects("servers") if each["id"] == server_id)
    return base64.b64decode(found["OS-EXT-SRV-ATTR:user_data"] or "").decode()


def agent_settings(text):
    (settings,) = (content for name, _, content in files_in(text) if name == "cfn-init-data")
    return json.loads(settings)["os-collect-config"]


def inputs_of(config):
    return {item["name"]: item["value"] for item in config["inputs"]}


class Agent:
    """Polls as one server, and answers only when it is told to."""

    def __init__(self, stack, name="node"):
        def settings():
            return stack.view.context_of(name) and stack.attribute(name, "os_collect_config")

        self.world, self.seen = stack.world, set()
        self.login = eventually(settings, "the server exists")["heat"]

    def offered(self):
        guest = guests.by_password(
            self.world.service, self.login["user_id"], self.login["password"]
        )
        return guests.poll(self.world.service, guest)[1]["deployments"]

    def next(self):
        """Waits for a config that it has not been given before."""

        def new():
            return next((each for each in self.offered() if each["id"] not in self.seen), None)

        self.seen.add((config := eventually(new, "a deployment is offered"))["id"])
        return config

    def answer(self, config, **body):
        """Returns what became of the answer."""
        service, given = self.world.service, inputs_of(config)
        guest = guests.by_password(service, given["deploy_user_id"], given["deploy_password"])
        return guests.signal(service, guest, {"deploy_status_code": 0} | body, None).outcome

    def run(self, **body):
        """Answers the next deployment, and returns its action."""
        self.answer(config := self.next(), **body)
        return inputs_of(config)["deploy_action"]
