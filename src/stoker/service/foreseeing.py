"""Observes a draft's objects afresh, and previews it. Nothing here writes anything."""

import asyncio

from stoker.engine.calls import Calls
from stoker.engine.foresight import ForeseenView
from stoker.engine.names import Directory
from stoker.engine.observer import Observer
from stoker.engine.preview import Planned, Preview
from stoker.service.core import Service


def foresee(service: Service, view: ForeseenView) -> tuple[Planned, ...]:
    """The view is of a draft's scratch tree."""
    unreadable = asyncio.run(_survey(service, view))
    return Preview(view, Directory(view, foreseeing=True), unreadable).plan()


async def _survey(service: Service, view: ForeseenView) -> dict[str, str]:
    observer = Observer(view, Calls(service.pools, service.runtime.patience))
    stacks = view.tree.below(view.stack_id)
    return await observer.survey([item for stack in stacks for item in view.of(stack.id).objects])
