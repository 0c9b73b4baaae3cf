"""A tree's records in memory. Each is loaded when it is first needed."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from operator import attrgetter
from typing import Any

from stoker.engine.journal import Journal
from stoker.hot.haste import may_take_long
from stoker.model.records import Object, Resource, Revision, Stack
from stoker.store.database import Store

MOST_SKIMMED = 10  # resources of one stack; past that, reading them all at once is quicker


class LoadedRecords:
    def __init__(self, store: Store, root_id: str, journal: Journal | None) -> None:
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
        self._loading = threading.Lock()
        self.touched: set[str] = set()  # object ids, for an index to catch up with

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
        """Of whole stacks: secrets are masked by what this gives."""
        for stack_id in list(self._skimmed):
            self._load(stack_id)
        return list(self._by_id.values())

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

    def _copy_from(self, other: "LoadedRecords") -> None:
        with other._loading:
            self._stacks, self._whole = dict(other._stacks), other._whole
            self._by_id, self._by_physical = dict(other._by_id), dict(other._by_physical)
            self._resources = {key: dict(other._resources[key]) for key in self._stacks}
            self._objects = {key: dict(other._objects[key]) for key in self._stacks}
            self._revisions = dict(other._revisions)
            self._skimmed = {key: set(names) for key, names in other._skimmed.items()}
