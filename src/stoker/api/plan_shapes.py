"""A plan as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stoker.api.calls import UserCall
from stoker.api.wire import show_problem
from stoker.engine.causes import Cause, Causes
from stoker.engine.outline import Node, every
from stoker.engine.renames import suggested_moves
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.hot.values import MASK
from stoker.model.impact import Disruption
from stoker.model.records import Json, Stack, Status
from stoker.plan.changes import Verdict
from stoker.resources.groups.base import Group
from stoker.service import quota
from stoker.service.digests import digest_of
from stoker.service.plans import Plan
from stoker.service.showing import mapped, readable


def plan_json(call: UserCall, found: Plan, stack: Stack | None, action: str | None = None) -> Json:
    """`stack` is the stored one, if there is one."""
    action = action or ("update" if stack else "create")
    needs, doubts = quota.needs(found)
    return outline_json(found.draft.stack.name, stack, action, found.nodes, found.causes()) | {
        "warnings": list(map(show_problem, (*found.draft.problems, *doubts))),
        "callers": list(map(str, found.draft.callers)),
        "quota": [vars(it) | {"exceeded": it.exceeded, "message": it.message} for it in needs],
        "suggested_moves": [
            {"from": old, "to": new} for old, new in suggested_moves(found.nodes).items()
        ],
        "digest": str(digest_of(call.service, found)),
    }


def outline_json(
    name: str, stack: Stack | None, action: str, nodes: Sequence[Node], causes: Causes | None = None
) -> Json:
    counts = Counter(_verdicts(nodes))
    harms = [(node.path, harm) for node in every(nodes) for harm in node.disruptions]
    totals = Counter(harm for _, harm in harms)
    return {
        "stack_name": name,
        "stack_id": stack and stack.id,
        "stack_status": stack and stack.state,
        "action": action,
        "under_way": False,
        "settled": False,
        "supersedes": stack is not None and stack.status is Status.IN_PROGRESS,
        "unchanged": counts.pop(Verdict.KEEP, 0),
        "counts": counts,
        "disruptions": {harm: totals[harm] for harm in Disruption if harm in totals},
        "data_loss": [path for path, harm in harms if harm is Disruption.DATA_LOSS],
        "resources": [_row(node, causes) for node in nodes],
        "quota": [],
        "suggested_moves": [],
        "digest": None,
        "warnings": [],
        "callers": [],
    }


def _verdicts(nodes: Sequence[Node]) -> Iterator[str]:
    """A nested stack counts as what is in it, unless it alone changes."""
    for node in nodes:
        row, inside = node.row, node.children
        if node.moved_from:
            yield "move"
        alone = row.changes and not any(child.row.changes for child in inside)
        if alone or not (inside or node.moved_from):
            yield row.verdict
        yield from _verdicts(inside)


def _row(node: Node, causes: Causes | None) -> Json:
    row = node.row
    before, after, drift = readable([row.before, row.properties, row.drift], row.names)
    changes = []
    for name in row.changed if row.verdict is not Verdict.CREATE else ():
        found = list(_differences(name, before.get(name), after.get(name)))
        # Two secrets look alike once they are masked.
        changes += [it | {"property": name} for it in found or _hidden(name, after.get(name))]
    return {
        "name": node.name,
        "path": node.path,
        "type": row.resource.type,
        "verdict": row.verdict,
        "reason": row.reason,
        "certain": row.certain,
        "writes": row.writes,
        "physical_id": row.physical_id,
        "moved_from": node.moved_from,
        "file": row.place.file,
        "line": row.place.line,
        "properties": _spelt(after),
        "changes": changes,
        "causes": list(map(_cause, causes.of(node))) if causes else [],
        "disruptions": node.disruptions,
        "drift": [it for key in drift for it in _differences(key, before.get(key), drift[key])],
        "group": isinstance(node.kind, Group),
        "children": None if row.children is None else [_row(it, causes) for it in node.children],
    }


def _cause(cause: Cause) -> Json:
    chain = [
        {"kind": it.kind, "text": it.text, "file": it.place.file or None, "line": it.place.line}
        for it in cause.chain
    ]
    return {"property": cause.property, "chain": chain}


def _differences(path: str, before: Any, after: Any) -> Iterator[Json]:
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, Mapping) and isinstance(after, Mapping):
        for key in {**before, **after}:
            yield from _differences(f"{path}.{key}", before.get(key), after.get(key))
    elif before != after:
        yield {"path": path, "before": before, "after": _spelt(after), "known": is_known(after)}


def _hidden(path: str, value: Any) -> Iterator[Json]:
    if MASK in repr(value):
        yield {"path": path, "before": MASK, "after": MASK, "known": True}


def _spelt(value: Any) -> Any:
    return mapped(value, lambda leaf: UNKNOWN.value if leaf is UNKNOWN else leaf)
