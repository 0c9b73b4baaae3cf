"""Images' downloads, members and deactivation. Nothing is fetched, and no member can accept."""

from dataclasses import replace
from urllib.parse import urlsplit

from stoker.sandbox import glance
from stoker.sandbox.cloud import Cloud, new_id, step
from stoker.sandbox.glance import BLANK_DISK, activate_image, find_own_image
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

routes = Routes()


@routes.on("POST", "/v2/images/{id}/import")
def start_import(request: Request, id: str) -> Reply:
    image, method = find_own_image(request, id), request.payload("method")
    if image["status"] != "queued":
        raise ApiError(409, "Image needs to be in 'queued' state to use 'web-download' method")
    if method.get("name") != "web-download":
        raise ApiError(400, f"Unknown import method name '{method.get('name')}'.")
    try:
        parts = urlsplit(str(method.get("uri")))
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ApiError(400, f"URI for web-download does not pass filtering: {method.get('uri')}")
    task = {"id": new_id(), "image_id": id, "status": "processing", "message": ""}
    request.cloud["image_tasks"].put(task)
    request.cloud["images"].update(id, {"status": "importing"})
    request.cloud.soon(finish_import, task["id"], parts.hostname)
    return Reply(status=202)


@step
def finish_import(cloud: Cloud, task_id: str, host: str) -> None:
    """Every host but those under `.invalid` serves a blank disk."""
    id = cloud["image_tasks"][task_id]["image_id"]
    if id not in cloud["images"]:
        return
    if host.endswith(".invalid"):
        cloud["image_tasks"].update(task_id, {"status": "failure", "message": "No such host"})
        cloud["images"].update(id, {"status": "queued", "os_glance_failed_import": "file"})
    else:
        cloud["image_tasks"].update(task_id, {"status": "success"})
        activate_image(cloud, id, BLANK_DISK)


@routes.on("GET", "/v2/images/{id}/tasks")
def tasks(request: Request, id: str) -> Reply:
    find_own_image(request, id)
    return Reply({"tasks": request.cloud["image_tasks"].where("image_id", id)})


@routes.on("POST", "/v2/images/{id}/actions/{key}")
def act(request: Request, id: str, action: str) -> Reply:
    statuses = {"deactivate": "deactivated", "reactivate": "active"}
    if action not in statuses:
        raise ApiError(404, "The resource could not be found.")
    if (status := find_own_image(request, id)["status"]) not in statuses.values():
        raise ApiError(403, f"Not allowed to {action} image in status '{status}'")
    request.cloud["images"].update(id, {"status": statuses[action]})
    return Reply(status=204)


@routes.on("GET", "/v2/images/{id}/members")
def members(request: Request, id: str) -> Reply:
    return Reply({"members": [_view(each) for each in _members(request, id)]})


@routes.on("POST", "/v2/images/{id}/members")
def add_member(request: Request, id: str) -> Reply:
    project = request.body.get("member") if isinstance(request.body, dict) else None
    if not project or not isinstance(project, str):
        raise ApiError(400, "Member to be added not specified")
    if any(each["member_id"] == project for each in _members(request, id)):
        raise ApiError(409, f"Member {project} is duplicated for image {id}")
    member = {"id": f"{id}/{project}", "image_id": id, "member_id": project}
    return Reply(_view(request.cloud["image_members"].put(member)))


@routes.on("DELETE", "/v2/images/{id}/members/{key}")
def remove_member(request: Request, id: str, project: str) -> Reply:
    if not any(each["member_id"] == project for each in _members(request, id)):
        raise ApiError(404, f"{project} not found in the member list of the image {id}.")
    request.cloud["image_members"].delete(f"{id}/{project}")
    return Reply(status=204)


def _members(request: Request, id: str) -> list[Record]:
    if find_own_image(request, id)["visibility"] != "shared":
        raise ApiError(403, "Only shared images have members.")
    return request.cloud["image_members"].where("image_id", id)


def _view(member: Record) -> Record:
    return {"image_id": member["image_id"], "member_id": member["member_id"], "status": "pending"}


GLANCE = replace(glance.GLANCE, routes=[*glance.routes, *routes])
