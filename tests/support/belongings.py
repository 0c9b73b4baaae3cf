"""One of everything that a route's path can name."""

import re

from support.templates import attr, autoscaling, dummy, hot, resource
from support.world import eventually

SECRET = "belongs-to-one-project"
TEMPLATE = hot(
    {
        "thing": dummy(value=SECRET),
        "handle": resource("OS::Heat::WaitConditionHandle", signal_transport="HEAT_SIGNAL"),
        **autoscaling(resource("OS::Heat::None"), 0),
    },
    {"shown": attr("thing", "output")},
    description=SECRET,
)


class Belongings:
    def __init__(self, client, name):
        self.client, self.url = client, client.create(TEMPLATE, name=name)
        client.update(
            self.url, TEMPLATE | {"outputs": {**TEMPLATE["outputs"], "new": {"value": 1}}}
        )
        sent = client.send("POST", self.url + "/scale", {"group": "group", "size": 0}).json()[
            "signal"
        ]
        eventually(lambda: self._has_scaled(sent["id"]))
        snapshot = client.call("POST", self.url + "/snapshots", {"name": SECRET})
        self.stack = client.wait(self.url, "SNAPSHOT_COMPLETE")
        config = client.call("POST", "/software_configs", {"name": SECRET})["software_config"]
        wanted = {"config_id": config["id"], "server_id": "server", "status_reason": SECRET}
        deployment = client.call("POST", "/software_deployments", wanted)["software_deployment"]
        self.ids = {"software_configs": config["id"], "software_deployments": deployment["id"]}
        self.values = {
            "project_id": client.project_id,
            "stack_name": name,
            "stack_id": self.stack["id"],
            "arn": f"openstack:heat::{client.project_id}:stacks/{name}/{self.stack['id']}",
            "resource_name": "handle",
            "event_id": client.get(self.url + "/resources/handle/events")["events"][0]["id"],
            "name": "group",
            "signal_id": sent["id"],
            "output_key": "shown",
            "snapshot_id": snapshot["id"],
            "server_id": "server",
            "type_name": "OS::Heat::Value",
            "version": "heat_template_version.rocky",
        }

    def _has_scaled(self, signal_id):
        taken = self.client.get(f"{self.url}/signals/{signal_id}")["signal"]["outcome"]
        return (
            taken and not self.client.get(self.url + "/scale", group="group")["group"]["resizing"]
        )

    def path(self, route, **instead):
        """A route with a new kind of variable fails here, until there is such a thing above."""
        values = self.values | {"id": self.ids.get([*route.path.split("/"), "", ""][3])} | instead
        path = re.sub(r"\{(\w+)(:path)?\}", lambda match: values[match[1]], route.path)
        return path + "?group=group" * (route.method == "GET" and path.endswith("/scale"))

    def body(self, route):
        """One that the route accepts from the owner."""
        if route.method in ("GET", "DELETE"):
            return None
        if route.path.endswith("/actions"):
            return {"check": None}
        if route.path.endswith("{resource_name}"):
            return {"mark_unhealthy": True}
        if route.path.endswith("/signal"):
            return {}
        if route.path.endswith("/scale"):
            return {"group": "group", "size": 1}
        if route.path.endswith("/plans/apply"):
            wanted = {"stack_name": self.values["stack_name"], "template": hot({})}
            return wanted | {"digest": self.client.call("POST", "/plans", wanted)["plan"]["digest"]}
        if "software_" in route.path:
            return {"config_id": self.ids["software_configs"], "server_id": "server"}
        return {"stack_name": self.values["stack_name"], "template": hot({})}

    def state(self):
        parts = ("", "/events", "/resources", "/snapshots")
        kept = [self.url + part for part in parts] + ["/software_configs", "/software_deployments"]
        return [self.client.get(path) for path in kept]
