"""A root stack and all below it, in memory. Stacks are loaded when first needed."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from operator import attrgetter
from typing import Any, TypeVar

from stoker.engine.journal import Journal
from stoker.hot.haste import may_take_long
from stoker.model.frozen import replace
from stoker.model.protection import Protection
from stoker.model.records import (
    Action,
    Config,
    Deployment,
    Object,
    Resource,
    Revision,
    Role,
    Snapshot,
    Stack,
)
from stoker.model.steps import Failure
from stoker.plan.protection import Guard
from stoker.store.database import Store

R = TypeVar("R")

PROTECTIONS_KEPT = 0.01  # seconds: less than a cloud write takes to be sent
MOST_SKIMMED = 10  # resources of one stack; past that, reading them all at once is quicker


class Tree:
    """One thread writes it; others may read it meanwhile. Without a journal, nothing is stored."""

    def __init__(self, store: Store, root_id: str, journal: Journal | None = None) -> None:
        self.root_id, self._store, self._journal = root_id, store, journal
        self._read = journal.reading if journal else store.read
        self._stacks: dict[str, Stack] = {}
        self._resources: dict[str, dict[str, Resource]] = {}
        self._objects: dict[str, dict[str, tuple[Object, ...]]] = {}
        self._by_id: dict[str, Object] = {}
        self._by_physical: dict[tuple[str, str | None], tuple[str, ...]] = {}
        self._revisions: dict[str, Revision] = {}
        self._whole = False
        self._skimmed: dict[str, set[str]] = {}  # stacks read only in part: the names read so far
        self._protections: list[Protection] | None = None
        self._protections_read_at = 0.0
        self._loading = threading.Lock()
        self.touched: set[str] = set()  # object ids, for an index to catch up with

    # ---------------------------------------------------------------- reading

    def find_stack(self, stack_id: str) -> Stack | None:
        if stack_id not in self._stacks:
            self._load(stack_id)
        return self._stacks.get(stack_id)

    def stack(self, stack_id: str) -> Stack:
        if stack_id not in self._stacks:
            self.find_stack(stack_id)
        return self._stacks[stack_id]

    def load_all(self) -> None:
        if not self._whole:
            may_take_long()
            with self._read() as reader:
                self._take(*reader.tree(self.root_id))
            self._whole = True

    def load_one(self, stack: Stack, resource: str) -> None:
        """The stack's other resources are loaded only if they are asked for."""
        self.skim(stack.id, stack)
        self._load(stack.id, resource)

    def skim(self, stack_id: str, just_read: Stack | None = None) -> None:
        """Load the stack's resources one by one as they are named, for as long as they are few."""
        if just_read is None and stack_id not in self._stacks:
            with self._read() as reader:
                just_read = reader.one(Stack, id=stack_id)
        with self._loading:
            if just_read and stack_id not in self._stacks:
                self._skimmed[stack_id] = set()
                self.learn(just_read)

    def revision(self, revision_id: str) -> Revision:
        if revision_id not in self._revisions:
            with self._journal.minding_outages() if self._journal else nullcontext():
                self._revisions[revision_id] = self._store.revision(revision_id)
        return self._revisions[revision_id]

    def resources(self, stack_id: str) -> Mapping[str, Resource]:
        self._load(stack_id)
        return dict(self._resources[stack_id])

    def resource(self, stack_id: str, name: str) -> Resource | None:
        self._load(stack_id, name)
        return self._resources[stack_id].get(name)

    def objects(self, stack_id: str, resource: str | None = None) -> tuple[Object, ...]:
        """With their parts."""
        self._load(stack_id, resource)
        if resource is not None:
            return self._objects[stack_id].get(resource, ())
        return tuple(item for own in list(self._objects[stack_id].values()) for item in own)

    def object(self, object_id: str) -> Object | None:
        """Of a resource that is loaded."""
        return self._by_id.get(object_id)

    def same_physical(self, item: Object) -> list[Object]:
        """The loaded records of the same physical thing."""
        ids = self._by_physical.get((item.type, item.physical_id), ())
        return [self._by_id[key] for key in ids if key in self._by_id]

    def loaded_objects(self) -> list[Object]:
        return list(self._by_id.values())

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
        copy._stacks, copy._by_id = dict(self._stacks), dict(self._by_id)
        copy._resources = {key: dict(self._resources[key]) for key in copy._stacks}
        copy._objects = {key: dict(self._objects[key]) for key in copy._stacks}
        copy._by_physical = dict(self._by_physical)
        copy._revisions, copy._whole = dict(self._revisions), self._whole
        copy._skimmed = {key: set(names) for key, names in list(self._skimmed.items())}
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

    def learn(self, record: Any) -> None:
        """Take in a record that is already stored."""
        if isinstance(record, Object):
            self._learn_object(record)
        elif isinstance(record, Resource):
            self._resources[record.stack_id][record.name] = record
        elif isinstance(record, Stack):
            self._resources.setdefault(record.id, {})
            self._objects.setdefault(record.id, {})
            self._stacks[record.id] = record
        elif isinstance(record, Revision):
            self._revisions[record.id] = record

    def _learn_object(self, item: Object) -> None:
        own = self._objects[item.stack_id]
        siblings = {each.id: each for each in own.get(item.resource, ())}
        siblings[item.id] = self._by_id[item.id] = item
        own[item.resource] = tuple(siblings.values())
        same = self._by_physical.get(physical := (item.type, item.physical_id), ())
        if item.physical_id and item.id not in same:
            self._by_physical[physical] = (*same, item.id)
        self.touched.add(item.id)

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

    # ---------------------------------------------------------------- loading

    def _load(self, stack_id: str, name: str | None = None) -> None:
        """The whole stack, or of one that is being skimmed just that resource."""
        known = self._stacks.get(stack_id)
        read_so_far = self._skimmed.get(stack_id)
        if known and (read_so_far is None or name in read_so_far):
            return
        with self._read() as reader:
            if known and name is not None and len(read_so_far or ()) < MOST_SKIMMED:
                resources = reader.all(Resource, stack_id=stack_id, name=name)
                objects = reader.all(Object, stack_id=stack_id, resource=name)
                self._take([known], resources, objects, name)
            elif found := known or reader.one(Stack, id=stack_id):
                resources = reader.all(Resource, stack_id=stack_id)
                self._take([found], resources, reader.all(Object, stack_id=stack_id))

    def _take(
        self,
        stacks: list[Stack],
        resources: list[Resource],
        objects: list[Object],
        only: str | None = None,
    ) -> None:
        """What is loaded already stays as it is, for it may be ahead of the store."""
        with self._loading:
            new = {stack.id: stack for stack in stacks if stack.id not in self._stacks}
            skimmed = {it.id: self._skimmed[it.id] for it in stacks if it.id in self._skimmed}

            def is_unread(stack_id: str, name: str) -> bool:
                return name not in skimmed[stack_id] if stack_id in skimmed else stack_id in new

            for stack_id in new:
                self._resources[stack_id], self._objects[stack_id] = {}, {}
            for resource in sorted(resources, key=attrgetter("name")):  # PostgreSQL keeps no order
                if is_unread(resource.stack_id, resource.name):
                    self._resources[resource.stack_id][resource.name] = resource
            for item in sorted(objects, key=attrgetter("created_at")):
                if is_unread(item.stack_id, item.resource):
                    self._learn_object(item)
            # Last, so that no reader sees a stack half loaded:
            self._stacks.update(new)
            for stack_id, read_so_far in skimmed.items():
                if only is None:
                    del self._skimmed[stack_id]
                else:
                    read_so_far.add(only)

    def _latest(self, kind: type, record_id: str) -> Any:
        if self._journal:
            return self._journal.read(kind, record_id)
        with self._read() as reader:
            return reader.one(kind, id=record_id)

    def _of_project(self, kind: type[R], record_id: str) -> R | None:
        found = self._latest(kind, record_id)
        ours = found and found.project_id == self.stack(self.root_id).project_id
        return found if ours else None
