"""Where a resource stands: its path in the tree, and its file and line."""

from collections.abc import Iterator
from dataclasses import dataclass

from stoker.engine.tree import Tree
from stoker.engine.view import StackView
from stoker.hot.definitions import ResourceDefinition
from stoker.hot.problems import Place, TemplateError, did_you_mean
from stoker.model.records import Object, Resource, Revision, Role, Stack
from stoker.resources.groups.base import Group
from stoker.service.errors import Refusal

Path = tuple[str, ...]
MEMBER_PROPERTIES = ("resource_def", "resource", "resources")  # where groups define their members


@dataclass(frozen=True)
class Spot:
    path: Path
    view: StackView
    resource: Resource

    @property
    def objects(self) -> tuple[Object, ...]:
        return self.view.tree.objects(self.view.stack_id, self.resource.name)

    def main(self, *roles: Role) -> Object | None:
        return self.view.tree.main(self.view.stack_id, self.resource.name, *roles)


def spots(view: StackView, *roles: Role, above: Path = ()) -> Iterator[Spot]:
    """Each resource, and then those in the nested stacks of its objects that have these roles."""
    for name, resource in sorted(view.tree.resources(view.stack_id).items(), key=_natural):
        yield (spot := Spot((*above, name), view, resource))
        for item in spot.objects:
            if item.role in roles and view.tree.child(item):
                yield from spots(view.of(item.id), *roles, above=spot.path)


def resource_at(tree: Tree, stack: Stack, path: str) -> Resource:
    if (found := tree.at(stack.id, path)) is None:
        hint = did_you_mean(path, paths_below(tree, stack.id))
        message = f'The stack {stack.name} has no resource "{path[:255]}".{hint}'
        raise Refusal(message, "ResourceNotFound")
    return found


def paths_below(tree: Tree, stack_id: str) -> list[str]:
    start = len(tree.path_of(stack_id, ""))
    return [
        tree.path_of(stack.id, name)[start:]
        for stack in tree.below(stack_id)
        for name in tree.resources(stack.id)
    ]


def spelt(path: Path) -> str:
    return "/".join(path)


def is_group(view: StackView, item: Object | None) -> bool:
    return item is not None and isinstance(view.runtime.types.get(item.type), Group)


def place_of(view: StackView, name: str, before: float | None = None) -> Place:
    """In the user's own file, as it was at that time. A group's members have none of their own."""
    stack = view.stack
    if stack.parent_id and not isinstance(view.revision.template, str):
        group = _definition(view.of(stack.parent_id), str(stack.parent_resource), before)
        given = group.raw.get("properties") if group else None
        keys = [key for key in MEMBER_PROPERTIES if isinstance(given, dict) and key in given]
        if group and keys and group.place.line:
            return group.place_of("properties", keys[0])
        return place_of(view.of(stack.parent_id), str(stack.parent_resource), before)
    definition = _definition(view, name, before)
    return definition.place if definition else Place()


def _definition(view: StackView, name: str, before: float | None) -> ResourceDefinition | None:
    for revision in _newest_first(view):
        if before is None or revision.created_at <= before:
            then = view if revision.id == view.revision.id else view.as_of(revision.id)
            try:
                if found := then.blueprint.resources.get(name):
                    return found
            except TemplateError:
                continue
    return None


def _newest_first(view: StackView) -> Iterator[Revision]:
    """A resource that is being deleted, or was rolled back, is only in an earlier revision."""
    yield view.revision
    with view.runtime.store.read() as reader:
        revisions = reader.all(Revision, stack_id=view.stack_id)
    yield from reversed(revisions)


def _natural(entry: tuple[str, Resource]) -> tuple[int, str]:
    """Member 10 comes after member 9."""
    name = entry[0]
    return len(name) if name.isdecimal() else 0, name
