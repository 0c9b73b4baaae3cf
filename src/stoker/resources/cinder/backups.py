"""Backups of a volume, which outlive it."""

from stoker.cloud.api import segment
from stoker.model.context import Context
from stoker.model.steps import Failure, Made, Steps, Wait


def back_up(context: Context, occasion: str) -> Steps:
    """Returns the backup's id. There is one backup for each occasion, however often it is asked."""
    cinder, name = context.cloud.api("block-storage"), context.object.name
    marker = f"{context.object.marker}/{occasion}"
    made = cinder.list("/backups/detail", "backups", params={"volume_id": context.id})
    usable = (item for item in made if item["description"] == marker and item["status"] != "error")
    if not (backup := next(usable, None)):
        request = {"volume_id": context.id, "name": name, "description": marker, "force": True}
        backup = cinder.post("/backups", {"backup": request})["backup"]
    url = f"/backups/{segment(backup['id'])}"
    yield Made({"backup_id": backup["id"]})

    def saved(_: object) -> bool:
        state = cinder.get(url)["backup"]
        if state["status"] not in ("creating", "available"):
            reason = state.get("fail_reason") or f"it went to status {state['status']}"
            raise Failure(f"The volume's backup failed: {reason}", "ResourceInError")
        return bool(state["status"] == "available")

    yield Wait("the volume's backup to be saved", saved)
    return backup["id"]
