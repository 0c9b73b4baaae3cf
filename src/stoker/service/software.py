"""Software configs and deployments."""

from stoker.model.records import Json
from stoker.store.database import Store


def deployments_metadata(store: Store, project_id: str, server_id: str) -> list[Json]:
    with store.read() as reader:
        return [{"id": config.id} for _, config in reader.offered(project_id, server_id)]
