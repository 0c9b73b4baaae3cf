"""Cycles among dependencies."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter


def find_cycle(requires: Mapping[str, Iterable[str]]) -> list[str] | None:
    """A path such as [a, b, a], in which each name requires the next."""
    dependent = {name: sorted(needs) for name, needs in requires.items() if needs}
    try:
        TopologicalSorter(dependent).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return None
