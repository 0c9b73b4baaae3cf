"""Names a plan by what it rests on, so that a later one can be told to be the same or not.

The parts are keyed with the store's key. So all nodes agree, and no guess at a secret can be
checked against them.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import Any

from stoker.engine.outline import Node, every
from stoker.engine.view import StackView
from stoker.model.impact import Disruption
from stoker.model.records import Object, Stack, Status
from stoker.resources.groups.scaling import ScalingGroup
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.service.plans import Plan

DIGITS = 16
_FORM = re.compile("-".join([f"[0-9a-f]{{{DIGITS}}}"] * 5))


@dataclass(frozen=True)
class Digest:
    request: str
    stack: str  # as it is stored
    changes: str  # with the two above unchanged, only the cloud can move these
    # The last two again, without what alarms or a running operation keep moving.
    steady_stack: str
    steady_changes: str

    def __str__(self) -> str:
        return "-".join(astuple(self))

    @classmethod
    def parse(cls, text: str) -> "Digest":
        if not _FORM.fullmatch(text):
            raise Refusal("The digest is not one that a plan gave.", "HTTPBadRequest")
        return cls(*text.split("-"))

    def outdated_by(self, now: "Digest", *, despite_scaling: bool = False) -> str | None:
        """Which of "stack", "request" and "cloud" has moved, if any."""
        if self.steady_stack != now.steady_stack or (
            self.stack != now.stack and not despite_scaling
        ):
            return "stack"
        if self.request != now.request:
            return "request"
        if despite_scaling and self.stack != now.stack:
            return "stack" if self.steady_changes != now.steady_changes else None
        return "cloud" if self.changes != now.changes else None


def digest_of(service: Service, plan: Plan) -> Digest:
    stack, revision, stored = plan.draft.stack, plan.draft.revision, plan.stored
    request = [
        [stack.project_id, stack.name, stack.tags, stack.timeout_minutes],
        [stack.operation.roll_back, stack.operation.converge, stack.operation.repair],
        [revision.template, revision.template_name, revision.environment, revision.files],
        revision.moves,
    ]
    nodes = list(every(plan.nodes))
    changes = [_row(node, values=True) for node in nodes]
    # Whatever else may move, a plan never comes to do a worse kind of harm, or lose other data.
    harm = {
        f"{it} {node.path}" if it is Disruption.DATA_LOSS else it
        for node in nodes
        for it in node.disruptions
    }
    busy = stored is not None and _is_at_work(stored.stack)
    steady = [] if busy else [_row(node, values=False) for node in _unscaled(plan.nodes)]
    return Digest(
        _keyed(service, request),
        state_of(service, stored, steady=False),
        _keyed(service, sorted(changes)),
        state_of(service, stored, steady=True),
        _keyed(service, [sorted(steady), sorted(harm)]),
    )


def state_of(service: Service, stored: StackView | None, *, steady: bool) -> str:
    """Of the stack and all below it. Looking at a stack, as a check does, leaves this alone."""
    if stored is None:
        return _keyed(service, None)
    top = stored.stack
    if steady and _is_at_work(top):
        return _keyed(service, _stack(top))
    facts, left_out = [], set[str | None]()
    for stack in stored.tree.below(top.id):
        if not left_out.isdisjoint((stack.id, stack.parent_id)):
            left_out.add(stack.id)
            continue
        facts.append(_text(_stack(stack)))
        for item in stored.tree.objects(stack.id):
            scales = isinstance(service.runtime.types.get(item.type), ScalingGroup)
            facts.append(_text([_object(item), scales and not steady and item.data.get("target")]))
            if scales and steady:
                left_out.add(item.id)
    return _keyed(service, sorted(facts))


def _stack(stack: Stack) -> list[object]:
    return [stack.id, stack.revision_id, stack.status is Status.IN_PROGRESS and stack.operation.id]


def _is_at_work(stack: Stack) -> bool:
    """What an operation had started goes on behind its failure."""
    return stack.status is Status.IN_PROGRESS or stack.operation.open


def _object(item: Object) -> list[object]:
    return [item.id, item.role, item.physical_id, item.condemned, item.failed, sorted(item.dirty)]


def _row(node: Node, *, values: bool) -> str:
    row, desired = node.row, node.row.desired
    facts: list[object] = [node.path, node.moved_from, row.physical_id]
    facts += [row.verdict, row.changed, row.writes]
    if values:
        wanted = desired and row.changes and [desired.properties, desired.metadata]
        facts += [row.certain, row.before, row.drift, wanted, node.disruptions]
    return _text([facts, desired and row.changes and desired.names])


def _unscaled(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        if not isinstance(node.kind, ScalingGroup):
            yield node
            yield from _unscaled(node.children)


def _text(value: Any) -> str:
    return json.dumps(_ordered(value), default=repr)


def _ordered(value: Any) -> Any:
    """Keys need not be text, nor even known."""
    if isinstance(value, Mapping):
        return {"": [[repr(key), _ordered(value[key])] for key in sorted(value, key=repr)]}
    return list(map(_ordered, value)) if isinstance(value, list | tuple) else value


def _keyed(service: Service, value: Any) -> str:
    return service.store.digest(b"plan/" + _text(value).encode())[:DIGITS]
