"""From a resource's definition to what is desired of it, and so to the change that it needs."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from stoker.engine.kinds import kind_of
from stoker.engine.names import Directory, Names
from stoker.engine.secrecy import hidden_parameters, occurring
from stoker.engine.view import StackView
from stoker.hot.blueprint import ResourceDefinition
from stoker.hot.problems import Place, Problem, TemplateError
from stoker.hot.unknown import UNKNOWN
from stoker.model.frozen import replace
from stoker.model.records import Json, Object, Operation, Role, Status
from stoker.model.types import NestingType, ResourceType
from stoker.model.values import Reader
from stoker.plan.changes import RESTRICTED, Change, Desired, Situation, Verdict, decide


def assess(
    view: StackView,
    name: str,
    operation: Operation,
    directory: Directory,
    unreadable: Mapping[str, str],
) -> tuple[Desired, Change]:
    """Plans and execution both ask this. Raises TemplateError."""
    desired, change = _needed(view, name, operation, directory, unreadable)
    current = view.tree.main(view.stack_id, name, Role.CURRENT)
    if current and change.verdict in (Verdict.UPDATE, Verdict.REPLACE):
        nests = isinstance(desired.kind, NestingType)
        objection = view.tree.guard().against(change, current, nests=nests)
        change = Change(Verdict.REFUSE, objection, refusal=RESTRICTED) if objection else change
    return desired, change


def _needed(
    view: StackView,
    name: str,
    operation: Operation,
    directory: Directory,
    unreadable: Mapping[str, str],
) -> tuple[Desired, Change]:
    definition, resource = view.blueprint.resources[name], view.tree.resource(view.stack_id, name)
    objects = view.tree.objects(view.stack_id, name)
    remembered = remembered_names(view, name)
    desired = _resolve_or_raise(view, definition, directory, remembered)
    unfinished = resource is not None and resource.status is not Status.COMPLETE
    situation = Situation(
        objects=objects,
        operation=operation,
        unreadable=unreadable,
        outgrown={
            item.id: dict(desired.kind.outgrown(view.context(item), desired.properties))
            for item in objects
            if item.type == desired.kind.name
        },
        suspect=resource is not None and resource.status is Status.FAILED,
        metadata_changed=bool(resource and resource.metadata != desired.metadata)
        or (unfinished and desired.kind.mirrors_metadata(desired.properties)),
        restricted=view.blueprint.environment.restricted_actions(name),
    )
    change = decide(desired, situation)
    if change.verdict is Verdict.REFUSE or not remembered:
        return desired, change

    # Whatever is made anew takes its names for what they mean today.
    if change.target is None:
        desired = _resolve_or_raise(view, definition, directory, {})
        return desired, replace(change, parts=dict.fromkeys(desired.parts, Change(Verdict.CREATE)))
    new_parts = [desired.parts[part] for part, made in change.parts.items() if not made.target]
    if stale := repr([part.properties for part in new_parts]) if new_parts else "":
        remembered = {key: found for key, found in remembered.items() if found not in stale}
        desired = _resolve_or_raise(view, definition, directory, remembered)
        change = decide(desired, situation)
    return desired, change


def remembered_names(view: StackView, name: str) -> dict[str, str]:
    named = [item for item in view.tree.objects(view.stack_id, name) if item.names]
    named.sort(key=lambda item: item.role is Role.CURRENT)
    return {key: found for item in named for key, found in item.names.items()}


def resolve(
    view: StackView,
    definition: ResourceDefinition,
    directory: Directory | None,
    remembered: Mapping[str, str],
    problems: list[Problem],
) -> Desired:
    """Adds to `problems`, and raises TemplateError only where it cannot go on."""
    kind = kind_of(view, definition)
    evaluate = partial(view.blueprint.evaluate, scope=view)
    given: Any = {}
    if not kind.open_ended:
        given = _with_text_keys(
            view.blueprint.evaluate_by_key(definition.properties, view, problems)
        )
    if given is UNKNOWN:
        given = {name: UNKNOWN for name, each in kind.properties.items() if not each.alias_of}
    if resource := view.tree.resource(view.stack_id, definition.name):
        given |= resource.overrides
    required = {
        name: view.tree.main(view.stack_id, name, Role.CURRENT) for name in definition.requires
    }
    # A handover looks ahead, where `get_resource` still gives the name of what is yet to be made.
    references = {item.physical_id if item else name for name, item in required.items()}
    names = Names(directory, remembered, references)
    place_of = partial(definition.place_of, "properties")

    desired = _desire(kind, given, Reader(place_of, names, problems), definition.external_id)
    properties = desired.properties
    if "description" in kind.properties and kind.properties["description"].update:
        fallback = {"description": definition.description} if definition.description else {}
        properties = fallback | properties
    if kind.passes_files_on and not definition.external_id:
        properties = properties | {"files": view.fingerprint}
    if snapshot := _snapshot_to_restore(view, definition.name):
        desired = replace(desired, after_restore=properties)
        properties = kind.restored(properties, snapshot)

    parts, existing = {}, _existing_parts(view, definition.name)
    for name, part in ({} if _errors(problems) else kind.parts(properties, existing)).items():
        at_source: Callable[..., Place] = partial(_place_of_part, place_of(part.source))
        reader = Reader(at_source, names, problems)
        wanted = _desire(view.runtime.types[part.type], part.properties, reader)
        parts[name] = replace(wanted, source=part.source, deletion_policy="Delete")

    policy = Reader(partial(definition.place_of, "update_policy"), names, problems)
    given_policy = evaluate(definition.update_policy) if kind.update_policy else None
    metadata = _with_text_keys(evaluate(definition.metadata))
    return replace(
        desired,
        properties=properties,
        hidden=occurring(hidden_parameters(view), properties) | _secret_values(kind, properties),
        names=names.used,
        parts=parts,
        metadata=metadata if isinstance(metadata, dict) else {},
        update_policy=policy.read_map(
            kind.update_policy, given_policy if isinstance(given_policy, dict) else {}
        ),
        deletion_policy=definition.deletion_policy,
    )


def _existing_parts(view: StackView, name: str) -> dict[str, Object]:
    owner = view.tree.main(view.stack_id, name, Role.CURRENT, Role.PENDING)
    parts = view.tree.parts(owner) if owner else []
    return {item.part: item for item in sorted(parts, key=lambda item: item.role is Role.CURRENT)}


def _snapshot_to_restore(view: StackView, name: str) -> Json | None:
    if not (operation := view.stack.operation).snapshot_id:
        return None
    current = view.tree.main(view.stack_id, name, Role.CURRENT)
    done = current is not None and current.restored_by == operation.cause
    origin: Json = view.revision.origins.get(name, {})
    return None if done else origin.get("snapshot")


def _desire(
    kind: ResourceType, given: Json, reader: Reader, external_id: str | None = None
) -> Desired:
    if external_id or kind.open_ended:
        return Desired(kind=kind, properties={}, external_id=external_id)
    before = len(_errors(reader.problems))
    properties = reader.read_map(kind.properties, given)
    sound = len(_errors(reader.problems)) == before
    for found in kind.check(properties) if sound else ():
        problem = Problem(found) if isinstance(found, str) else found
        path = [int(key) if key.isdigit() else key for key in problem.place.path.split(".") if key]
        reader.problems.append(dataclasses.replace(problem, place=reader.place_of(*path)))
    sound = len(_errors(reader.problems)) == before
    return Desired(kind=kind, properties=kind.normalize(properties) if sound else properties)


def _resolve_or_raise(
    view: StackView,
    definition: ResourceDefinition,
    directory: Directory,
    remembered: Mapping[str, str],
) -> Desired:
    problems: list[Problem] = []
    desired = resolve(view, definition, directory, remembered, problems)
    if errors := _errors(problems):
        raise TemplateError(*errors)
    return desired


def _secret_values(kind: ResourceType, properties: Json) -> set[str]:
    given = (properties.get(name) for name, declared in kind.properties.items() if declared.secret)
    return {value for value in given if isinstance(value, str)}


def _errors(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if not problem.warning]


def _place_of_part(source: Place, *path: Any) -> Place:
    return source


def _with_text_keys(value: Any) -> Any:
    """As it will read after being stored, so that the key 1 and the key "1" are no change."""
    if isinstance(value, dict):
        return {_text_key(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list) else value


def _text_key(key: Any) -> Any:
    if isinstance(key, bool) or key is None:
        return {True: "true", False: "false", None: "null"}[key]
    return key if key is UNKNOWN else str(key)
