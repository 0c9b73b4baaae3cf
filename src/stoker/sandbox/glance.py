"""The image service, API v2. Images have sizes and checksums, but their data is not kept."""

import hashlib
import uuid
from http import HTTPStatus
from typing import Any

from stoker.sandbox.cloud import Cloud, new_id, timestamp
from stoker.sandbox.keystone.directory import caller_in
from stoker.sandbox.paging import after_marker, first_page
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Caller, Reply, Request, Routes, Service

BLANK_DISK = bytes(1024)

_WRITABLE: Record = {
    "name": None,
    "disk_format": None,
    "container_format": None,
    "visibility": "shared",
    "protected": False,
    "os_hidden": False,
    "min_ram": 0,
    "min_disk": 0,
    "tags": [],
}
_DIGEST = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
_READ_ONLY = {*_DIGEST, "id", "status", "created_at", "updated_at", "self", "file", "schema"}
_CHOICES = {
    "visibility": ("public", "community", "shared", "private"),
    "container_format": (None, "ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed"),
    "disk_format": (
        None,
        *["ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"],
    ),
}
_TAKE_OPERATORS = ("id", "name", "status", "container_format", "disk_format")
_NOT_FILTERS = {"limit", "marker", "sort", "sort_key", "sort_dir", "member_status", "os_hidden"}

routes = Routes()


def visible_image(cloud: Cloud, caller: Caller, id: str) -> Record | None:
    image = cloud["images"].get(id)
    if image and (image["visibility"] in ("public", "community") or _owns(caller, image)):
        return image
    return None


def add_image(cloud: Cloud, owner: str, values: Record) -> Record:
    now = timestamp()
    image = {**_WRITABLE, **dict.fromkeys(_DIGEST), "id": new_id(), "owner": owner, **values}
    return cloud["images"].put({**image, "status": "queued", "created_at": now, "updated_at": now})


def activate_image(cloud: Cloud, id: str, data: bytes) -> None:
    checksum = hashlib.md5(data, usedforsecurity=False).hexdigest()
    digest = (len(data), len(data), checksum, "sha512", hashlib.sha512(data).hexdigest())
    changes = dict(zip(_DIGEST, digest, strict=True))
    cloud["images"].update(id, {**changes, "status": "active", "updated_at": timestamp()})


@routes.on("GET", "", anonymous=True)
def versions(request: Request) -> Reply:
    links = [{"rel": "self", "href": f"{request.cloud.url}/image/v2/"}]
    return Reply({"versions": [{"id": "v2.15", "status": "CURRENT", "links": links}]}, 300)


@routes.on("GET", "/v2/images")
def index(request: Request) -> Reply:
    cloud = request.cloud
    newest_first = list(cloud["images"])[::-1]
    rest = after_marker(request, newest_first, lambda id: ApiError(400, "marker not found"))
    found = (
        _view(image)
        for image in rest
        if visible_image(cloud, request.caller, image["id"]) and _matches(request, image)
    )
    page, next_query = first_page(request, found, most=1000, default=25)
    body = {"images": page, "first": "/v2/images", "schema": "/v2/schemas/images"}
    return Reply({**body, "next": f"/v2/images?{next_query}"} if next_query else body)


@routes.on("POST", "/v2/images")
def create(request: Request) -> Reply:
    if not isinstance(request.body, dict):
        raise ApiError(400, "Malformed JSON in request body.")
    values = dict(request.body)
    try:
        id = str(uuid.UUID(str(values.pop("id", new_id()))))
    except ValueError as error:
        raise ApiError(400, "Provided object does not match schema 'image': id") from error
    if id in request.cloud["images"] or id in request.cloud["deleted_images"]:
        raise ApiError(409, f"Image with identifier {id} already exists!")
    for name, value in values.items():
        _check(request.caller, name, value)
    image = add_image(request.cloud, request.caller.project_id, {**values, "id": id})
    return Reply(_view(image), 201, ids=[id])


@routes.on("GET", "/v2/images/{id}")
def show(request: Request, id: str) -> Reply:
    return Reply(_view(_find(request, id)))


@routes.on("PATCH", "/v2/images/{id}")
def patch(request: Request, id: str) -> Reply:
    if "images-v2.1-json-patch" not in request.headers.get("content-type", ""):
        raise ApiError(415, "Unsupported Content-Type")
    image = dict(find_own_image(request, id))
    if not isinstance(request.body, list) or not all(isinstance(c, dict) for c in request.body):
        raise ApiError(400, "Request body must be a JSON array of operation objects.")
    for change in request.body:
        operation, name = change.get("op"), str(change.get("path", "")).removeprefix("/")
        name = name.replace("~1", "/").replace("~0", "~")
        if operation not in ("add", "replace", "remove") or not name:
            raise ApiError(400, f"Invalid operation: `{operation}`.")
        if operation != "add" and name not in image:
            raise ApiError(409, f"Property {name} does not exist.")
        if operation != "remove":
            _check(request.caller, name, change.get("value"))
            image[name] = change.get("value")
        elif name in {*_WRITABLE, *_READ_ONLY, "owner"}:
            raise ApiError(403, f"Property {name} may not be removed.")
        else:
            del image[name]
    return Reply(_view(request.cloud["images"].put({**image, "updated_at": timestamp()})))


@routes.on("PUT", "/v2/images/{id}/file")
def upload(request: Request, id: str) -> Reply:
    image = find_own_image(request, id)
    if image["status"] != "queued":
        raise ApiError(409, f"Image status transition from {image['status']} is not allowed")
    if not (image["disk_format"] and image["container_format"]):
        raise ApiError(400, "Properties disk_format, container_format must be set.")
    activate_image(request.cloud, id, request.body if isinstance(request.body, bytes) else b"")
    return Reply(status=204)


@routes.on("DELETE", "/v2/images/{id}")
def delete(request: Request, id: str) -> Reply:
    if find_own_image(request, id)["protected"]:
        raise ApiError(403, f"Image {id} is protected and cannot be deleted.")
    request.cloud["images"].delete(id)
    request.cloud["deleted_images"].put({"id": id})  # Glance never reuses an id
    return Reply(status=204)


def _owns(caller: Caller, image: Record) -> bool:
    return caller.is_admin or image["owner"] == caller.project_id


def _find(request: Request, id: str) -> Record:
    if image := visible_image(request.cloud, request.caller, id):
        return image
    raise ApiError(404, f"No image found with ID {id}")


def find_own_image(request: Request, id: str) -> Record:
    image = _find(request, id)
    if not _owns(request.caller, image):
        raise ApiError(403, "You are not authorized to change this image.")
    return image


def _check(caller: Caller, name: str, value: Any) -> None:
    if name in _READ_ONLY:
        raise ApiError(403, f"Attribute '{name}' is read-only.")
    if not caller.is_admin and (
        (name, value) == ("visibility", "public")
        or (name == "owner" and value != caller.project_id)
    ):
        raise ApiError(403, f"You are not authorized to set {name} to {value}.")
    if name in _CHOICES:
        valid = value in _CHOICES[name]
    elif name == "name":
        valid = isinstance(value, str | None)
    else:
        valid = type(value) is type(_WRITABLE.get(name, ""))
    if not valid:
        raise ApiError(400, f"Provided object does not match schema 'image': {name}: {value!r}")


def _choices(expression: str) -> list[str]:
    operator, colon, operand = expression.partition(":")
    if not colon:
        return [expression]
    if operator not in ("in", "eq"):
        raise ApiError(400, f"Unable to filter by unknown operator '{operator}'.")
    return operand.split(",") if operator == "in" else [operand]


def _matches(request: Request, image: Record) -> bool:
    for name in request.query.keys() - _NOT_FILTERS:
        wanted = request.param(name)
        choices = _choices(wanted) if name in _TAKE_OPERATORS else [wanted]
        if name == "tag":
            matches = set(request.query[name]) <= set(image["tags"])
        elif isinstance(image.get(name), bool):
            matches = image[name] == request.flag(name)
        else:
            matches = str(image.get(name)) in choices or (name, wanted) == ("visibility", "all")
        if not matches:
            return False
    return bool(image["os_hidden"] == request.flag("os_hidden"))


def _view(image: Record) -> Record:
    path = f"/v2/images/{image['id']}"
    return {**image, "self": path, "file": f"{path}/file", "schema": "/v2/schemas/image"}


def _error_body(error: ApiError) -> Record:
    title = HTTPStatus(error.status).phrase
    return {"message": error.message, "code": f"{error.status} {title}", "title": title}


def _owned(request: Request) -> list[Record]:
    return [
        _view(each) for each in request.cloud["images"].where("owner", request.caller.project_id)
    ]


def _seed(cloud: Cloud) -> None:
    owner = caller_in(cloud, "admin").project_id
    for name in ("cirros", "TestVM", "tmpl"):
        values = {
            "name": name,
            "disk_format": "raw",
            "container_format": "bare",
            "visibility": "public",
        }
        activate_image(cloud, add_image(cloud, owner, values)["id"], BLANK_DISK)


GLANCE = Service(
    "image", "glance", routes, error_body=_error_body, listings={"images": _owned}, seed=_seed
)
