"""Carries resources to other places in their tree. Only records change, and never the cloud."""

import secrets
import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from stoker.engine.tree import Tree
from stoker.model.naming import generated_name
from stoker.model.records import (
    Action,
    Address,
    Event,
    Object,
    Operation,
    Resource,
    Revision,
    Role,
    Stack,
    Status,
    new_id,
)
from stoker.model.steps import Failure
from stoker.model.types import NestingType

EMPTY_TEMPLATE = {"heat_template_version": "2013-05-23"}

Key = tuple[str, str]  # a stack's id and a name in it


@dataclass(frozen=True)
class Destination:
    stack_id: str | None  # where the path starts; none for the root
    path: str
    within: tuple[str, ...]  # the types of the nested stacks on the way, for those to be made


@dataclass
class Load:
    """A resource on its way."""

    resource: Resource
    objects: tuple[Object, ...]


class Relocation:
    def __init__(self, tree: Tree, operation: Operation, moment: float) -> None:
        """`moment` is when the revision that asks for it was made."""
        self._tree, self._operation, self._moment = tree, operation, moment
        self._now_at: dict[Key, Key] = {}  # by where each resource stood at first

    def run(
        self, batches: Sequence[Sequence[tuple[Resource, Destination]]], *, evict: bool
    ) -> None:
        """With `evict`, whatever has taken a destination is retired, to be deleted as usual."""
        tree = self._tree
        origins = {_key(each): self._address(each) for batch in batches for each, _ in batch}
        self._now_at = {key: key for key in origins}
        for batch in batches:
            # All leave before any arrives, and a nested stack arrives before what goes into it.
            ordered = sorted(batch, key=lambda move: move[1].path.count("/"))
            loads = [self._lift(self._now_at[_key(resource)]) for resource, _ in ordered]
            for (first, destination), load in zip(ordered, loads, strict=True):
                place = self._make_way(destination, evict)
                self._vacate(place, evict or self._holds(place, load.resource.stack_id))
                self._set_down(load, place)
                self._now_at[_key(first)] = place
            self._restate_dependencies()
        for key, origin in origins.items():
            resource = tree.resource(*self._now_at[key])
            if resource and tree.path_of(*self._now_at[key]) != origin.path:
                self._record(resource, origin)

    # ---------------------------------------------------------------- one resource

    def _address(self, resource: Resource) -> Address:
        stack = self._tree.stack(resource.stack_id)
        return Address(
            stack_id=stack.id,
            stack_name=stack.name,
            resource=resource.name,
            path=self._tree.path_of(stack.id, resource.name),
            within=tuple(each.type for each in self._around(stack.id)),
            left_at=self._moment,
        )

    def _lift(self, key: Key) -> Load:
        """Its objects keep their records meanwhile, so that what is nested in them can be found."""
        tree = self._tree
        load = Load(tree.resources(key[0])[key[1]], tree.objects(*key))
        tree.remove(load.resource)
        for item in load.objects:
            tree.unlist(item)
        return load

    def _set_down(self, load: Load, place: Key) -> None:
        tree, (stack_id, name) = self._tree, place
        staying = {each.id for each in self._around(stack_id)}
        left = [each for each in self._around(load.resource.stack_id) if each.id not in staying]
        tree.put(replace(load.resource, stack_id=stack_id, name=name))
        for item in load.objects:
            tree.put(replace(tree.object(item.id) or item, stack_id=stack_id, resource=name))
            if child := tree.child(item):
                tree.put(replace(child, parent_id=stack_id, parent_resource=name))
                for inner in tree.below(child.id):
                    depth = tree.stack(str(inner.parent_id)).depth + 1
                    tree.put(replace(inner, depth=depth))
            if item.owner_id is None:
                self._inherit_dependencies(item, left)

    def _holds(self, place: Key, stack_id: str) -> bool:
        """Whether the resource there is the nested stack, or has it inside."""
        around = {each.id for each in self._around(stack_id)}
        return any(item.id in around for item in self._tree.objects(*place))

    def _vacate(self, place: Key, evict: bool) -> None:
        for item in self._tree.objects(*place):
            if not evict:
                raise Failure(f"Cannot move to {self._tree.path_of(*place)}: it is occupied")
            self._tree.amend(item, role=Role.RETIRED, condemned=True)

    def _record(self, resource: Resource, origin: Address) -> None:
        tree = self._tree
        tree.put(replace(resource, former=(*resource.former, origin)))
        for item in tree.objects(resource.stack_id, resource.name):
            tree.amend(item, former=(*item.former, origin))
        main = tree.main(resource.stack_id, resource.name, Role.CURRENT, Role.PENDING)
        event = Event(
            stack_id=resource.stack_id,
            root_id=tree.root_id,
            resource=resource.name,
            type=resource.type,
            physical_id=main.physical_id if main else None,
            action=Action.UPDATE,
            status=Status.COMPLETE,
            reason=f"Moved from {origin.path}",
            time=time.time(),
        )
        tree.put(event)

    # ---------------------------------------------------------------- nested stacks on the way

    def _around(self, stack_id: str) -> list[Object]:
        """The objects that a stack is, and is nested in, from the root down."""
        item = self._tree.object(stack_id)
        return [*self._around(item.stack_id), item] if item else []

    def _make_way(self, destination: Destination, evict: bool) -> Key:
        tree, stack_id = self._tree, destination.stack_id or self._tree.root_id
        *way, last = destination.path.split("/")
        for name, kind in zip(way, destination.within, strict=True):
            item = tree.main(stack_id, name, Role.CURRENT, Role.PENDING)
            if item is None or tree.child(item) is None or item.type != kind:
                self._vacate((stack_id, name), evict)
                item = self._found(tree.stack(stack_id), name, kind)
            stack_id = item.id
        return stack_id, last

    def _found(self, parent: Stack, name: str, kind: str) -> Object:
        """An empty nested stack, which the operation's visit then gives its template."""
        tree, now = self._tree, time.time()
        # The id is no random one, so that a plan knows the name and the reference too.
        seeds = (f"{parent.id}/{name}/{attempt}" for attempt in count())
        ids = (str(uuid.uuid5(uuid.NAMESPACE_URL, seed)) for seed in seeds)
        stack_id = next(each for each in ids if tree.find_stack(each) is None)
        revision = tree.put(Revision(stack_id=stack_id, template=EMPTY_TEMPLATE, created_at=now))
        closed = replace(self._operation, id=new_id(), open=False, direct=False, roll_back=False)
        child = Stack(
            id=stack_id,
            name=generated_name(parent.name, name, stack_id, NestingType.name_limit),
            project_id=parent.project_id,
            cloud=parent.cloud,
            root_id=parent.root_id,
            parent_id=parent.id,
            parent_resource=name,
            depth=parent.depth + 1,
            revision_id=revision.id,
            operation=replace(closed, action=Action.INIT),
            status=Status.COMPLETE,
            owner=parent.owner,
            created_at=now,
        )
        tree.put(child)
        tree.put(Resource(stack_id=parent.id, name=name, type=kind, created_at=now))
        item = Object(
            id=stack_id,
            stack_id=parent.id,
            resource=name,
            type=kind,
            role=Role.CURRENT,
            name=child.name,
            physical_id=stack_id,
            cause=self._operation.cause,
            secret=secrets.token_hex(32),
            created_at=now,
        )
        return tree.put(item)

    # ---------------------------------------------------------------- the order of deletion

    def _inherit_dependencies(self, item: Object, left: Iterable[Object]) -> None:
        """It may use whatever the stacks that it left did, and be used by whatever used them."""
        for home in left:
            self._depend(item.id, home.depends_on)
            for other in self._tree.objects(home.stack_id):
                if home.id in other.depends_on:
                    self._depend(other.id, [item.id])

    def _restate_dependencies(self) -> None:
        """Deletions are ordered within each stack, so an edge counts where its two ends part.

        If the port that `vm` uses goes into `tier`, then `vm` depends on `tier`.
        """
        tree = self._tree
        for item in tree.loaded_objects():
            for needed in filter(None, map(tree.object, item.depends_on)):
                if needed.stack_id != item.stack_id:
                    ours = (*self._around(item.stack_id), item)
                    theirs = (*self._around(needed.stack_id), needed)
                    forks = ((a, b) for a, b in zip(ours, theirs, strict=False) if a.id != b.id)
                    if fork := next(forks, None):
                        self._depend(fork[0].id, [fork[1].id])

    def _depend(self, object_id: str, needed: Iterable[str]) -> None:
        if item := self._tree.object(object_id):
            more = (each for each in needed if each != object_id)
            self._tree.amend(item, depends_on=tuple(dict.fromkeys((*item.depends_on, *more))))


def _key(resource: Resource) -> Key:
    return resource.stack_id, resource.name
