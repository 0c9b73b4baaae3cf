"""Changing a running server in place: its labels, its size and its image."""

import base64
import hashlib
import json
from collections.abc import Collection, Iterator

from stoker.cloud.errors import Refused
from stoker.model.context import Context
from stoker.model.records import Json, Object
from stoker.model.steps import Failure, Remember, Steps, Wait
from stoker.resources import lengths
from stoker.resources.guests.boot import boot_data
from stoker.resources.nova.calls import act, is_idle, nova, patiently, server_url

MOST_USER_DATA = 65535 // 4 * 3  # bytes; Nova's limit is on their base64
LONGEST_TAG = 60


def server_name(recorded: Object, properties: Json) -> str:
    return properties.get("name") or recorded.name


def as_text(metadata: Json) -> dict[str, str]:
    """Nova stores only text, so other values are written as JSON."""
    return {
        str(key): value if isinstance(value, str) else json.dumps(value)
        for key, value in metadata.items()
    }


def encoded_user_data(context: Context) -> str | None:
    data: str | bytes | None = boot_data(context)
    raw = data.encode() if isinstance(data, str) else data
    if raw and len(raw) > MOST_USER_DATA:  # Nova's own refusal would quote it, secrets and all
        raise Failure(_too_large("With what its format adds, the user data", len(raw)))
    return base64.b64encode(raw).decode() if raw else None


def check_sizes(properties: Json) -> Iterator[str]:
    yield from lengths.check_texts(properties, "Nova", "name")
    yield from lengths.check_metadata(properties["metadata"], "Nova", "-_:.")
    yield from lengths.check_tags(properties.get("tags"), "Nova", LONGEST_TAG, banned=",/")
    given = properties["user_data"]
    is_sent = isinstance(given, str) and properties["user_data_update_policy"] != "IGNORE"
    if is_sent and (size := len(given.encode(errors="replace"))) > MOST_USER_DATA:
        yield _too_large('"user_data"', size)


def _too_large(what: str, size: int) -> str:
    return f"{what} has {size:,} bytes, and Nova allows {MOST_USER_DATA:,}."


def user_data_digest(properties: Json) -> str:
    """Nova shows user data only to admins, so what a server was given has to be remembered."""
    return hashlib.sha256(properties["user_data"].encode()).hexdigest()


def image_of(seen: Json) -> str | None:
    """None if it boots from a volume."""
    return (seen.get("image") or {}).get("id")


def flavor_of(seen: Json) -> str | None:
    return (seen.get("flavor") or {}).get("id")


def relabel(context: Context, changed: Collection[str]) -> None:
    api, seen, wanted = nova(context), context.seen, context.properties
    name, tags = server_name(context.object, wanted), wanted.get("tags", [])
    with patiently():
        if "name" in changed and seen["name"] != name:
            api.put(server_url(context.id), {"server": {"name": name}})
        if "metadata" in changed and seen["metadata"] != wanted["metadata"]:
            api.put(server_url(context.id, "metadata"), {"metadata": wanted["metadata"]})
        if "tags" in changed and set(seen.get("tags", ())) != set(tags):
            api.put(server_url(context.id, "tags"), {"tags": tags})


def resize(context: Context) -> Steps:
    flavor = context.properties["flavor"]
    yield from _confirm_resize(context)
    if flavor_of(context.seen) == flavor:
        return
    act(context, "resize", {"flavorRef": flavor})
    yield Wait("the server to be resized", is_idle)
    if flavor_of(context.seen) != flavor:
        raise Failure(f"Nova could not resize the server to flavor {flavor}, and left it as it was")
    yield from _confirm_resize(context)


def _confirm_resize(context: Context) -> Steps:
    def confirmed(seen: Json) -> bool:
        return is_idle(seen) and seen["status"] != "VERIFY_RESIZE"

    if not confirmed(context.seen):
        act(context, "confirmResize")
        yield Wait("the resize to be confirmed", confirmed)


def rebuild(context: Context, changed: Collection[str]) -> Steps:
    """Returns whether it had to."""
    wanted, digest = context.properties, user_data_digest(context.properties)
    cause = context.operation.cause
    # A restore wipes the disk even of a server that was last built from that very image.
    restoring = context.operation.snapshot_id and context.data.get("rebuilt_by") != cause
    present = None if restoring else image_of(context.seen)
    new_image = "image" in changed and wanted.get("image") not in (None, present)
    new_user_data = (
        "user_data" in changed
        and wanted["user_data_update_policy"] == "REBUILD"
        and context.data.get("user_data_digest") != digest
    )
    if not new_image and not new_user_data:
        return False
    image = wanted.get("image") or image_of(context.seen) or _image_of_boot_volume(context)
    arguments: Json = {"imageRef": image}
    if wanted["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
        arguments["preserve_ephemeral"] = True
    if "admin_pass" in wanted:
        arguments["adminPass"] = wanted["admin_pass"]
    digest_before = context.data.get("user_data_digest")
    if new_user_data:
        arguments["user_data"] = encoded_user_data(context)
        yield Remember({"user_data_digest": None})
    try:
        act(context, "rebuild", arguments)
    except Refused:  # the disk is untouched, so going back must not rebuild it
        yield Remember({"user_data_digest": digest_before})
        raise
    restored = image if context.operation.snapshot_id else None
    yield Remember({"rebuilt_by": cause, "restored_image": restored})
    if new_user_data:
        yield Remember({"user_data_digest": digest})
    yield Wait("the server to be rebuilt", is_idle)
    if image_of(context.seen) not in (None, image):
        raise Failure(f"Nova could not rebuild the server from image {image}")
    return True


def _image_of_boot_volume(context: Context) -> str:
    attached = nova(context).get(server_url(context.id, "os-volume_attachments"))
    root = min(attached["volumeAttachments"], key=lambda item: item.get("device") or "~")
    volume = context.cloud.api("block-storage").get(f"/volumes/{root['volumeId']}")["volume"]
    if not (image := volume.get("volume_image_metadata", {}).get("image_id")):
        raise Failure("The server cannot be rebuilt: its boot volume was not made from an image")
    return str(image)


def change_password(context: Context) -> Steps:
    act(context, "changePassword", {"adminPass": context.properties["admin_pass"]})
    yield Wait("the password to be changed", is_idle)
