"""From a request to the stack and the revision that it asks for, checked but not yet stored."""

import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stoker.engine.moves import due_moves, make_moves
from stoker.engine.staging import begin, deadline_of
from stoker.engine.tree import Tree
from stoker.engine.validation import BlindView, Judged, Validation
from stoker.hot.blueprint import Blueprint
from stoker.hot.environment import Environment, merge_environments
from stoker.hot.problems import Place, Problem, TemplateError
from stoker.hot.template import Template, parse_template
from stoker.model.caller import Caller
from stoker.model.records import Action, Json, Operation, Revision, Stack, new_id
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.service.moves import MoveCheck, spelt_out

STACK_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_.-]{0,254}")


@dataclass(frozen=True, kw_only=True)
class StackRequest:
    template: str | Json | None = None
    template_url: str | None = None
    template_name: str = ""
    environment: Mapping[str, Any] | str | None = field(default=None, repr=False)
    environment_files: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    parameters_win: bool = False  # over `environment_files`, which in Heat win over them
    # For these, none means the default in a create, and as it was in an update.
    tags: Sequence[str] | None = None
    timeout_minutes: int | None = None
    disable_rollback: bool | None = None
    # For a create:
    adopt: Json | None = field(default=None, repr=False)  # an exported stack
    stack_id: str | None = None  # to keep the id that it had elsewhere
    # For an update:
    moves: Mapping[str, str] = field(default_factory=dict)  # as a revision has them
    patch: bool = False  # it adds to the present revision
    clear_parameters: Sequence[str] = ()
    converge: bool = False


@dataclass
class Draft:
    stack: Stack
    revision: Revision
    problems: list[Problem]
    callers: list[Place] = field(default_factory=list)  # what must be able to reach Stoker
    resources: dict[str, str] = field(default_factory=dict)  # their types, by name
    template: Template | None = None  # the revision's, if it has been read already
    blueprint: Blueprint | None = None  # once it has been checked
    _stored: Tree | None = field(default=None, init=False, repr=False)

    def stored_tree(self, service: Service) -> Tree:
        """A copy of the tree as it was when this was first asked."""
        if self._stored is None:
            self._stored = Tree(service.store, self.stack.root_id)
            self._stored.load_all()
        return self._stored.scratch_copy()

    def scratch_tree(self, service: Service) -> Tree:
        """The stored tree, as it would be once the request was accepted and its moves made."""
        tree = self.stored_tree(service)
        tree.learn(self.revision)
        tree.learn(self.stack)
        make_moves(tree, self.stack.id)
        return tree

    def judge(
        self, service: Service, caller: Caller, validation: Validation | None = None, **binding: Any
    ) -> Judged:
        """Raises TemplateError with every problem, errors first, if any is an error."""
        # An administrator from another project would find other things under the same names.
        own = caller.project_id == self.stack.project_id
        cloud = service.tenancy.for_caller(caller) if own else None
        view = BlindView(self.scratch_tree(service), service.runtime, self.stack.id, cloud)
        view.binding, view.parsed = (
            binding,
            {self.revision.id: self.template} if self.template else {},
        )
        validation = validation or Validation()
        validation.may_use, validation.problems = caller.may_use, self.problems
        judged = validation.run(view)
        self.problems, self.callers = validation.problems, validation.callers
        self.resources = {name: each.type for name, each in view.blueprint.resources.items()}
        if any(not problem.warning for problem in self.problems):
            raise TemplateError(*sorted(self.problems, key=lambda problem: problem.warning))
        return judged

    def check(self, service: Service, caller: Caller) -> None:
        self.blueprint = self.judge(service, caller).view.blueprint
        if service.unreachable and self.callers:
            message = f"Its guest or alarm must call Stoker back, but {service.unreachable}"
            raise TemplateError(*(Problem(message, place) for place in self.callers))

    def pass_on(self, service: Service) -> None:
        """Spare the loop reading the template again."""
        if self.blueprint:
            service.runtime.share(self.revision.id, self.blueprint)


def draft_create(service: Service, caller: Caller, name: str, request: StackRequest) -> Draft:
    if not STACK_NAME.fullmatch(name):
        raise Refusal(
            f"Invalid stack name {name[:255]!r}: it must start with a letter, go on with letters, "
            'digits and "_-.", and have at most 255 characters.',
            "StackValidationFailed",
        )
    if request.moves:
        raise Refusal(f"There is no stack {name} yet, so nothing can be moved.", "HTTPBadRequest")
    action, origins = Action.CREATE, {}
    if request.adopt is not None:
        action, origins, request = Action.ADOPT, *_adoption(request, request.adopt)
    stack_id, now = request.stack_id or new_id(), time.time()
    revision, template, problems = _revise(service, caller, stack_id, request, None)
    stack = Stack(
        id=stack_id,
        name=name,
        project_id=caller.project_id,
        cloud="",
        root_id=stack_id,
        revision_id=revision.id,
        operation=Operation(action=action, cause="", deadline=now),
        owner=caller.user_name,
        created_at=now,
    )
    stack = _with_request(stack, action, revision, template, request)
    return Draft(stack, replace(revision, origins=origins), problems, template=template)


def draft_update(service: Service, caller: Caller, stack: Stack, request: StackRequest) -> Draft:
    present = service.store.revision(stack.revision_id)
    base = present if request.patch else None
    revision, template, problems = _revise(service, caller, stack.id, request, base)
    revision = replace(revision, facade=present.facade)
    draft = Draft(
        _with_request(stack, Action.UPDATE, revision, template, request),
        revision,
        problems,
        template=template,
    )
    _protect_immutable(service, stack, draft)
    if request.moves or present.moves:
        _add_moves(service, caller, stack, draft, request.moves)
    return draft


def start(stack: Stack, action: Action, **details: Any) -> Stack:
    """The stack, with an operation that a user has asked of it."""
    now = time.time()
    operation = Operation(
        action=action, cause=new_id(), deadline=deadline_of(stack, now), **details
    )
    return begin(stack, operation, now)


def _with_request(
    stack: Stack, action: Action, revision: Revision, template: Template, request: StackRequest
) -> Stack:
    given = {
        "tags": None if request.tags is None else tuple(request.tags),
        "timeout_minutes": request.timeout_minutes,
        "disable_rollback": request.disable_rollback,
    }
    changes: Json = {key: value for key, value in given.items() if value is not None}
    stack = replace(stack, revision_id=revision.id, description=template.description, **changes)
    # To roll back an adoption would delete what was only meant to be taken over.
    roll_back = not stack.disable_rollback and action is not Action.ADOPT
    return start(stack, action, roll_back=roll_back, converge=request.converge)


def _revise(
    service: Service, caller: Caller, stack_id: str, request: StackRequest, base: Revision | None
) -> tuple[Revision, Template, list[Problem]]:
    files = {**(base.files if base else {}), **request.files}
    source, name = request.template, request.template_name
    if source is None and request.template_url is not None:
        source = _file(service, files, request.template_url)
    elif source is None and base is not None:
        source, name = base.template, base.template_name
    if source is None:
        raise Refusal("No template specified", "HTTPBadRequest")
    template = parse_template(source, name)

    warnings: list[Problem] = []
    texts = [(each, _file(service, files, each)) for each in request.environment_files]
    environment = merge_environments(
        template,
        request.environment,
        texts,
        request.parameters,
        warnings.append,
        all_files=files,
        given_wins=request.parameters_win,
    )
    if base is not None:
        earlier = Environment.from_dict(base.environment)
        wanted = template.parameters.keys() - set(request.clear_parameters)
        kept = {key: value for key, value in earlier.parameters.items() if key in wanted}
        environment = environment.over(replace(earlier, parameters=kept))
    revision = Revision(
        stack_id=stack_id,
        template=source,
        template_name=name,
        environment=environment.as_dict(),
        files=files,
        author=caller.user_name,
        created_at=time.time(),
    )
    return revision, template, warnings


def _file(service: Service, files: Mapping[str, str], name: str) -> str:
    if (text := files[name] if name in files else service.runtime.fetch(name)) is None:
        message = f'"{name}" is not among the files that were sent, and may not be fetched.'
        raise Refusal(message, "HTTPBadRequest")
    return text


def _adoption(request: StackRequest, exported: Json) -> tuple[Json, StackRequest]:
    environment, files = exported.get("environment") or {}, exported.get("files") or {}
    resources = exported.get("resources") or {}
    if not (isinstance(environment, dict) and isinstance(files, dict) and _is_export(resources)):
        raise Refusal("Invalid adopt data: it is not what abandon gives.", "HTTPBadRequest")
    earlier = environment.get("parameters")
    return resources, replace(
        request,
        template=exported.get("template") or request.template,
        files={key: text for key, text in files.items() if isinstance(text, str)}
        | {**request.files},
        environment=request.environment or environment,
        parameters=(earlier if isinstance(earlier, dict) else {}) | {**request.parameters},
    )


def _is_export(resources: Any) -> bool:
    return isinstance(resources, dict) and all(
        isinstance(each, dict)
        and isinstance(each.get("resource_data") or {}, dict)
        and _is_export(each.get("resources") or {})
        for each in resources.values()
    )


def _add_moves(
    service: Service, caller: Caller, stack: Stack, draft: Draft, asked: Mapping[str, str]
) -> None:
    tree = draft.stored_tree(service)
    moves = spelt_out(tree, stack.id, asked)
    overtaken = tree.revision(stack.revision_id).moves if due_moves(tree, stack.id) else {}
    if moves or overtaken:
        shape = Validation(checks_names=False, checks_services=False)
        judged = Draft(draft.stack, draft.revision, []).judge(service, caller, shape)
        draft.revision = MoveCheck(tree, stack.id, judged).settle(draft.revision, moves, overtaken)


def _protect_immutable(service: Service, stack: Stack, draft: Draft) -> None:
    view = service.glance(stack)
    before = view.blueprint
    if fixed := [name for name, each in before.template.parameters.items() if each.immutable]:
        after = view.bound(draft.revision).parameters
        if moved := [it for it in fixed if it in after and after[it] != before.parameters.get(it)]:
            message = (
                f"The following parameters are immutable and may not be updated: {', '.join(moved)}"
            )
            raise Refusal(message, "ImmutableParameterModified")
