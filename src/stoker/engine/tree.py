"""A root stack and all below it: what can be asked of it, and its changes."""

import time
from collections.abc import Iterator
from typing import Any, TypeVar

from stoker.engine.journal import Journal
from stoker.engine.loaded import LoadedRecords
from stoker.model.frozen import replace
from stoker.model.protection import Protection
from stoker.model.records import (
    Action,
    Config,
    Deployment,
    Object,
    Resource,
    Role,
    Snapshot,
    Stack,
)
from stoker.model.steps import Failure
from stoker.plan.protection import Guard
from stoker.store.database import Store

R = TypeVar("R")

PROTECTIONS_KEPT = 0.01  # seconds: less than a cloud write takes to be sent


class Tree(LoadedRecords):
    """One thread writes it; others may read it meanwhile. Without a journal, nothing is stored."""

    def __init__(self, store: Store, root_id: str, journal: Journal | None = None) -> None:
        super().__init__(store, root_id, journal)
        self._protections: list[Protection] | None = None
        self._protections_read_at = 0.0

    # ---------------------------------------------------------------- reading

    def main(self, stack_id: str, resource: str, *roles: Role) -> Object | None:
        """The resource's object that has the first of these roles that any has."""
        own = self.objects(stack_id, resource)
        for role in roles:
            for item in reversed(own):
                if item.role is role and item.owner_id is None:
                    return item
        return None

    def parts(self, owner: Object) -> list[Object]:
        own = self.objects(owner.stack_id, owner.resource)
        return [item for item in own if item.owner_id == owner.id]

    def child(self, nesting: Object) -> Stack | None:
        """A nested stack has the id of the object that stands for it."""
        find = self._stacks.get if self._whole else self.find_stack
        found = find(nesting.id) if nesting.physical_id == nesting.id else None
        return found if found and found.deleted_at is None else None

    def below(self, stack_id: str) -> Iterator[Stack]:
        """The stack, and then all its descendants."""
        yield self.stack(stack_id)
        self.load_all()
        for item in self.objects(stack_id):
            if (child := self._stacks.get(item.id)) and child.deleted_at is None:
                yield from self.below(child.id)

    def path_of(self, stack_id: str, *below: str) -> str:
        """The resource names that lead from the root to a stack, and on to `below`."""
        stack = self.stack(stack_id)
        if stack.parent_id is None:
            return "/".join(below)
        return self.path_of(stack.parent_id, str(stack.parent_resource), *below)

    def at(self, stack_id: str, path: str) -> Resource | None:
        """The resource that a path leads to from a stack."""
        if (found := self.resource(stack_id, path)) or "/" not in path:
            return found
        name, _, rest = path.partition("/")
        item = self.main(stack_id, name, Role.CURRENT, Role.PENDING)
        return self.at(item.id, rest) if item and self.child(item) else None

    def guard(self) -> Guard:
        """A loop reads the protections ever anew, as requests store them behind its back."""
        now = time.monotonic()
        stale = self._journal and now - self._protections_read_at > PROTECTIONS_KEPT
        if stale or self._protections is None:
            self._protections_read_at = now
            with self._read() as reader:
                self._protections = reader.all(Protection, root_id=self.root_id)
        if self._protections:
            self.load_all()
        return Guard(self, self._protections)

    def protected_names(self, stack_id: str) -> frozenset[str]:
        """It loads nothing of a tree that has no protections."""
        guard, item = self.guard(), self.object(stack_id)
        return guard.names(stack_id) if guard and item and self.child(item) else frozenset()

    def config(self, config_id: str) -> Config | None:
        return self._of_project(Config, config_id)

    def deployment(self, deployment_id: str) -> Deployment | None:
        return self._of_project(Deployment, deployment_id)

    def server(self, server_id: str) -> Object | None:
        if (own := self._by_id.get(server_id)) and own.physical_id == server_id:
            return own
        project_id = self.stack(self.root_id).project_id
        with self._read() as reader:
            found = reader.server(project_id, server_id)
        return found and self._by_id.get(found.id, found)

    def is_leaving(self, physical_id: str) -> bool:
        item = self.server(physical_id)
        if item is None or item.id not in self._by_id:
            return False
        stacks = self.stack(item.stack_id), self.stack(self.root_id)
        doomed = item.role is Role.RETIRED or any(it.action is Action.DELETE for it in stacks)
        return doomed and not item.external and item.deletion_policy != "Retain"

    def offered(self, server_id: str) -> list[Config]:
        project_id = self.stack(self.root_id).project_id
        with self._read() as reader:
            return [config for _, config in reader.offered(project_id, server_id)]

    def snapshot(self, snapshot_id: str) -> Snapshot:
        found: Snapshot = self._latest(Snapshot, snapshot_id)
        return found

    def scratch_copy(self) -> "Tree":
        """One to try things on."""
        copy = Tree(self._store, self.root_id)
        copy._copy_from(self)
        return copy

    # ---------------------------------------------------------------- writing

    def put(self, record: R) -> R:
        self.learn(record)
        if self._journal:
            self._journal.put(record)
        return record

    def keep(self, record: Config | Deployment) -> None:
        """An adopted resource brings its own id, which must not be another project's."""
        held = self._latest(type(record), record.id)
        if held and held.project_id != record.project_id:
            raise Failure(f"The id {record.id} is already in use")
        self.put(record)

    def amend(self, item: Object, **changes: Any) -> Object:
        """Change the latest version of an object, unless it has been forgotten."""
        latest = self._by_id.get(item.id)
        if latest is None or changes.items() <= vars(latest).items():
            return latest or item
        return self.put(replace(latest, **changes))

    def remove(self, record: Any) -> None:
        match record:
            case Resource():
                self._resources[record.stack_id].pop(record.name, None)
            case Object():
                self.unlist(record)
                self._by_id.pop(record.id, None)
                self.touched.add(record.id)
        if self._journal:
            self._journal.remove(record)

    def unlist(self, item: Object) -> None:
        """Take an object from under its resource's name, before it is put under another."""
        own = self._objects[item.stack_id]
        own[item.resource] = tuple(each for each in own[item.resource] if each.id != item.id)

    def _latest(self, kind: type, record_id: str) -> Any:
        if self._journal:
            return self._journal.read(kind, record_id)
        with self._read() as reader:
            return reader.one(kind, id=record_id)

    def _of_project(self, kind: type[R], record_id: str) -> R | None:
        found = self._latest(kind, record_id)
        ours = found and found.project_id == self.stack(self.root_id).project_id
        return found if ours else None
