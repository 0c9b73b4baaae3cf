"""Turns down the requests that would harm what is protected."""

from collections.abc import Iterator, Sequence

from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.preview import Planned, Preview
from stoker.engine.tree import Tree
from stoker.model.records import Action, Revision, Stack
from stoker.plan.changes import RESTRICTED
from stoker.service.core import Service
from stoker.service.drafts import Draft
from stoker.service.errors import Refusal
from stoker.service.foreseeing import foresee

MOST_OBJECTIONS = 5  # in one message


def refuse_harm(service: Service, asked: Stack, revision: Revision | None) -> None:
    """`asked` is the stack with the operation that a request would start."""
    operation, stored = asked.operation, service.view(asked).tree
    if operation.action is Action.DELETE and not operation.abandon:
        objections = list(_against_deleting(service, stored, asked))
    elif operation.action in (Action.UPDATE, Action.ROLLBACK, Action.RESTORE):
        draft = Draft(asked, revision or stored.revision(asked.revision_id), [])
        objections = list(_against_updating(service, stored, draft))
    else:
        return
    if objections:
        more = len(objections) - MOST_OBJECTIONS
        lines = [*objections[:MOST_OBJECTIONS], *([f"And {more} more."] if more > 0 else [])]
        raise Refusal("\n".join([*lines, "Nothing was changed."]), RESTRICTED)


def _against_deleting(service: Service, tree: Tree, stack: Stack) -> Iterator[str]:
    guard = tree.guard()
    kept = [guard.cover(stack.id), *map(guard.keeper, tree.objects(stack.id))]
    for each in dict.fromkeys(filter(None, kept[:1] if kept[0] else kept)):
        yield f"Cannot delete {stack.name}: {each} is protected."
    if not any(kept):  # it may still take along something that stands outside it
        view = ForeseenView(tree, service.runtime, stack.id)
        yield from _objections(tuple(Preview(view, Directory(view), {}).deletions()), "")


def _against_updating(service: Service, stored: Tree, draft: Draft) -> Iterator[str]:
    tree = draft.scratch_tree(service)
    before, after = stored.guard(), tree.guard()
    stored.load_all()
    for item in stored.loaded_objects():
        moved = tree.object(item.id) or item
        evicted = moved.role is not item.role
        cover = not item.owner_id and before.cover(item.stack_id, item.resource)
        if cover and (evicted or not after.cover(moved.stack_id, moved.resource)):
            path = stored.path_of(item.stack_id, item.resource)
            harm = "give way to a move" if evicted else "be moved out"
            yield f"{path}: it would {harm}, but {cover} is protected."
    view = ForeseenView(tree, service.runtime, draft.stack.id)
    yield from _objections(foresee(service, view), "")


def _objections(rows: Sequence[Planned], way: str) -> Iterator[str]:
    for row in rows:
        path = way + row.resource.name
        if row.objected:
            yield f"{path}: {row.reason}."
        yield from _objections(row.children or (), f"{path}/")
