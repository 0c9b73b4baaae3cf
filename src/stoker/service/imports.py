"""Takes over a stack from Heat, or objects that were made by hand: all of it, or nothing."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from stoker.engine.findings import Findings
from stoker.engine.new_tree import NewTree
from stoker.engine.takeover import Takeover
from stoker.engine.view import StackView
from stoker.hot.problems import Problem, TemplateError
from stoker.hot.values import MASK
from stoker.model.caller import Caller
from stoker.model.records import (
    Action,
    Config,
    Deployment,
    Json,
    Object,
    Resource,
    Revision,
    Stack,
    Status,
    stack_event,
)
from stoker.service.changes import refuse_taken_name, refuse_too_many
from stoker.service.claims import claimed
from stoker.service.core import Service
from stoker.service.drafts import Draft, StackRequest, draft_create
from stoker.service.errors import Refusal
from stoker.store.reader import Reader

STACK_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
STORED_IN_ORDER = (Stack, Revision, Resource, Object, Config, Deployment)


@dataclass(frozen=True)
class Imported:
    stack: Stack
    draft: Draft  # with the warnings
    findings: Findings


class _Unshared(StackView):
    shares_blueprints = False


def from_heat(
    service: Service, caller: Caller, request: StackRequest, origin: Json, *, dry_run: bool
) -> Imported:
    """`origin` is the stack in the form of Heat's export. The request holds its template."""
    for path, each in _descend("", origin):
        if each.get("status") == Status.IN_PROGRESS or each.get("action") == Action.DELETE:
            state = f"{each.get('action')}_{each.get('status')}"
            message = f"{path or origin['name']} is {state} in Heat. Let that come to an end first."
            raise Refusal(message, "ActionInProgress")
    if origin.get("project_id") not in (None, caller.project_id):
        message = f"The stack belongs to project {origin['project_id']}. Log in to that project."
        raise Refusal(message, "Forbidden")
    ids = [each["id"] for _, each in _descend("", origin) if each.get("id") is not None]
    for stack_id, uses in Counter(ids).items():
        if uses > 1 or not STACK_ID.fullmatch(stack_id):
            why = "is given twice" if uses > 1 else "is no UUID in lower case"
            raise Refusal(f"The stack id {stack_id[:40]!r} {why}.", "HTTPBadRequest")
    with service.store.read() as reader:
        refuse_taken_name(reader.stack_named(caller.project_id, origin["name"]))
        for stack_id in ids:
            _former(reader, caller, stack_id, origin["id"])
    draft = draft_create(service, caller, origin["name"], replace(request, stack_id=origin["id"]))
    given = draft.revision.environment
    values = given["parameter_defaults"] | given["parameters"]
    if masked := sorted(name for name, value in values.items() if value == MASK):
        message = f"Heat hides the values of these parameters. Give them: {', '.join(masked)}."
        raise Refusal(message, "UserParameterMissing")
    return _import(service, caller, draft, origin, True, partial=True, dry_run=dry_run)


def by_hand(
    service: Service,
    caller: Caller,
    name: str,
    request: StackRequest,
    ids: Mapping[str, str],
    *,
    partial: bool,
    dry_run: bool,
) -> Imported:
    """`ids` are by path. With `partial`, the next update makes the resources that have none."""
    origin: Json = {}
    for path, physical_id in ids.items():
        place = origin
        for step in path.split("/"):
            place = place.setdefault("resources", {}).setdefault(step, {})
        place["resource_id"] = physical_id
    with service.store.read() as reader:
        refuse_taken_name(reader.stack_named(caller.project_id, name))
    draft = draft_create(service, caller, name, request)
    return _import(service, caller, draft, origin, False, partial=partial, dry_run=dry_run)


def _import(
    service: Service,
    caller: Caller,
    draft: Draft,
    origin: Json,
    of_heat: bool,
    *,
    partial: bool,
    dry_run: bool,
) -> Imported:
    draft.check(service, caller)
    tree = NewTree(service.store, draft.stack.id)
    tree.put(draft.revision)
    born = origin.get("created_at") or draft.stack.created_at
    tree.put(replace(draft.stack, cloud=service.tenancy.cloud_id, created_at=born))
    view = _Unshared(tree, service.runtime, tree.root_id, service.tenancy.for_caller(caller))
    (takeover := Takeover(view, from_heat=of_heat)).run(origin.get("resources") or {})
    findings, problems = takeover.findings, takeover.problems
    for path in () if partial else takeover.unnamed:
        advice = "Give its id, or make the import partial, so that the next update creates it."
        problems.append(Problem(f"{path}: It has no id. {advice}"))
    with service.store.read() as reader:
        problems += claimed(reader, caller, view, takeover)
    if problems:
        raise TemplateError(*problems)

    for stack in list(tree.below(tree.root_id)):
        tree.put(_at_rest(stack, origin, of_heat))
    if not dry_run:
        _store(service, caller, view, tree, takeover)
    return Imported(tree.stack(tree.root_id), draft, findings)


def _at_rest(stack: Stack, origin: Json, of_heat: bool) -> Stack:
    """Not ADOPT_COMPLETE, which openstacksdk takes for a stack that is not there."""
    action = Action.SUSPEND if origin.get("action") == Action.SUSPEND else Action.CREATE
    failed = origin.get("status") == Status.FAILED and stack.parent_id is None
    reason = "Imported from Heat" if of_heat else "Imported"
    return replace(
        stack,
        operation=replace(stack.operation, action=action, open=False, roll_back=False),
        status=Status.FAILED if failed else Status.COMPLETE,
        reason=f"{reason}, where it was {origin.get('action')}_FAILED" if failed else reason,
        good_revision_id=stack.revision_id,  # or a rollback would delete all that was taken over
    )


def _store(
    service: Service, caller: Caller, view: StackView, tree: NewTree, takeover: Takeover
) -> None:
    root = tree.stack(tree.root_id)
    root = tree.put(replace(root, credential=service.tenancy.credential(caller, None)))
    try:
        with service.store.write(project_id=caller.project_id, root_id=root.id) as transaction:
            refuse_taken_name(transaction.stack_named(caller.project_id, root.name))
            refuse_too_many(service, transaction, caller)
            if problems := list(claimed(transaction, caller, view, takeover)):
                raise TemplateError(*problems)
            for stack in (stacks := list(tree.below(root.id))):
                if former := _former(transaction, caller, stack.id, root.id):
                    tree.put(replace(stack, generation=former.generation + 1))
            records = sorted(tree.records.values(), key=lambda it: STORED_IN_ORDER.index(type(it)))
            transaction.put(*records, *(stack_event(stack, time.time()) for stack in stacks))
    except Exception:
        service.tenancy.dismiss(root)
        raise
    service.wake(root.id)


def _former(reader: Reader, caller: Caller, stack_id: str, root_id: str) -> Stack | None:
    """An id is free again only for the stack that had it, after Stoker has let go of that."""
    held = reader.one(Stack, id=stack_id)
    ours = held and held.deleted_at and (held.project_id, held.root_id)
    if (held and ours != (caller.project_id, root_id)) or reader.one(Object, id=stack_id):
        raise Refusal(f"The stack id {stack_id} is already in use.", "StackExists")
    return held


def _descend(path: str, origin: Json) -> Iterator[tuple[str, Any]]:
    yield path, origin
    for name, inner in (origin.get("resources") or {}).items():
        yield from _descend(f"{path}/{name}" if path else name, inner)
