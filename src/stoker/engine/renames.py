"""Finds what a plan would delete under one name and create, just the same, under another."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from stoker.engine.outline import Node
from stoker.hot.unknown import is_known
from stoker.model.records import Json, Role
from stoker.plan.changes import Verdict
from stoker.resources.groups.base import Group

Sides = tuple[list[Node], list[Node]]  # those that go, and those that come


def suggested_moves(nodes: Sequence[Node]) -> dict[str, str]:
    """Old path to new, with "*" for every member of a group."""
    pairs = _pairs(nodes)
    moved = {*pairs, *pairs.values()}
    found = {
        _pattern(old): _pattern(new)
        for old, new in pairs.items()
        if moved.isdisjoint((*_ancestors(old), *_ancestors(new)))  # or it goes with its stack
    }
    for group in (node for node in _movable(nodes) if isinstance(node.kind, Group)):
        for member in group.children:
            found |= suggested_moves(member.children)
    return found


def _pairs(nodes: Iterable[Node]) -> dict[Node, Node]:
    """Where several would fit, only one that keeps its name is paired."""
    going: dict[str, list[Node]] = defaultdict(list)
    coming: dict[tuple[str, frozenset[str]], list[Node]] = defaultdict(list)
    for node in _movable(nodes):
        old, desired = node.row.old, node.row.desired
        if node.row.verdict is Verdict.DELETE and old and old.role is Role.CURRENT:
            if not (old.gone or old.external):
                going[old.type].append(node)
        elif node.row.verdict is Verdict.CREATE and desired and not (old or desired.external_id):
            # Such a value may refer to something else that was renamed.
            unknown = frozenset(key for key, it in desired.properties.items() if not is_known(it))
            coming[desired.kind.record_type, unknown].append(node)

    pairs: dict[Node, Node] = {}
    for (kind, unknown), new in coming.items():
        for olds, news in _grouped(going[kind], new, partial(_likeness, ignored=unknown)):
            pairs.update(_matched(olds, news))
    return pairs


def _pattern(node: Node) -> str:
    steps = reversed([node, *_ancestors(node)])
    return "/".join("*" if step.is_member else step.name for step in steps)


def _movable(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        yield node
        if not isinstance(node.kind, Group):  # a group names its own members
            yield from _movable(node.children)


def _likeness(node: Node, ignored: frozenset[str]) -> str:
    source = node.row.desired or node.row.old
    properties: Json = source.properties if source else {}
    known = {key: it for key, it in properties.items() if key not in ignored}
    template = node.row.resource.type if node.row.children is not None else ""
    return json.dumps([template, known], sort_keys=True, default=repr)


def _matched(olds: list[Node], news: list[Node]) -> Iterator[tuple[Node, Node]]:
    if len(olds) == len(news) == 1:
        yield olds[0], news[0]
        return
    by_name = _grouped(olds, news, lambda node: node.name)
    yield from ((old[0], new[0]) for old, new in by_name if len(old) == len(new) == 1)


def _grouped(olds: list[Node], news: list[Node], key: Callable[[Node], str]) -> Iterable[Sides]:
    groups: dict[str, Sides] = defaultdict(lambda: ([], []))
    for side, nodes in enumerate((olds, news)):
        for node in nodes:
            groups[key(node)][side].append(node)
    return groups.values()


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)
