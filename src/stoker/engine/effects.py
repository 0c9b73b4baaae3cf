"""Commits what resource types ask to have stored."""

from dataclasses import replace

from stoker.engine.context import ObjectContext
from stoker.engine.secrecy import Secrets
from stoker.engine.workspace import Workspace
from stoker.model.records import Action
from stoker.model.steps import Discard, Effect, Keep, Made, Note, Remember


def apply(work: Workspace, context: ObjectContext, effect: Effect) -> None:
    tree, resource = work.tree, context.resource
    match effect:
        case Remember(data, on, rouse):
            if (item := tree.object(on or context.object.id)) is None:
                return
            tree.amend(item, data=item.data | data, restless=item.restless or rouse)
            if rouse:
                work.roused.add(item.id)
                work.ring(item.id)
        case Keep(record):
            tree.keep(record)
        case Discard(record):
            tree.remove(record)
        case Note(text):
            text = Secrets(work.view.of(resource.stack_id)).scrub(text)
            work.announce(resource, resource.action, resource.status, text, context.object)
        case Made(data) if context.operation.action is Action.SNAPSHOT:
            snapshot, item = tree.snapshot(str(context.operation.snapshot_id)), context.object
            made = snapshot.made | {item.id: {"type": item.type, "data": data}}
            tree.put(replace(snapshot, made=made))
