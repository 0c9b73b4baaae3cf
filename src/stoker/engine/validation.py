"""Finds all that is wrong with a revision, nested stacks included, before anything is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from stoker.cloud.errors import CloudError
from stoker.cloud.names import LOOKUPS
from stoker.engine.intent import intend
from stoker.engine.kinds import facade_of, kind_of, unavailable
from stoker.engine.names import Directory
from stoker.engine.resolve import remembered_names, resolve
from stoker.engine.secrecy import Secrets
from stoker.engine.staging import stage_child
from stoker.engine.tally import Tally
from stoker.engine.view import StackView, no_such_attribute
from stoker.hot.blueprint import AttributeUse, ResourceDefinition
from stoker.hot.derived import texts
from stoker.hot.formats import FORMATS
from stoker.hot.limits import EXCEEDED
from stoker.hot.problems import Place, Problem, TemplateError, did_you_mean, few_hints
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.records import Role
from stoker.model.steps import Failure
from stoker.model.types import NestingType, ResourceType
from stoker.plan.changes import Desired
from stoker.resources.elsewhere import is_admin_only, is_of_other_service
from stoker.resources.heat.provider import ProviderType


class BlindView(StackView):
    """No resource has a value yet, so that only the template is judged."""

    shares_blueprints = False

    def reference(self, resource: str) -> Any:
        return UNKNOWN

    def attribute(self, resource: str, name: str, path: Sequence[Any]) -> Any:
        return UNKNOWN

    def attributes(self, resource: str) -> Any:
        return UNKNOWN

    def facade(self, field: str) -> Any:
        return UNKNOWN


@dataclass
class Judged:
    """One stack of a validated tree. Of members that are alike, only the first is in it."""

    view: StackView
    kinds: dict[str, ResourceType] = field(default_factory=dict)
    children: dict[str, "Judged"] = field(default_factory=dict)
    size: int = 0  # its resources, and all those below


@dataclass
class Validation:
    checks_names: bool = True
    checks_services: bool = True
    may_use: Callable[[str, bool], bool] = lambda type_name, admin_only: True
    skip_absent_services: bool = False
    # Heat's validation call reads no values, no rights and no nested stacks. Those then only warn.
    shallow: bool = False
    problems: list[Problem] = field(default_factory=list)
    callers: list[Place] = field(default_factory=list)  # what must be able to reach Stoker
    directory: Directory | None = None
    _tally: Tally = field(init=False)

    @few_hints()
    def run(self, view: StackView) -> Judged:
        self.directory = Directory(view, foreseeing=True) if self.checks_names else None
        self._tally = Tally(view.runtime.limits)
        judged = self._judge(view)
        self.problems += filter(None, [self._tally.refusal])
        scrub = Secrets(view).scrub
        found = dict.fromkeys(replace(it, message=scrub(it.message)) for it in self.problems)
        self.problems = list(found)
        return judged

    def _judge(self, view: StackView, *, generated: bool = False) -> Judged:
        judged, tally, written = Judged(view), self._tally, view.revision.template
        if generated and isinstance(written, dict) and not tally.has_room(written.get("resources")):
            return judged  # without binding them
        blueprint = view.blueprint
        self.problems += blueprint.problems
        tally.note(blueprint.problems)
        self._check_parameters(view)
        alike: dict[str, tuple[int, int]] = {}  # the resources and the bytes that each adds
        for name, definition in blueprint.resources.items():
            if tally.spent:
                break
            if (likeness := definition.type if generated else name) in alike:
                tally.add(*alike[likeness])
            else:
                resources, size = tally.resources, tally.bytes
                tally.add(resources=1)
                try:
                    self._judge_resource(judged, definition)
                except (TemplateError, Failure, CloudError) as error:
                    self._report(error, definition)
                alike[likeness] = tally.resources - resources, tally.bytes - size
            judged.size += alike[likeness][0]
        for use in blueprint.attribute_uses:
            self._check_attribute(judged, use)
        return judged

    def _report(self, error: Exception, definition: ResourceDefinition) -> None:
        message = error.message if isinstance(error, Failure) else str(error)
        self._tally.spent |= isinstance(error, Failure) and error.kind == EXCEEDED
        for problem in error.problems if isinstance(error, TemplateError) else [Problem(message)]:
            if problem.kind == "ResourceTypeUnavailable" and self.skip_absent_services:
                continue
            placed = problem.place != Place()
            self.problems.append(problem if placed else replace(problem, place=definition.place))

    def _check_parameters(self, view: StackView) -> None:
        for check in view.blueprint.custom_checks:
            kind = check.constraint.name
            if kind not in LOOKUPS and not is_of_other_service(kind):
                hint = did_you_mean(kind, [*LOOKUPS, *FORMATS])
                self.problems.append(
                    Problem(f'There is no constraint "{kind}".{hint}', check.place)
                )
                continue
            for value in check.value if isinstance(check.value, list) else [check.value]:
                try:
                    if self.directory and is_known(value) and value != "":
                        self.directory.look_up(kind, str(value), True)
                except ValueError as error:
                    why = check.constraint.description or error
                    message = f"Parameter '{check.parameter_name}' is invalid: {why}"
                    self.problems.append(Problem(message, check.place))

    def _judge_resource(self, judged: Judged, definition: ResourceDefinition) -> None:
        view, name = judged.view, definition.name
        if not self.shallow:
            self._check_right(view, definition)
        kind = judged.kinds[name] = kind_of(view, definition)
        self._check_type(view, kind, definition)
        before = len(self.problems)
        try:
            self._judge_values(judged, definition, kind)
        except (TemplateError, Failure, CloudError) as error:
            self._report(error, definition)
        self._tally.note(self.problems[before:])
        if self.shallow and not self._tally.spent:
            self.problems[before:] = [
                problem
                if _is_of_form(problem, definition, kind)
                else replace(problem, warning=True)
                for problem in self.problems[before:]
            ]

    def _judge_values(
        self, judged: Judged, definition: ResourceDefinition, kind: ResourceType
    ) -> None:
        view, name, before = judged.view, definition.name, len(self.problems)
        remembered = remembered_names(view, name)
        desired = resolve(view, definition, self.directory, remembered, self.problems)
        self._tally.add(size=sum(map(len, texts([desired.properties, desired.metadata]))))
        if any(not problem.warning for problem in self.problems[before:]):
            if self.shallow and isinstance(kind, ProviderType):  # its parameters are still listed
                self._judge_child(judged, definition, desired, kind)
            return
        if desired.external_id:
            return
        cloud = view.cloud if self.checks_names else None
        for fault in kind.check_in_place(view, name, desired.properties, cloud):
            self.problems.append(
                Problem(fault, definition.place) if isinstance(fault, str) else fault
            )
        if kind.calls_back(desired.properties):
            self.callers.append(definition.place)
        if isinstance(kind, NestingType):
            self._judge_child(judged, definition, desired, kind)

    def _check_right(self, view: StackView, definition: ResourceDefinition) -> None:
        environment, runtime = view.blueprint.environment, view.runtime
        name = environment.resolve_type(definition.type, definition.name, runtime.knows_type)
        reserved = runtime.types[name].admin_only if name in runtime.types else is_admin_only(name)
        if not self.may_use(name, reserved):
            why = "it is for administrators" if reserved else "this cloud's policy forbids it"
            message = f"You are not authorized to use {name}: {why}."
            raise TemplateError(Problem(message, definition.place_of("type"), "Forbidden"))

    def _check_type(
        self, view: StackView, kind: ResourceType, definition: ResourceDefinition
    ) -> None:
        place = definition.place_of("type")
        ask = partial(unavailable, kind, view.cloud) if self.checks_services else None
        if ask and (why := view.runtime.patience.read(ask)):
            raise TemplateError(Problem(why, place, "ResourceTypeUnavailable"))
        if definition.deletion_policy == "Snapshot" and not kind.snapshots_on_delete:
            message = '"Snapshot" deletion policy not supported'
            self.problems.append(Problem(message, definition.place_of("deletion_policy")))
        if caution := kind.caution():
            self.problems.append(Problem(caution, place, warning=True))
        if isinstance(kind, ProviderType) and (facade := facade_of(view, definition)):
            faults = kind.faults_as(facade, definition.type)
            self.problems += [Problem(fault, place) for fault in faults]

    def _judge_child(
        self, judged: Judged, definition: ResourceDefinition, desired: Desired, kind: NestingType
    ) -> None:
        view, name = judged.view, definition.name
        item = view.tree.main(view.stack_id, name, Role.CURRENT, Role.PENDING)
        if item is None or item.type != kind.record_type or not view.tree.child(item):
            item = intend(view, name, desired, "")
        item = view.tree.put(
            replace(
                item,
                physical_id=item.id,
                properties=desired.properties,
                update_policy=desired.update_policy,
                hidden=desired.hidden,
            )
        )
        context = replace(view.context(item), kind=kind)
        if (child := kind.sample(context)) is None:
            return
        stage_child(context, child)
        before = len(self.problems)
        generated = child.template_name is None
        judged.children[name] = self._judge(view.of(item.id), generated=generated)
        step = name, child.template_name or "nested_stack"
        self.problems[before:] = [
            _moved(problem, definition)
            if generated
            and not problem.via
            and problem.place.line is None  # its lines are no user's, so point at the group
            else replace(problem, via=(step, *problem.via))
            for problem in self.problems[before:]
        ]

    def _check_attribute(self, judged: Judged, use: AttributeUse) -> None:
        kind, name = judged.kinds.get(use.resource), use.attribute
        if kind is None or name is None:
            return
        if not kind.has_attribute(name):
            # Heat finds out about the attributes of nested stacks only when they are read.
            of_member = judged.view.stack.parent_id is not None
            lenient = isinstance(kind, NestingType) or (self.shallow and of_member)
            problem = no_such_attribute(use.resource, name, kind)
            self.problems.append(replace(problem, place=use.place, warning=lenient))
        elif isinstance(kind, NestingType) and use.resource in judged.children:
            asked, members = kind.member_attribute(name, use.path), judged.children[use.resource]
            for member in list(members.kinds)[:1] if isinstance(asked, str) else ():
                self._check_attribute(
                    members, replace(use, resource=member, attribute=asked, path=())
                )
        elif use.path and (why := kind.dead_end(name, use.path)):
            self.problems.append(Problem(why, use.place, warning=True))


def _is_of_form(problem: Problem, definition: ResourceDefinition, kind: ResourceType) -> bool:
    """Whether it is about the name of one of the resource's own properties, or its policy."""
    if problem.via or problem.place.path.startswith(definition.place_of("update_policy").path):
        return not problem.via
    name = problem.place.path.removeprefix(f"{definition.place_of('properties').path}.")
    declared = kind.properties.get(name)
    given = definition.raw.get("properties") or definition.raw.get("Properties") or ()
    return name in given and (declared is None or not declared.implemented)


def _moved(problem: Problem, group: ResourceDefinition) -> Problem:
    inner = [int(key) if key.isdigit() else key for key in problem.place.path.split(".")[2:]]
    given = group.raw.get("properties") or group.raw.get("Properties") or ()
    holder = next((key for key in ("resource_def", "resource") if key in given), None)
    place = group.place_of("properties", holder, *inner) if holder else group.place
    return replace(problem, place=place)
