"""A tree that the store does not have yet."""

from typing import Any, TypeVar

from stoker.engine.tree import Tree
from stoker.model.records import Config, Deployment, Resource, Stack
from stoker.store.database import Store

R = TypeVar("R")


class NewTree(Tree):
    """It lists what is put in it, and never loads a former stack that had the same id."""

    def __init__(self, store: Store, root_id: str) -> None:
        super().__init__(store, root_id)
        self.records: dict[tuple[type, Any], Any] = {}

    def find_stack(self, stack_id: str) -> Stack | None:
        return self.records.get((Stack, stack_id))

    def load_all(self) -> None:
        return None

    def config(self, config_id: str) -> Config | None:
        return self.records.get((Config, config_id)) or super().config(config_id)

    def deployment(self, deployment_id: str) -> Deployment | None:
        return self.records.get((Deployment, deployment_id))

    def put(self, record: R) -> R:
        it: Any = record
        key = (it.stack_id, it.name) if isinstance(it, Resource) else it.id
        self.records[type(record), key] = record
        return super().put(record)
