"""Checks the moves that a request asks for, against the stack as it is and as it is to be."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from stoker.engine.moves import was_moved
from stoker.engine.tree import Tree
from stoker.engine.validation import Judged
from stoker.hot.problems import did_you_mean
from stoker.model.records import Revision, Role
from stoker.model.types import NestingType, ResourceType
from stoker.resources.groups.scaling import ScalingGroup
from stoker.service.errors import Refusal
from stoker.service.places import paths_below

ANY = "*"


class BadMove(Refusal):
    def __init__(self, old: str, new: str, why: str) -> None:
        super().__init__(f"Cannot move {old[:255]} to {new[:255]}: {why}", "HTTPBadRequest")


def spelt_out(tree: Tree, stack_id: str, asked: Mapping[str, str]) -> dict[str, str]:
    """The moves that have something to move, with each "*" filled in."""
    moves: dict[str, str] = {}
    for old, new in asked.items():
        _check_form(old, new)
        pairs = [
            (_filled(old, names), _filled(new, names)) for names in _matches(tree, stack_id, old)
        ]
        done = [
            was_moved(tree, stack_id, _filled(old, names), _filled(new, names))
            for names in _matches(tree, stack_id, new)
        ]
        if not pairs and not any(done):
            hint = did_you_mean(old, paths_below(tree, stack_id))
            raise BadMove(old, new, f"the stack has no {old[:255]}.{hint}")
        for source, target in pairs:
            if source in moves or target in moves.values():
                raise BadMove(source, target, "another move names one of the two.")
            moves[source] = target
    return moves


class MoveCheck:
    def __init__(self, tree: Tree, stack_id: str, judged: Judged) -> None:
        """`tree` is as it is stored, and `judged` is what the new template makes of it."""
        self._tree, self._stack_id, self._judged = tree, stack_id, judged

    def settle(
        self, revision: Revision, moves: Mapping[str, str], inherited: Mapping[str, str]
    ) -> Revision:
        """`inherited` moves are those of an overtaken request, which count if they still fit."""
        moves, inherited = self._undone(moves), self._undone(inherited)
        fitting = {old: new for old, new in inherited.items() if new not in moves.values()}
        fitting = {old: new for old, new in fitting.items() if not self._fault(old, new, fitting)}
        moves = fitting | {**moves}
        for old, new in moves.items():
            if fault := self._fault(old, new, moves):
                raise BadMove(old, new, fault)
        ways = {way for new in moves.values() for way in _ways(new)}
        homes = {way: kind.record_type for way in sorted(ways) if (kind := self._wanted(way))}
        return replace(revision, moves=moves, new_homes=homes)

    def _undone(self, moves: Mapping[str, str]) -> dict[str, str]:
        """A repeated move is done only if what has stood at its old path since is still wanted."""
        return {
            old: new
            for old, new in moves.items()
            if not (self._was_moved(old, new) and self._wanted(old))
        }

    def _was_moved(self, old: str, new: str) -> bool:
        return was_moved(self._tree, self._stack_id, old, new)

    def _fault(self, old: str, new: str, moves: Mapping[str, str]) -> str | None:
        if (present := self._type_at(old)) is None:
            return f"{old} has not been made yet, so there is nothing to keep."
        if group := self._scaling_group(old, new, moves):
            return f"{group} is a scaling group, which chooses its own members."
        if (kind := self._wanted(new)) is None:
            return f"the template has no {new}."
        if present != kind.record_type:
            return f"{old} is {_called(present)}, and {new} is {_called(kind.record_type)}."
        arrivals = {target: source for source, target in moves.items()}
        vacated = _carried(old, moves)
        if self._wanted(vacated) and not (new.startswith(f"{vacated}/") or vacated == new):
            return f"the template still has {vacated}."
        if self._occupant(new, moves) and not old.startswith(f"{_carried(new, arrivals)}/"):
            return f"{new} already exists."
        for way in _ways(new):
            there = self._type_at(arrivals[way]) if way in arrivals else self._occupant(way, moves)
            if there not in (None, (self._wanted(way) or kind).record_type):
                return f"{way} is to be replaced, as its type changes."
        if self._was_moved(old, new):  # the loop would take it for done, and delete what is at old
            return f"{new} already exists, and came from an earlier {old}."
        return None

    def _scaling_group(self, old: str, new: str, moves: Mapping[str, str]) -> str | None:
        """One that the move would take a member from, or give one to."""
        home = old.rpartition("/")[0]
        kind = self._judged.view.runtime.types.get(self._type_at(home) or "")
        if isinstance(kind, ScalingGroup):
            return home
        for way, inner in pairwise([*_ways(new), new]):
            seated = inner != new and self._occupant(inner, moves)
            if isinstance(self._wanted(way), ScalingGroup) and not seated:
                return way
        return None

    def _occupant(self, path: str, moves: Mapping[str, str]) -> str | None:
        """The type of what would stand at a new path without having been moved there."""
        before = _carried(path, {new: old for old, new in moves.items()})
        stays = before not in moves and _carried(before, moves) == path
        return self._type_at(before) if stays else None

    def _type_at(self, path: str) -> str | None:
        resource = self._tree.at(self._stack_id, path)
        item = resource and self._tree.main(resource.stack_id, resource.name, *_BY_STANDING)
        return item.type if item else None

    def _wanted(self, path: str) -> ResourceType | None:
        """What the new template has at a path."""
        judged: Judged | None = self._judged
        kind = None
        for name in path.split("/"):
            definitions = judged.view.blueprint.resources if judged else {}
            if judged is None or name not in definitions:
                return None
            if name not in judged.kinds:  # of members that are alike, only one was judged
                same = definitions[name].type
                name = next(it for it in judged.kinds if definitions[it].type == same)
            kind = judged.kinds[name]
            judged = judged.children.get(name) if isinstance(kind, NestingType) else None
        return kind


_BY_STANDING = (Role.CURRENT, Role.PENDING, Role.RETIRED)


def _check_form(old: str, new: str) -> None:
    olds, news = old.split("/"), new.split("/")
    if not all((*olds, *news)):
        raise BadMove(old, new, 'a path is names parted by "/", and none may be empty.')
    if old == new:
        raise BadMove(old, new, "they are the same.")
    if olds.count(ANY) != news.count(ANY):
        raise BadMove(old, new, f'both need the same number of "{ANY}".')


def _matches(tree: Tree, stack_id: str, pattern: str) -> Iterator[tuple[str, ...]]:
    """For each resource that the pattern leads to: what its "*" stand for."""
    first, _, rest = pattern.partition("/")
    for name in [each for each in tree.resources(stack_id) if first in (ANY, each)]:
        own = (name,) if first == ANY else ()
        item = tree.main(stack_id, name, Role.CURRENT, Role.PENDING)
        if not rest:
            yield own
        elif item and tree.child(item):
            yield from ((*own, *inner) for inner in _matches(tree, item.id, rest))


def _filled(pattern: str, names: tuple[str, ...]) -> str:
    given = iter(names)
    return "/".join(next(given) if each == ANY else each for each in pattern.split("/"))


def _ways(path: str) -> list[str]:
    """The paths of the nested stacks that lead to it, from the outermost."""
    names = path.split("/")
    return ["/".join(names[:end]) for end in range(1, len(names))]


def _carried(path: str, moves: Mapping[str, str]) -> str:
    """Where a path ends up when the nested stacks that it is in are moved."""
    way = next((each for each in reversed(_ways(path)) if each in moves), None)
    return path if way is None else moves[way] + path.removeprefix(way)


def _called(recorded: str) -> str:
    return "a nested template" if recorded == "template" else f"an {recorded}"
