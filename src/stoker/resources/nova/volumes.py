"""Attaching a volume to a server and detaching it, which takes both Nova and Cinder."""

from stoker.cloud.api import segment
from stoker.model.context import Cloud
from stoker.model.records import Json
from stoker.model.steps import Failure, Steps, Wait
from stoker.resources.nova.calls import patiently, server_url


def read_volume(cloud: Cloud, volume_id: str) -> Json | None:
    reply = cloud.api("block-storage").read(f"/volumes/{segment(volume_id)}")
    return reply["volume"] if reply else None


def attachment_to(volume: Json | None, server_id: str) -> Json | None:
    """Cinder's record of a finished attachment."""
    attachments = volume["attachments"] if volume else ()
    return next((item for item in attachments if item["server_id"] == server_id), None)


def read_attachment(cloud: Cloud, server_id: str, volume_id: str) -> Json | None:
    """Nova's record, which is the first to appear and the last to go."""
    reply = cloud.api("compute").read(server_url(server_id, "os-volume_attachments", volume_id))
    return reply["volumeAttachment"] if reply else None


def send_attach(cloud: Cloud, server_id: str, volume_id: str, options: Json) -> None:
    attachment = {"volumeId": volume_id} | {key: value for key, value in options.items() if value}
    with patiently():
        url = server_url(server_id, "os-volume_attachments")
        cloud.api("compute").post(url, {"volumeAttachment": attachment})


def attach_volume(cloud: Cloud, server_id: str, volume_id: str, options: Json) -> Steps:
    def attached(_: Json) -> bool:
        if attachment_to(read_volume(cloud, volume_id), server_id):
            return True
        if not read_attachment(cloud, server_id, volume_id):
            raise Failure(f"Nova could not attach volume {volume_id} to server {server_id}")
        return False

    if not read_attachment(cloud, server_id, volume_id):
        send_attach(cloud, server_id, volume_id, options)
    yield Wait(f"volume {volume_id} to be attached", attached)


def detach_volume(cloud: Cloud, server_id: str, volume_id: str) -> Steps:
    def under_way() -> bool:
        return (read_volume(cloud, volume_id) or {}).get("status") in ("attaching", "reserved")

    def detached(_: Json) -> bool:
        return not read_attachment(cloud, server_id, volume_id)

    if not read_attachment(cloud, server_id, volume_id):
        return
    if under_way():
        yield Wait(f"volume {volume_id} to finish attaching", lambda _: not under_way())
    if (read_volume(cloud, volume_id) or {}).get("status") != "detaching":
        with patiently():
            cloud.api("compute").delete(server_url(server_id, "os-volume_attachments", volume_id))
    yield Wait(f"volume {volume_id} to be detached", detached)
