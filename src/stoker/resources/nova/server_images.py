"""Snapshots of a server, which Glance keeps as images."""

import json

from stoker.cloud.api import segment
from stoker.cloud.names import exactly
from stoker.model.context import Cloud, Context
from stoker.model.records import Json
from stoker.model.steps import Failure, Made, Steps, Wait
from stoker.resources.nova.calls import act, is_idle

MARKER_KEY = "stoker_marker"


def take_image(context: Context, occasion: str) -> Steps:
    """Returns the image's id. There is one image for each occasion, however often it is asked."""
    glance, name = context.cloud.api("image"), context.object.name
    marker = f"{context.object.marker}/{occasion}"
    namesakes = glance.list("/images", "images", params={"name": exactly(name)})
    image_id = next((item["id"] for item in namesakes if item.get(MARKER_KEY) == marker), None)
    if image_id is None:
        reply = act(context, "createImage", {"name": name, "metadata": {MARKER_KEY: marker}})
        image_id = reply["image_id"]
    yield Made({"snapshot_image_id": image_id})

    def saved(seen: Json) -> bool:
        if not is_idle(seen):
            return False
        status = (glance.read(f"/images/{segment(image_id)}") or {}).get("status", "deleted")
        if status in ("killed", "deleted", "pending_delete"):
            raise Failure(f"The server's image went to status {status}", "ResourceInError")
        return bool(status == "active")

    yield Wait("the server's image to be saved", saved)
    return image_id


def delete_image(cloud: Cloud, image_id: str) -> None:
    """The image of a server that boots from a volume only points at snapshots, which go too."""
    glance, url = cloud.api("image"), f"/images/{segment(image_id)}"
    for mapping in json.loads((glance.read(url) or {}).get("block_device_mapping", "[]")):
        if mapping.get("snapshot_id"):
            cloud.api("block-storage").delete(f"/snapshots/{segment(mapping['snapshot_id'])}")
    glance.delete(url)
