"""AWS::AutoScaling::LaunchConfiguration."""

from collections.abc import Iterator
from typing import Any

from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import String
from stoker.model.steps import Ask, Failure, Remember, Steps
from stoker.model.types import ResourceType
from stoker.resources.aws.instance import LAUNCH, check_disks
from stoker.resources.nova.server_changes import flavor_of, image_of
from stoker.resources.nova.server_view import observe_server

MODEL = String("A server whose image, flavor, key pair and groups to copy.", custom="nova.server")


def study_model(context: Context) -> Steps:
    """Keeps what the server `InstanceId` was made from as `model`, which outlasts that server."""
    if "InstanceId" not in context.properties or "model" in context.data:
        return
    server_id = context.properties["InstanceId"]
    server = yield Ask(lambda: observe_server(context.cloud, server_id))
    if not server or not image_of(server):
        raise Failure(f"Server {server_id} cannot be copied: it is gone, or boots from a volume")
    model = {
        "ImageId": image_of(server),
        "InstanceType": flavor_of(server),
        "KeyName": server.get("key_name"),
        "SecurityGroups": sorted({group["name"] for group in server.get("security_groups", ())}),
    }
    yield Remember({"model": {name: value for name, value in model.items() if value}})


class LaunchConfiguration(ResourceType):
    """What the instances of a group are made from. They get its metadata too."""

    name = "AWS::AutoScaling::LaunchConfiguration"
    needs_service = "compute"
    properties = {**LAUNCH, "InstanceId": MODEL}

    def check(self, properties: Json) -> Iterator[str]:
        yield from check_disks(properties)
        if "InstanceId" not in properties and not properties.keys() >= {"ImageId", "InstanceType"}:
            yield "If without InstanceId, ImageId and InstanceType are required."

    def settle(self, context: Context) -> Steps:
        return study_model(context)

    def reference(self, context: Context) -> Any:
        return context.object.name
