"""One stack of a tree, read through its template: references, attributes and outputs."""

import hashlib
import json
import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Self

from stoker.cloud.errors import CloudError
from stoker.engine.context import ObjectContext
from stoker.engine.family import Family
from stoker.engine.files import Files
from stoker.engine.runtime import Runtime
from stoker.engine.tree import Tree
from stoker.hot.blueprint import Blueprint, Identity, bind
from stoker.hot.environment import Environment
from stoker.hot.haste import may_take_long
from stoker.hot.problems import Problem, TemplateError, did_you_mean
from stoker.hot.template import Template, parse_template
from stoker.model.context import Cloud, Member
from stoker.model.records import Action, Json, Object, Revision, Role, Stack, Status
from stoker.model.steps import Failure
from stoker.model.types import NestingType, ResourceType
from stoker.resources.heat.provider import ANY_PROVIDER

FEW_RESOURCES = 50  # so few that the engine need not leave its thread to read their template


class StackView:
    """It is the scope that the template's functions are evaluated in."""

    shares_blueprints = True
    binding: Mapping[str, Any] = {}  # further arguments to `bind`

    def __init__(
        self, tree: Tree, runtime: Runtime, stack_id: str, cloud: Cloud | None = None
    ) -> None:
        """`cloud` stands in for the tree's own connection, as a caller's does for a preview."""
        self.tree, self.runtime, self.stack_id, self._cloud = tree, runtime, stack_id, cloud
        self._pinned: str | None = None
        self._family = Family(tree, runtime, cloud)
        self._family.views[stack_id] = self
        # All by revision id, and shared by the family:
        self.parsed: dict[str, Template] = {}  # those that whoever made the view had at hand
        self.kinds: dict[tuple[str, str], ResourceType] = {}  # and by type

    def of(self, stack_id: str) -> Self:
        """The view of another stack of the tree."""
        view: Self | None = self._family.views.get(stack_id)
        if view is None:
            view = self.as_of(None)
            view.stack_id, self._family.views[stack_id] = stack_id, view
            self._family.viewed.add(stack_id)
        return view

    # ---------------------------------------------------------------- the stack

    @property
    def stack(self) -> Stack:
        return self.tree.stack(self.stack_id)

    @property
    def revision(self) -> Revision:
        return self.tree.revision(self._pinned or self.stack.revision_id)

    def as_of(self, revision_id: str | None) -> Self:
        """The same stack, read through an earlier revision."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), _pinned=revision_id)
        return view

    @property
    def cloud(self) -> Cloud:
        return self._family.cloud()

    @property
    def files(self) -> Files:
        return Files(self.revision.files, self.revision.template_name, self.runtime.fetch)

    def file(self, name: str) -> str | None:
        return self.files.get(name)

    def file_name(self, name: str) -> str:
        return self.files.full_name(name)

    @property
    def blueprint(self) -> Blueprint:
        present = self.stack.revision_id
        wanted, bound = self._pinned or present, self._family.bound
        key = self.stack_id, None if wanted == present else wanted
        if (found := bound.get(key)) is None or found[0] != wanted:
            found = bound[key] = wanted, self.bound(self.tree.revision(wanted))
        return found[1]

    def bound(self, revision: Revision) -> Blueprint:
        if not self.shares_blueprints:
            return self._bind(revision)
        if shared := self.runtime.blueprint_slot(revision.id)[:]:
            return shared[0]
        self.runtime.share(revision.id, blueprint := self._bind(revision))
        return blueprint

    def _bind(self, revision: Revision) -> Blueprint:
        stack, runtime = self.stack, self.runtime
        environment = Environment.from_dict(revision.environment)
        if stack.parent_id is None and runtime.environment is not None:
            environment = environment.over(runtime.environment)
        template = self.parsed.get(revision.id) or _parse(revision)
        if len(template.section("resources")) > FEW_RESOURCES:
            may_take_long()
        return bind(
            template,
            environment,
            Files(revision.files, revision.template_name, runtime.fetch),
            Identity(stack.name, stack.id, stack.project_id, runtime.region),
            runner=runtime.runner,
            zones=partial(_zones, self._family.cloud_finder()),
            **self.binding,
        )

    @property
    def fingerprint(self) -> str:
        revision, known = self.revision, self._family.fingerprints
        if revision.id not in known:
            environment = revision.environment.items()
            inherited = {key: item for key, item in environment if key != "parameters"}
            content = json.dumps([inherited, sorted(revision.files.items())], default=repr)
            known[revision.id] = hashlib.sha256(content.encode()).hexdigest()
        return known[revision.id]

    def bequest(self, resource: str) -> Json:
        revision = self.revision
        child = Environment.from_dict(revision.environment).for_child(resource, {}).as_dict()
        environment = {key: child[key] for key in ("parameter_defaults", "resource_registry")}
        # Heat finds a file only under the very name that a template uses for it.
        folder = posixpath.join(posixpath.dirname(revision.template_name), "")
        nearby = {name.removeprefix(folder): text for name, text in revision.files.items()}
        return {"files": nearby | dict(revision.files), "environment": environment}

    def parameter(self, name: str) -> Any:
        return self.blueprint.parameters.get(name)

    # ---------------------------------------------------------------- its objects

    @property
    def objects(self) -> tuple[Object, ...]:
        return self.tree.objects(self.stack_id)

    def kind(self, item: Object) -> ResourceType:
        if item.type == ANY_PROVIDER.name:
            return ANY_PROVIDER
        if item.type not in self.runtime.types:
            raise Failure(f"The resource type {item.type} is no longer installed")
        return self.runtime.types[item.type]

    def context(self, item: Object) -> ObjectContext:
        return ObjectContext(self.of(item.stack_id), self.kind(item), item)

    def context_of(self, resource: str) -> ObjectContext | None:
        item = self.tree.main(self.stack_id, resource, Role.CURRENT, Role.PENDING)
        return self.context(item) if item and item.physical_id else None

    def child_of(self, item: Object) -> Self | None:
        nests = isinstance(self.kind(item), NestingType) and self.tree.child(item)
        return self.of(item.id) if nests else None

    def find(self, reference: str) -> ObjectContext | None:
        for item in sorted(self.objects, key=lambda o: o.role is Role.RETIRED):
            context = self.context(item)
            # A template's reference can be an output, whose evaluation may take long.
            plain = item.physical_id and context.kind is not ANY_PROVIDER
            if plain and context.kind.reference(context) == reference:
                return context
        return None

    def resource_names(self) -> Sequence[str]:
        return list(self.blueprint.resources)

    def members(self) -> Mapping[str, Member]:
        tree, stack_id = self.tree, self.stack_id
        found = {}
        for name, resource in tree.resources(stack_id).items():
            item = tree.main(stack_id, name, Role.CURRENT)
            found[name] = _member(
                name, resource.action, resource.status, item is not None, self._is_missing(item)
            )
        return found

    def _is_missing(self, item: Object | None) -> bool:
        if item is None or item.gone:
            return item is not None
        # What has no view yet has not been observed either, so this never reads the store.
        inside = self.tree.resources(item.id) if item.id in self._family.viewed else ()
        return any(self._is_missing(self.tree.main(item.id, it, Role.CURRENT)) for it in inside)

    # ---------------------------------------------------------------- the scope

    def reference(self, resource: str) -> Any:
        context = self.context_of(resource)
        return resource if context is None else context.kind.reference(context)

    def attribute(self, resource: str, name: str, path: Sequence[Any]) -> Any:
        if (context := self.context_of(resource)) is None:
            return None
        kind = context.kind
        if not kind.has_attribute(name):
            raise TemplateError(no_such_attribute(resource, name, kind))
        try:
            return self.runtime.patience.read(lambda: kind.attribute(context, name, path))
        except (CloudError, Failure) as error:
            message = error.message if isinstance(error, Failure) else error
            raise TemplateError(Problem(f"{resource}.{name}: {message}")) from error

    def attributes(self, resource: str) -> Any:
        if (context := self.context_of(resource)) is None:
            return None
        names = context.kind.attribute_names(context)
        return {name: self.attribute(resource, name, ()) for name in names}

    def secrets_near(self, resources: Collection[str]) -> Iterator[str]:
        """Those that the parent stack has passed in, and those that these resources hold."""
        items = [self.tree.main(self.stack_id, name, Role.CURRENT) for name in resources]
        if (stack := self.stack).parent_id:
            items += self.tree.objects(stack.parent_id, stack.parent_resource or "")
        for item in filter(None, items):
            yield from item.hidden
            with suppress(Failure):
                yield from self.kind(item).secrets(item)

    def facade(self, field: str) -> Any:
        if self.stack.parent_id is None:
            raise TemplateError(Problem("resource_facade works only in a nested stack"))
        return self.revision.facade.get(field)

    def output_names(self) -> Sequence[str]:
        return list(self.blueprint.outputs)

    def output(self, name: str) -> Any:
        return self.blueprint.evaluate(self.blueprint.outputs[name].value, self)


@lru_cache(maxsize=2**14)
def _member(name: str, action: Action, status: Status, exists: bool, missing: bool) -> Member:
    return Member(
        name,
        exists=exists,
        started=action is not Action.INIT,
        leaving=action is Action.DELETE,
        busy=status is Status.IN_PROGRESS,
        failed=status is Status.FAILED,
        missing=missing,
    )


def _parse(revision: Revision) -> Template:
    written = revision.template
    if isinstance(written, dict) and len(written.get("resources") or ()) > FEW_RESOURCES:
        may_take_long()
    return parse_template(written, revision.template_name)


def _zones(cloud: Callable[[], Cloud]) -> list[str]:
    try:
        listed = cloud().api("compute").list("/os-availability-zone", "availabilityZoneInfo")
        return [zone["zoneName"] for zone in listed]
    except CloudError as error:
        raise ValueError(str(error)) from error


def no_such_attribute(resource: str, name: str, kind: ResourceType) -> Problem:
    hint = did_you_mean(name, kind.attributes)
    return Problem(f"The Referenced Attribute ({resource} {name}) is incorrect.{hint}")
