"""Counts a tree against its limits while it is validated, so that the refusal comes soon."""

from collections.abc import Iterable, Sized

from stoker.hot import limits
from stoker.hot.problems import Problem
from stoker.model.limits import Limits


class Tally:
    def __init__(self, allowed: Limits) -> None:
        self._allowed = allowed
        self._error_text = 0
        self.resources = self.bytes = 0
        self.spent = False  # some limit is passed, so nothing more is judged
        self.refusal: Problem | None = None  # if that is one of those that are counted here

    def add(self, resources: int = 0, size: int = 0) -> None:
        self.resources += resources
        self.bytes += size
        if self.resources > (most := self._allowed.resources_per_tree):
            self._refuse(limits.too_many_resources(most))
        elif self.bytes > (most := self._allowed.bytes_per_tree):
            message = limits.wording("text in all properties", most, "bytes_per_tree")
            self._refuse(Problem(message, kind=limits.EXCEEDED))

    def has_room(self, members: Sized | None) -> bool:
        """If not, it is spent."""
        if self.resources + len(members or ()) > self._allowed.resources_per_tree:
            self.add(len(members or ()))
        return not self.spent

    def note(self, problems: Iterable[Problem]) -> None:
        """Those that came up from a nested stack were noted there."""
        errors = [problem for problem in problems if not problem.warning and not problem.via]
        self.spent |= any(error.kind == limits.EXCEEDED for error in errors)
        self._error_text += sum(len(error.message) for error in errors)
        if self._error_text > limits.PROBLEM_CHARACTERS:
            self._refuse(limits.too_many_errors())

    def _refuse(self, problem: Problem) -> None:
        self.spent, self.refusal = True, self.refusal or problem
