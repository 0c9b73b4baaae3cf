"""Breakpoints: a resource waits at a hook until a user clears it."""

import asyncio
from dataclasses import replace

from stoker.engine.workspace import Mandate, Workspace
from stoker.model.records import Resource, Role
from stoker.model.steps import Failure


async def pause_at(work: Workspace, mandate: Mandate, resource: Resource, hook: str) -> None:
    tree, key = work.tree, _key(resource)

    def latest() -> Resource:
        return tree.resource(resource.stack_id, resource.name) or resource

    passed = f"{mandate.operation.cause}/{hook}"
    hooks = work.view.of(resource.stack_id).blueprint.environment.hooks(resource.name)
    if mandate.cancelled and hook.startswith("post-"):
        return  # its work is done
    if hook not in hooks or passed in latest().hooks_cleared:
        return
    paused = tree.put(replace(latest(), hook=hook))
    action = hook.partition("-")[2].upper()
    _announce(work, paused, f"{action} paused until Hook {hook} is cleared")
    news = asyncio.Event()
    work.listeners[key].add(news.set)
    mandate.on_cancel.add(news.set)
    try:
        if not mandate.cancelled:
            await news.wait()
        if latest().hook:
            raise Failure(f"Cancelled while paused at the hook {hook}", "Cancelled")
    finally:
        work.listeners[key].discard(news.set)
        mandate.on_cancel.discard(news.set)
        if latest().hook:
            tree.put(replace(latest(), hook=None))


def clear_hook(work: Workspace, resource: Resource, hook: str) -> str:
    if resource.hook != hook:
        return f"The hook {hook} was not set"
    cause = work.tree.stack(resource.stack_id).operation.cause
    same_request = [each for each in resource.hooks_cleared if each.startswith(cause)]
    work.tree.put(replace(resource, hook=None, hooks_cleared=(*same_request, f"{cause}/{hook}")))
    work.ring(_key(resource))
    _announce(work, resource, outcome := f"Hook {hook} is cleared")
    return outcome


def _announce(work: Workspace, resource: Resource, reason: str) -> None:
    item = work.tree.main(resource.stack_id, resource.name, Role.CURRENT, Role.PENDING)
    work.announce(resource, resource.action, resource.status, reason, item)


def _key(resource: Resource) -> str:
    return f"{resource.stack_id}/{resource.name}"
