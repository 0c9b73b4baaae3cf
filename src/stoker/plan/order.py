"""The order of work. A graph maps each node to the nodes that must be done before it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from stoker.hot.graph import find_cycle
from stoker.model.records import Object, Role

Graph = dict[str, set[str]]


def with_implicit_edges(
    explicit: Mapping[str, Iterable[str]],
    needs: Mapping[str, Collection[str]],
    offers: Mapping[str, Collection[str]],
) -> Graph:
    """Make whoever needs a key wait for all who offer it, unless that would close a cycle.

    A port needs "subnets of N" and a subnet offers it, so the port waits for the subnet.
    """
    graph = {name: set(before) & explicit.keys() for name, before in explicit.items()}
    providers = defaultdict(list)
    for name, keys in offers.items():
        for key in keys:
            providers[key].append(name)
    implicit = {
        (name, provider)
        for name, keys in needs.items()
        for key in keys
        for provider in providers[key]
        if provider != name and provider not in graph[name]
    }
    for name, provider in implicit:
        graph[name].add(provider)
    if implicit:
        _break_cycles(graph, implicit)
    return graph


def reverse(graph: Mapping[str, Iterable[str]]) -> Graph:
    flipped: Graph = {name: set() for name in graph}
    for name, before in graph.items():
        for other in before:
            if other in flipped:
                flipped[other].add(name)
    return flipped


def deletion_order(doomed: Collection[Object]) -> Graph:
    """By object id: each waits for those that depend on it."""
    graph = reverse({item.id: item.depends_on for item in doomed})
    # Half-applied updates in opposite directions can leave a cycle; any order is better than none.
    _break_cycles(graph, {(name, other) for name, before in graph.items() for other in before})
    return graph


def _break_cycles(graph: Graph, dispensable: set[tuple[str, str]]) -> None:
    while cycle := find_cycle(graph):
        edges = [(a, b) for a in cycle for b in cycle if b in graph[a] and (a, b) in dispensable]
        if not edges:
            return
        name, other = min(edges)
        graph[name].discard(other)


def leftovers(
    objects: Collection[Object], wanted: Collection[str], visited: Collection[str]
) -> list[Object]:
    """What is to be deleted once the visits are done. A part goes with its owner, unlisted."""
    doomed = {
        item.id: item
        for item in objects
        if item.resource not in wanted or (item.resource in visited and item.role is Role.RETIRED)
    }
    return [item for item in doomed.values() if item.owner_id not in doomed]


def entangled(objects: Collection[Object]) -> set[str]:
    """The ids of those that another's change can alter: parts, what has dependents, and siblings.

    A floating IP on a port alters the server on that port. A server alone on its port is left out.
    """
    dependents = defaultdict(set)
    for item in objects:
        for needed in item.depends_on:
            dependents[needed].add(item.owner_id or item.id)
    return {
        item.id
        for item in objects
        if item.owner_id
        or item.id in dependents
        or any(len(dependents[needed]) > 1 for needed in item.depends_on)
    }
