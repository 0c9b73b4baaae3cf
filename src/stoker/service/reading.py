"""A stack's outputs, resources and events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from stoker.engine.secrecy import Secrets
from stoker.engine.view import StackView
from stoker.hot.problems import TemplateError
from stoker.model.records import Event, Json, Object, Resource, Role, Stack
from stoker.plan.order import reverse
from stoker.service.core import Service
from stoker.service.errors import Refusal, not_found
from stoker.service.software import deployments_metadata
from stoker.store.queries import EventQuery


@dataclass(frozen=True)
class Output:
    name: str
    description: str | None
    value: Any = None
    error: str | None = None


@dataclass(frozen=True)
class Entry:
    """A resource in a listing. It shows its newest attempt."""

    stack: Stack
    resource: Resource
    physical_id: str | None
    required_by: Sequence[str]
    child: Stack | None


def output(view: StackView, name: str) -> Output:
    if name not in view.blueprint.outputs:
        raise Refusal(f"Specified output key {name} not found.", "NotFound")
    description = view.blueprint.outputs[name].description
    try:
        return Output(name, description, view.output(name))
    except TemplateError as error:
        message = "; ".join(problem.message for problem in error.problems)
        return Output(name, description, error=Secrets(view).scrub(message))


def outputs(view: StackView) -> list[Output]:
    return [output(view, name) for name in view.blueprint.outputs]


def resources(view: StackView, depth: int = 0) -> Iterator[Entry]:
    """With those of nested stacks, down to `depth` levels below."""
    if depth:
        view.tree.load_all()
    own = view.tree.resources(view.stack_id)
    dependents = reverse({name: resource.requires for name, resource in own.items()})
    for name, resource in own.items():
        yield (found := _entry(view, resource, sorted(dependents[name])))
        if found.child and depth:
            yield from resources(view.of(found.child.id), depth - 1)


def resource(view: StackView, name: str) -> Entry:
    own = view.tree.resources(view.stack_id)
    if name not in own:
        raise no_such_resource(view.stack, name)
    return _entry(view, own[name], sorted(key for key in own if name in own[key].requires))


def attributes(view: StackView, name: str, also: Sequence[str] = ()) -> Json:
    """One that cannot be read is null."""
    context = view.context_of(name)
    found: Json = {}
    for attribute in (*context.kind.attribute_names(context), *also) if context else ():
        try:
            found[attribute] = view.attribute(name, attribute, ())
        except TemplateError:
            found[attribute] = None
    return found


def metadata(service: Service, stack: Stack, name: str) -> Json:
    """What a guest polls: a few indexed reads, whatever the size of the stack."""
    view = service.view(stack)
    view.tree.load_one(stack, name)
    if (found := view.tree.resource(stack.id, name)) is None:
        raise no_such_resource(stack, name)
    item = _newest(view, name)
    return found.metadata if item is None else object_metadata(service, view, item)


def object_metadata(
    service: Service, view: StackView, item: Object, *, for_guest: bool = False
) -> Json:
    context = view.context(item)
    shown = context.kind.shown_metadata(context)
    if not context.kind.polls_deployments(item.properties):
        return shown
    offered = deployments_metadata(
        service.store, view.stack.project_id, context.id, for_guest=for_guest
    )
    return shown | {"deployments": offered}


def events(
    service: Service, stack: Stack, query: EventQuery, depth: int = 0
) -> tuple[list[Event], dict[str, str]]:
    """The query's `stack_ids` are filled in here. Also returns those stacks' names, by id."""
    names, levels = {stack.id: stack.name}, {stack.id: 0}
    with service.store.read() as reader:
        for stack_id, name, parent_id in reader.lineage(stack.root_id) if depth else ():
            if parent_id in levels and levels[parent_id] < depth:
                names[stack_id], levels[stack_id] = name, levels[parent_id] + 1
        return reader.events(replace(query, stack_ids=list(names))), names


def event(service: Service, stack: Stack, event_id: str) -> tuple[Event, Json]:
    """With the resource's present properties, masked, if it is still the same object."""
    with service.store.read() as reader:
        found = reader.one(Event, id=event_id, stack_id=stack.id)
    if found is None:
        raise not_found("Event", event_id)
    view = service.view(stack)
    context = view.context_of(found.resource or "")
    if context is None or context.id != found.physical_id:
        return found, {}
    return found, Secrets(view).mask(context.properties, context.kind.properties)


def no_such_resource(stack: Stack, name: str) -> Refusal:
    message = f"The Resource ({name}) could not be found in Stack {stack.name}."
    return Refusal(message, "ResourceNotFound")


def _newest(view: StackView, name: str) -> Object | None:
    return view.tree.main(view.stack_id, name, Role.PENDING, Role.CURRENT, Role.RETIRED)


def _entry(view: StackView, found: Resource, required_by: Sequence[str]) -> Entry:
    item = _newest(view, found.name)
    child = view.child_of(item) if item else None
    physical_id = item.physical_id if item else None
    return Entry(view.stack, found, physical_id, required_by, child.stack if child else None)
