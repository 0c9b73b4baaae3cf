"""OS::Cinder::Quota."""

from stoker.cloud.api import segment
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.steps import Failure
from stoker.resources.nova.quota import QuotaSet, quota_properties


class Quota(QuotaSet):
    """A project's limits in Cinder. Deleting it restores all the defaults."""

    name = "OS::Cinder::Quota"
    service = "block-storage"
    properties = quota_properties(
        volumes="Volumes.",
        snapshots="Snapshots.",
        gigabytes="GiB in volumes and snapshots together.",
        backups="Backups.",
        backup_gigabytes="GiB in backups.",
    )

    def vet(self, context: Context, limits: Json) -> None:
        url = f"/os-quota-sets/{segment(context.properties['project'])}"
        usage = context.cloud.api(self.service).get(url, params={"usage": "True"})["quota_set"]
        for name, limit in limits.items():
            if 0 <= limit < (used := usage[name]["in_use"]):
                raise Failure(f"The limit on {name} cannot be {limit}: the project uses {used}")
