"""A group's member as users write one, and the agent inside its server."""

import json

from stoker.model.records import Deployment, Object, Stack
from stoker.service import signals
from stoker.service.errors import Refusal
from support.templates import hot, port, ref, resource, server


def member_files(user_data="one", **nic):
    def deployment(action):
        on_node = {"server": ref("node"), "config": ref("script"), "actions": [action]}
        return resource("OS::Heat::SoftwareDeployment", **on_node)

    resources = {
        "nic": port(**nic),
        "node": server("nic", user_data=user_data, user_data_format="SOFTWARE_CONFIG"),
        "script": resource("OS::Heat::SoftwareConfig", group="script", config="true"),
        "join": deployment("CREATE"),
        "leave": deployment("DELETE"),
    }
    return {"member.yaml": json.dumps(hot(resources, {"node": ref("node")}))}


class Agents:
    """They answer deployments, but only from servers that are on the network."""

    def __init__(self, world):
        self.world, self.ran, self.exit_status = world, [], 0

    def waiting(self):
        with self.world.service.store.read() as reader:
            offered = reader.all(Deployment, project_id=self.world.caller.project_id)
            waiting = [each for each in offered if each.status == "IN_PROGRESS"]
            items = [reader.one(Object, id=each.object_id) for each in waiting]
            stacks = [reader.one(Stack, id=item.stack_id) for item in items]
        return list(zip(waiting, items, stacks, strict=True))

    def poll(self, even_unwired=False):
        wired = {nic["device_id"] for nic in self.world.sandbox.objects("ports")}
        for deployment, item, stack in self.waiting():
            if even_unwired or deployment.server_id in wired:
                self._answer(deployment, item, stack)

    def _answer(self, deployment, item, stack):
        body, bound = {"deploy_status_code": self.exit_status}, {"ticket": deployment.config_id}
        try:
            signals.signal(self.world.service, stack, item.resource, body, item=item, **bound)
        except Refusal:
            return  # it was deleted meanwhile
        self.ran.append((deployment.server_id, deployment.action))
