"""Quotas, usage and limits."""

from stoker.sandbox.cloud import DEFAULT_QUOTA, Cloud
from stoker.sandbox.nova import protocol as p
from stoker.sandbox.store import Record
from stoker.sandbox.web import ApiError, Reply, Request, Routes

QUOTAS = {
    "instances": DEFAULT_QUOTA,
    "cores": DEFAULT_QUOTA,
    "ram": DEFAULT_QUOTA * 2048,
    "key_pairs": DEFAULT_QUOTA,
    "server_groups": DEFAULT_QUOTA,
    "server_group_members": DEFAULT_QUOTA,
    "metadata_items": 128,
}
_LIMITS = {
    "instances": ("maxTotalInstances", "totalInstancesUsed"),
    "cores": ("maxTotalCores", "totalCoresUsed"),
    "ram": ("maxTotalRAMSize", "totalRAMUsed"),
    "server_groups": ("maxServerGroups", "totalServerGroupsUsed"),
    "key_pairs": ("maxTotalKeypairs", None),
    "server_group_members": ("maxServerGroupMembers", None),
    "metadata_items": ("maxServerMeta", None),
}

routes = Routes("/v2.1")


def _by_size(server: Record) -> list[tuple[str, int, int]]:
    return [(server["project_id"], server["flavor"]["vcpus"], server["flavor"]["ram"])]


def usage(cloud: Cloud, project_id: str) -> dict[str, int]:
    used = dict.fromkeys(QUOTAS, 0)
    used["server_groups"] = cloud["server_groups"].count("project_id", project_id)
    for (owner, cores, ram), count in cloud["servers"].counts(_by_size).items():
        if owner == project_id:
            used["instances"] += count
            used["cores"] += count * cores
            used["ram"] += count * ram
    return used


def require_room(cloud: Cloud, project_id: str, **adding: int) -> None:
    used = usage(cloud, project_id)
    over = [
        name
        for name, more in sorted(adding.items())
        if more > 0 and cloud.exceeds_quota(project_id, name, used[name] + more)
    ]
    if over:
        names = ", ".join(over)
        asked = ", ".join(str(adding[name]) for name in over)
        taken = ", ".join(str(used[name]) for name in over)
        allowed = ", ".join(str(cloud.quota(project_id, name)) for name in over)
        detail = f"Requested {asked}, but already used {taken} of {allowed} {names}"
        raise ApiError(403, f"Quota exceeded for {names}: {detail}")


def require_metadata_room(cloud: Cloud, project_id: str, metadata: Record) -> None:
    if cloud.exceeds_quota(project_id, "metadata_items", len(metadata)):
        most = cloud.quota(project_id, "metadata_items")
        raise ApiError(403, f"Maximum number of metadata items exceeds {most}")


@routes.on("GET", "/limits")
def limits(request: Request) -> Reply:
    cloud, project_id = request.cloud, request.caller.project_id
    if request.caller.is_admin:
        project_id = request.param("tenant_id", project_id)
    used = usage(cloud, project_id)
    absolute = {most: cloud.quota(project_id, name) for name, (most, _) in _LIMITS.items()}
    absolute |= {taken: used[name] for name, (_, taken) in _LIMITS.items() if taken}
    return Reply({"limits": {"rate": [], "absolute": absolute}})


@routes.on("GET", "/os-quota-sets/{id}")
def show(request: Request, project_id: str) -> Reply:
    return Reply({"quota_set": {"id": project_id, **_limits_of(request, project_id)}})


@routes.on("GET", "/os-quota-sets/{id}/defaults")
def defaults(request: Request, project_id: str) -> Reply:
    return Reply({"quota_set": {"id": project_id, **QUOTAS}})


@routes.on("GET", "/os-quota-sets/{id}/detail")
def detail(request: Request, project_id: str) -> Reply:
    used = usage(request.cloud, project_id)
    details = {
        name: {"limit": most, "in_use": used[name], "reserved": 0}
        for name, most in _limits_of(request, project_id).items()
    }
    return Reply({"quota_set": {"id": project_id, **details}})


@routes.on("PUT", "/os-quota-sets/{id}")
def update(request: Request, project_id: str) -> Reply:
    p.require_admin(request, "os-quota-sets:update")
    schema = {**dict.fromkeys(QUOTAS, p.Field(p.integer)), "force": p.Field(p.boolean)}
    given = p.payload(request, "quota_set", schema)
    wanted = {name: int(most) for name, most in given.items() if name != "force"}
    used = usage(request.cloud, project_id)
    for name, most in wanted.items():
        if most < -1:
            raise p.invalid(name, most, f"{most} is less than the minimum of -1")
        if 0 <= most < used[name] and not p.is_true(given.get("force")):
            reason = f"must be greater than or equal to already used and reserved {used[name]}."
            raise ApiError(400, f"Quota limit {most} for {name} {reason}")
    request.cloud.set_quota(project_id, wanted)
    return Reply({"quota_set": _limits_of(request, project_id)})


def _limits_of(request: Request, project_id: str) -> dict[str, int]:
    if project_id != request.caller.project_id:
        p.require_admin(request, "os-quota-sets:show")
    return {name: request.cloud.quota(project_id, name) for name in QUOTAS}
