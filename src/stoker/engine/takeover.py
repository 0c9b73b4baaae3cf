"""Works out the records of a stack whose objects exist already.

It only reads the cloud, and stores nothing. Whoever asks commits all its records or none, so an
import that fails leaves nothing for a later update or delete to act on.
"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from graphlib import TopologicalSorter
from typing import Any

from stoker.engine.context import ObjectContext
from stoker.engine.failures import as_failure
from stoker.engine.findings import Findings, differences
from stoker.engine.intent import intend
from stoker.engine.kinds import kind_of
from stoker.engine.names import Directory
from stoker.engine.requirements import requirements
from stoker.engine.resolve import assess
from stoker.engine.secrecy import Secrets
from stoker.engine.staging import stage_child
from stoker.engine.view import StackView
from stoker.hot.problems import Problem, did_you_mean
from stoker.model.records import Action, Json, Object, Resource, Role, Status
from stoker.model.steps import Child, Failure, Keep, Remember
from stoker.model.types import NestingType, ResourceType
from stoker.plan.changes import Desired, Verdict
from stoker.resources.groups.base import Group
from stoker.resources.heat import heritage


class Takeover:
    def __init__(self, view: StackView, *, from_heat: bool) -> None:
        """The view's tree is a NewTree. Unless `from_heat`, the objects were made by hand."""
        self._root, self._tree, self._from_heat = view, view.tree, from_heat
        self._directory = Directory(view)
        self.findings, self.problems = Findings(), list[Problem]()
        self.paths: dict[str, str] = {}  # by object id
        self.unnamed: list[str] = []  # the paths of what is missing only for want of an id

    def run(self, origins: Json) -> None:
        self._take_stack(self._root, origins, "")
        in_cloud = [it for it in self._tree.loaded_objects() if self._root.kind(it).service]
        if in_cloud and all(item.gone for item in in_cloud):
            message = "None of its objects exists. Does Stoker use the same cloud and region?"
            self.problems.append(Problem(message))
        secrets = Secrets(self._root)
        for entry in self.findings.differences:
            view, declared = entry.pop("home")
            mask = secrets.within(view).mask
            entry |= {side: mask(entry[side], declared) for side in ("wanted", "found")}

    def _take_stack(self, view: StackView, origins: Json, prefix: str) -> bool:
        """Returns whether all of it exists."""
        graph, absent = requirements(view), set[str]()
        for name in origins.keys() - graph.keys():
            self._stray(prefix + name, origins[name], did_you_mean(name, graph))
        for name in TopologicalSorter(graph).static_order():
            definition, origin = view.blueprint.resources[name], origins.get(name) or {}
            resource = Resource(
                stack_id=view.stack_id,
                name=name,
                type=definition.type,
                requires=tuple(sorted(graph[name])),
                created_at=origin.get("created_at") or view.stack.created_at,
            )
            self._tree.put(resource)
            lacks, path = sorted(absent & set(definition.requires)), prefix + name
            try:
                kind = kind_of(view, definition)
                if lacks and not origin.get("resource_id") and not origin.get("resources"):
                    raise _Absent(f"it needs {lacks[0]}")
                if self._from_heat and not _was_made(kind, origin) and not definition.external_id:
                    raise _Absent("Heat has not made it")
                if lacks and not self.problems:
                    raise Failure(f"It needs {prefix}{lacks[0]}, which has no id.")
                if lacks or not self._take(view, resource, origin, path):
                    absent.add(name)
            except _Absent as why:
                absent.add(name)
                self.findings.missing.append({"path": path, "type": resource.type, "why": str(why)})
                self.unnamed += [path] if isinstance(why, _Unnamed) else []
            except Exception as error:
                absent.add(name)
                message = f"{path}: {as_failure(view, error).message}"
                self.problems.append(Problem(message, replace(definition.place, path="")))
        return not absent

    def _take(self, view: StackView, resource: Resource, origin: Json, path: str) -> bool:
        tree, name, operation = self._tree, resource.name, view.stack.operation
        desired, _ = assess(view, name, operation, self._directory, {})
        kind, whole = desired.kind, True
        nests = isinstance(kind, NestingType) and not desired.external_id
        if origin.get("resources") and not nests:
            raise Failure("It is no nested stack, so there is nothing inside it.")
        if nests and origin.get("resource_id") and not self._from_heat:
            raise Failure(f"It is a nested stack. Give the ids of what it holds, as {path}/NAME.")
        required = (tree.main(view.stack_id, each, Role.CURRENT) for each in resource.requires)
        item = replace(
            intend(view, name, desired, operation.cause, origin.get("id") if nests else None),
            names=desired.names,
            depends_on=tuple(each.id for each in required if each),
            external=bool(desired.external_id),
            role=Role.CURRENT,
            created_at=resource.created_at,
        )
        action = Action.SUSPEND if origin.get("action") == Action.SUSPEND else Action.ADOPT
        resource = replace(resource, metadata=desired.metadata, action=action)
        if kind.service:  # before anything is recorded, as it may turn out not to exist
            item = self._found(view, item, kind, desired.external_id or origin.get("resource_id"))
        elif nests:
            item = replace(item, physical_id=item.id, name=origin.get("name") or item.name)
        else:
            item = replace(item, physical_id=desired.external_id or origin.get("resource_id"))
        resource = tree.put(replace(resource, reason="state changed"))
        context = replace(view.context(tree.put(item)), kind=kind)
        self.paths[item.id] = path
        if nests:
            whole = self._take_child(context, origin, path)
        elif item.gone:
            self._note(path, f"{item.physical_id} has vanished from the cloud.")
        elif not item.external:
            self._inherit(context, origin, path)
            self._take_parts(view, context.object, desired)
            self._compare(view, context, path)
        if origin.get("status") == Status.FAILED:
            tree.amend(item, failed=not nests)
            tree.put(replace(resource, status=Status.FAILED, reason="It had failed in Heat"))
            self._note(path, "It had failed in Heat. The next update looks at it again.")
        self.findings.taken.append({"path": path, "type": resource.type, "id": context.id})
        return whole or self._from_heat  # in Heat, what stands on it was made

    def _found(self, view: StackView, item: Object, kind: ResourceType, given: Any) -> Object:
        """The object as the cloud has it, under the name that it has there."""
        read = view.runtime.patience.read
        if not given:  # an attachment, say, is told by what it joins
            context = replace(view.context(item), kind=kind)
            found = () if "name" in kind.properties else read(lambda: kind.find(context))
            if not (given := next(iter(found), None)):
                raise _Unnamed("it has no id")
        asked = replace(item, physical_id=given)
        if (seen := read(lambda: kind.observe(view.cloud, asked))) is None:
            if kind.name == "OS::Nova::KeyPair":
                raise Failure(f"This user has no key pair {given}. Log in as its owner.")
            if self._from_heat and not item.external:
                return replace(asked, gone=True)
            raise Failure(f"The cloud has no {kind.name} with the id {given}.")
        name = None if item.properties.get("name") else seen.get("name")
        kept = isinstance(name, str) and (name or "name" in kind.properties)
        return replace(asked, seen=seen, name=str(name) if kept else item.name)

    def _inherit(self, context: ObjectContext, origin: Json, path: str) -> None:
        tree, kind = self._tree, context.kind
        if context.object.physical_id is None:  # no cloud is behind it
            made = kind.create(context)
            tree.amend(context.object, physical_id=made.physical_id, data=made.data)
            if made.data:
                self._note(path, "Its value is new: the objects that exist do not have it.")
        tree.amend(context.object, data=context.data | heritage.inherited(kind, context, origin))
        if lost := heritage.missing_secret(kind, context):
            message = f"Its {lost} is not known."
            if self._from_heat:
                message = f"Heat did not show its {lost}, which only its export can then give."
            if kind.service is None:
                raise Failure(message)
            self._note(path, message)
        for effect in kind.settle(context) if kind.settles_when_adopted else ():
            if isinstance(effect, Keep):
                tree.keep(effect.record)
            elif isinstance(effect, Remember):
                tree.amend(context.object, data=context.data | effect.data)

    def _take_parts(self, view: StackView, owner: Object, desired: Desired) -> None:
        for key, given in desired.kind.adopted_parts(desired.properties, owner.seen).items():
            wanted, place = desired.parts[key], {"owner_id": owner.id, "part": key}
            part = intend(view, owner.resource, wanted, owner.cause, role=Role.CURRENT, **place)
            part = self._found(view, replace(part, depends_on=owner.depends_on), wanted.kind, given)
            self.paths[self._tree.put(part).id] = self.paths[owner.id]

    def _take_child(self, context: ObjectContext, origin: Json, path: str) -> bool:
        kind, tree, members = context.kind, self._tree, origin.get("resources") or {}
        assert isinstance(kind, NestingType)

        def goal(names: Any) -> Child:
            if isinstance(kind, Group):
                known = {"resources": names, "resource_data": heritage.group_data(origin)}
                tree.amend(context.object, data=kind.adopted(context, known))
                settled = context.data | (kind.intentions(context) or {}) | {"cooling": 0}
                tree.amend(context.object, data=settled)
            if (child := kind.goal(context, lambda child: ())) is None:
                raise Failure("What its nested stack holds cannot be told.")
            return child

        child = goal(members)
        if isinstance(child.template, dict) and isinstance(kind, Group):
            child = goal(child.template["resources"])  # with those that it lacks
        stack = stage_child(context, child)
        stack = tree.put(replace(stack, created_at=context.object.created_at))
        return self._take_stack(self._root.of(stack.id), members, f"{path}/")

    def _compare(self, view: StackView, context: ObjectContext, path: str) -> None:
        kind, tied = context.kind, set[str]()
        self._keep_image(context)
        for tie in heritage.ties(kind, context, self._root.stack.name) if self._from_heat else ():
            tied.update(tie.properties)
            told = {"kind": tie.kind, "what": tie.what, "remedy": tie.remedy}
            self.findings.ties.append({"path": path, **told})
        if kind.service is None:
            return
        for each in (context.object, *context.parts.values()):
            its_kind, within = view.kind(each), "networks: " if each.owner_id else ""
            for found in differences(its_kind, each):
                if each.owner_id or found.property not in tied:
                    home = view, its_kind.properties[found.property]
                    where = {"path": path, "property": within + found.property, "home": home}
                    self.findings.differences.append(asdict(found) | where)
        _, change = assess(view, context.object.resource, view.stack.operation, self._directory, {})
        if change.verdict is not Verdict.KEEP:
            self._note(path, f"The next update will {change.verdict} it: {change.reason}.")

    def _keep_image(self, context: ObjectContext) -> None:
        """The name may have passed to a newer image since. That must never rebuild a server."""
        item = context.object
        if self._from_heat and context.kind.service and "image" in item.properties:
            booted, meant = context.kind.drift(item).get("image"), item.properties["image"]
            by_name = [key for key, it in item.names.items() if it == meant and meant not in key]
            if booted and by_name:
                names = item.names | dict.fromkeys(by_name, booted)
                self._tree.amend(item, names=names, properties=item.properties | {"image": booted})

    def _stray(self, path: str, origin: Json, hint: str) -> None:
        if not self._from_heat:
            self.problems.append(Problem(f"{path}: The template has no such resource.{hint}"))
            return
        for inner, physical_id in _ids_within(path, origin):
            self._note(inner, f"The template no longer has it, so {physical_id} is not taken.")

    def _note(self, path: str, message: str) -> None:
        self.findings.notes.append({"path": path, "message": message})


class _Absent(Exception):
    """There is nothing to take over, and the next update will make it."""


class _Unnamed(_Absent):
    """It may exist, but no id was given for it."""


def _was_made(kind: ResourceType, origin: Json) -> bool:
    if origin.get("resource_id") or origin.get("id"):
        return True
    finished = origin.get("status") == Status.COMPLETE and origin.get("action") != Action.INIT
    return finished and not isinstance(kind, NestingType)


def _ids_within(path: str, origin: Json) -> Iterator[tuple[str, str]]:
    if origin.get("resource_id") and not origin.get("resources"):
        yield path, origin["resource_id"]
    for name, inner in (origin.get("resources") or {}).items():
        yield from _ids_within(f"{path}/{name}", inner)
