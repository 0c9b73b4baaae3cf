"""A server's metadata, tags, addresses and consoles."""

from stoker.sandbox.cloud import new_id
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.nova import quotas, server_views
from stoker.sandbox.nova.lifecycle import AT_REST, change, find_server, require_state
from stoker.sandbox.nova.protocol import Field
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

_CONSOLE = {
    "protocol": Field(p.one_of("vnc", "spice", "serial", "mks"), required=True),
    "type": Field(p.one_of("novnc", "spice-html5", "spice-direct", "serial", "webmks"), True),
}

routes = Routes("/v2.1/servers/{id}")


@routes.on("GET", "/metadata")
def show_metadata(request: Request, id: str) -> Reply:
    return Reply({"metadata": find_server(request, id)["metadata"]})


@routes.on("PUT", "/metadata")
@routes.on("POST", "/metadata")
def write_metadata(request: Request, id: str) -> Reply:
    kept = find_server(request, id)["metadata"] if request.method == "POST" else {}
    _save_metadata(request, id, kept | _given_metadata(request, "metadata"))
    return show_metadata(request, id)


@routes.on("GET", "/metadata/{key}")
def show_metadata_item(request: Request, id: str, key: str) -> Reply:
    metadata = find_server(request, id)["metadata"]
    if key not in metadata:
        raise ApiError(404, "Metadata item was not found")
    return Reply({"meta": {key: metadata[key]}})


@routes.on("PUT", "/metadata/{key}")
def write_metadata_item(request: Request, id: str, key: str) -> Reply:
    item = _given_metadata(request, "meta")
    if list(item) != [key]:
        raise ApiError(400, "Request body and URI mismatch")
    _save_metadata(request, id, find_server(request, id)["metadata"] | item)
    return Reply({"meta": item})


@routes.on("DELETE", "/metadata/{key}")
def delete_metadata_item(request: Request, id: str, key: str) -> Reply:
    show_metadata_item(request, id, key)
    metadata = find_server(request, id)["metadata"]
    _save_metadata(request, id, {name: metadata[name] for name in metadata if name != key})
    return Reply(status=204)


@routes.on("GET", "/tags")
def show_tags(request: Request, id: str) -> Reply:
    p.require_version(request, 26)
    return Reply({"tags": find_server(request, id)["tags"]})


@routes.on("PUT", "/tags")
def replace_tags(request: Request, id: str) -> Reply:
    p.require_version(request, 26)
    given = p.checked(request, "body", request.body, {"tags": Field(p.list_of(p.tag), True)})
    _save_tags(request, id, set(given["tags"]))
    return show_tags(request, id)


@routes.on("DELETE", "/tags")
def delete_tags(request: Request, id: str) -> Reply:
    p.require_version(request, 26)
    _save_tags(request, id, set())
    return Reply(status=204)


@routes.on("PUT", "/tags/{key}")
def add_tag(request: Request, id: str, tag: str) -> Reply:
    tags = set(show_tags(request, id).body["tags"])
    _save_tags(request, id, tags | {tag})
    return Reply(status=204 if tag in tags else 201)


@routes.on("GET", "/tags/{key}")
@routes.on("DELETE", "/tags/{key}")
def check_or_delete_tag(request: Request, id: str, tag: str) -> Reply:
    tags = set(show_tags(request, id).body["tags"])
    if tag not in tags:
        raise ApiError(404, f"Instance {id} has no tag '{tag}'")
    if request.method == "DELETE":
        _save_tags(request, id, tags - {tag})
    return Reply(status=204)


@routes.on("GET", "/ips")
def addresses(request: Request, id: str) -> Reply:
    found = server_views.detailed(request, find_server(request, id))["addresses"]
    brief = {
        network: [{"version": each["version"], "addr": each["addr"]} for each in entries]
        for network, entries in found.items()
    }
    return Reply({"addresses": brief})


@routes.on("POST", "/remote-consoles")
def open_console(request: Request, id: str) -> Reply:
    p.require_version(request, 6)
    given = p.payload(request, "remote_console", _CONSOLE)
    if not find_server(request, id)["host"]:
        raise ApiError(409, f"Instance {id} is not ready")
    if (given["protocol"], given["type"]) != ("vnc", "novnc"):
        raise ApiError(400, f"Unavailable console type {given['type']}.")
    url = f"{request.cloud.url}/vnc_auto.html?path=%3Ftoken%3D{new_id()}"
    return Reply({"remote_console": {**given, "url": url}})


def _given_metadata(request: Request, key: str) -> Record:
    return dict(p.checked(request, "body", request.body, {key: Field(p.metadata, True)})[key])


def _save_metadata(request: Request, id: str, metadata: Record) -> None:
    server = find_server(request, id)
    # Unlike most changes, this one is allowed during a task.
    require_state(request, {**server, "task_state": None}, "update metadata", AT_REST)
    quotas.require_metadata_room(request.cloud, server["project_id"], metadata)
    change(request.cloud, id, metadata=metadata)


def _save_tags(request: Request, id: str, tags: set[str]) -> None:
    if problem := p.list_of(p.tag, 50)(list(tags)):
        raise p.invalid("tags", sorted(tags), problem)
    server = {**find_server(request, id), "task_state": None, "locked": False}
    require_state(request, server, "update tags", AT_REST)
    request.cloud["servers"].update(id, {"tags": sorted(tags)})
