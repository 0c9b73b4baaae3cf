"""The moves that a revision calls for: its own, or the undoing of those since the one it restores.

A plan and a loop both call `make_moves`, the one on a scratch tree. It never awaits, so all that it
writes is one commit, and the resources' own histories then say that it has been done.
"""

from collections import defaultdict
from collections.abc import Iterator

from stoker.engine.relocation import Destination, Relocation
from stoker.engine.tree import Tree
from stoker.model.records import Action, Resource, Revision, Stack

Batch = list[tuple[Resource, Destination]]  # moves that happen at one instant


def make_moves(tree: Tree, stack_id: str) -> None:
    """Raises Failure, with nothing changed, if a target has been taken meanwhile."""
    if batches := due_moves(tree, stack_id):
        stack = tree.stack(stack_id)
        revision = tree.revision(stack.revision_id)
        going_back = _restored(stack, revision) is not None
        for each in (tree.scratch_copy(), tree):  # a rehearsal first
            Relocation(each, stack.operation, revision.created_at).run(batches, evict=going_back)


def due_moves(tree: Tree, stack_id: str) -> list[Batch]:
    stack = tree.stack(stack_id)
    revision = tree.revision(stack.revision_id)
    restored = _restored(stack, revision)
    if not stack.operation.direct or not (restored or revision.moves):
        return []
    moved = [each for each in _all_below(tree, stack_id) if each.former]
    if any(it.left_at == revision.created_at for each in moved for it in each.former):
        return []
    if restored:
        return _undoing(moved, tree.revision(restored).created_at) if moved else []
    batch = [
        (resource, _destination(tree, stack_id, revision, new))
        for old, new in revision.moves.items()
        if (resource := tree.at(stack_id, old)) and not was_moved(tree, stack_id, old, new)
    ]
    return [batch] if batch else []


def was_moved(tree: Tree, stack_id: str, old: str, new: str) -> bool:
    """Whether what stands at `new` came from `old`."""
    there, origin = tree.at(stack_id, new), tree.path_of(stack_id, old)
    return there is not None and any(each.path == origin for each in there.former)


def _restored(stack: Stack, revision: Revision) -> str | None:
    return revision.restores or (
        stack.good_revision_id if stack.action is Action.ROLLBACK else None
    )


def _all_below(tree: Tree, stack_id: str) -> Iterator[Resource]:
    for stack in tree.below(stack_id):
        yield from tree.resources(stack.id).values()


def _destination(tree: Tree, stack_id: str, revision: Revision, new: str) -> Destination:
    names = new.split("/")
    ways = ("/".join(names[:end]) for end in range(1, len(names)))
    return Destination(stack_id, new, tuple(revision.new_homes.get(way, "") for way in ways))


def _undoing(moved: list[Resource], since: float) -> list[Batch]:
    """One batch for each later revision, the newest first."""
    batches: dict[float, Batch] = defaultdict(list)
    for resource in moved:
        for address in resource.former:
            if address.left_at > since:
                back = Destination(None, address.path, address.within)
                batches[address.left_at].append((resource, back))
    return [batches[moment] for moment in sorted(batches, reverse=True)]
