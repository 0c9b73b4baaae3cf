"""Leaves nothing IN_PROGRESS that nobody is working on."""

import time
from dataclasses import replace

from stoker.engine import effects
from stoker.engine.secrecy import Secrets
from stoker.engine.workspace import Workspace
from stoker.model.records import Object, Role, Status, stack_event
from stoker.model.steps import Failure, Listen


def fail_unfinished(work: Workspace, stack_id: str, why: str) -> list[Failure]:
    """Fail what was abandoned in a stack and below it. Returns the innermost failures."""
    tree, failures = work.tree, []
    for resource in tree.resources(stack_id).values():
        if resource.status is not Status.IN_PROGRESS:
            continue
        objects = tree.objects(stack_id, resource.name)
        inner = [failure for item in objects for failure in fail_child(work, item, why)]
        details = [detail for item in objects if (detail := _give_up(work, item, why))]
        failure = inner[0] if inner else Failure(details[0] if details else why, "")
        failure = failure.within(resource.name)
        shown = tree.main(stack_id, resource.name, Role.PENDING, Role.CURRENT)
        work.set_status(resource, resource.action, Status.FAILED, str(failure), shown)
        failures.append(failure)
    return failures


def fail_child(work: Workspace, item: Object, why: str) -> list[Failure]:
    child = work.tree.child(item)
    if child is None or not child.operation.open or work.running(child.id):
        return []
    failures = fail_unfinished(work, child.id, why)
    reason = str(failures[0]) if failures else why
    closed = replace(child.operation, open=False)
    child = work.tree.put(replace(child, operation=closed, status=Status.FAILED, reason=reason))
    work.tree.put(stack_event(child, time.time()))
    return failures


def _give_up(work: Workspace, item: Object, why: str) -> str | None:
    if (wait := work.waiting.pop(item.id, None)) is None:
        return None
    work.tree.amend(item, failed=True)
    detail = f"{why} while waiting for {wait.what}."
    if isinstance(wait, Listen):
        detail = f"{detail} {wait.overdue()}" if wait.overdue else detail
        for effect in wait.abandoned(detail) if wait.abandoned else ():
            effects.apply(work, work.view.context(item), effect)
    return Secrets(work.view.of(item.stack_id)).scrub(detail)
