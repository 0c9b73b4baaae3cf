"""Quotas and usage."""

from stoker.sandbox.cinder.protocol import require_admin
from stoker.sandbox.cloud import DEFAULT_QUOTA, Cloud
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.web import ApiError, Reply, Request, Routes

QUOTAS = dict.fromkeys(
    ("volumes", "snapshots", "gigabytes", "backups", "backup_gigabytes"), DEFAULT_QUOTA
)

routes = Routes("/v3/os-quota-sets")


def usage(cloud: Cloud, project_id: str) -> dict[str, int]:
    volumes, snapshots, backups = (
        [each["size"] for each in cloud[kind].where("project_id", project_id)]
        for kind in ("volumes", "snapshots", "backups")
    )
    counts = {"volumes": len(volumes), "snapshots": len(snapshots), "backups": len(backups)}
    return counts | {"gigabytes": sum(volumes + snapshots), "backup_gigabytes": sum(backups)}


def require_room(cloud: Cloud, project_id: str, **adding: int) -> None:
    used = usage(cloud, project_id)
    for name, more in adding.items():
        if not cloud.exceeds_quota(project_id, name, used[name] + more):
            continue
        limit = cloud.quota(project_id, name)
        if name.endswith("gigabytes"):
            detail = f"Requested {more}G, quota is {limit}G and {used[name]}G has been consumed."
            raise ApiError(413, f"Requested size exceeds allowed {name} quota. {detail}")
        message = f"Maximum number of {name} allowed ({limit}) exceeded for quota '{name}'."
        raise ApiError(413, message)


@routes.on("GET", "/{id}")
def show(request: Request, project_id: str) -> Reply:
    if project_id != request.caller.project_id:
        require_admin(request, "quotas:show")
    used, detailed = usage(request.cloud, project_id), request.flag("usage")
    limits = {name: request.cloud.quota(project_id, name) for name in QUOTAS}
    details = {name: {"limit": limits[name], "in_use": used[name], "reserved": 0} for name in used}
    return Reply({"quota_set": {"id": project_id, **(details if detailed else limits)}})


@routes.on("GET", "/{id}/defaults")
def defaults(request: Request, project_id: str) -> Reply:
    return Reply({"quota_set": {"id": project_id, **QUOTAS}})


@routes.on("PUT", "/{id}")
def update(request: Request, project_id: str) -> Reply:
    require_admin(request, "quotas:update")
    given = p.payload(request, "quota_set", dict.fromkeys(QUOTAS, p.Field(p.integer)))
    request.cloud.set_quota(project_id, {name: int(limit) for name, limit in given.items()})
    return show(request, project_id)


@routes.on("DELETE", "/{id}")
def reset(request: Request, project_id: str) -> Reply:
    require_admin(request, "quotas:delete")
    request.cloud.set_quota(project_id, QUOTAS)
    return Reply()
