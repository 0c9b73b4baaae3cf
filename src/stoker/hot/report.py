"""Collects the problems of one document, so that all can be shown at once."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from stoker.hot.expressions import failure_at
from stoker.hot.functions.arguments import kind_of
from stoker.hot.limits import EXCEEDED, PROBLEM_CHARACTERS, too_many_errors
from stoker.hot.loading import Document, Path
from stoker.hot.problems import Problem, TemplateError, nearest_or_all

INVALID = "StackValidationFailed"


class Report:
    def __init__(self, document: Document) -> None:
        self.document = document
        self._problems: dict[Problem, None] = {}
        self._characters = {False: 0, True: 0}  # by whether they are of warnings
        self.past_a_limit = False  # then nothing costly is tried, so that the refusal comes soon

    @property
    def problems(self) -> list[Problem]:
        return list(self._problems)

    @property
    def is_empty(self) -> bool:
        return not self._problems

    def add(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            if problem in self._problems:
                continue
            if self._characters[problem.warning] > PROBLEM_CHARACTERS:
                if problem.warning:
                    continue
                problem = too_many_errors()
            self._characters[problem.warning] += len(problem.message) + len(problem.place.path)
            self._problems[problem] = None
            self.past_a_limit |= problem.kind == EXCEEDED and not problem.warning

    def error(self, path: Path, message: str, kind: str = INVALID) -> None:
        self.add([Problem(message, self.document.place(*path), kind)])

    def warn(self, path: Path, message: str) -> None:
        self.add([Problem(message, self.document.place(*path), warning=True)])

    @contextmanager
    def catching(self, path: Path, kind: str = INVALID, warning: bool = False) -> Iterator[None]:
        """Records what the block refuses, and goes on after it."""
        try:
            yield
        except (TemplateError, RecursionError) as error:
            failure = failure_at(self.document.place(*path), error)
            self.add(replace(problem, warning=warning) for problem in failure.problems)
        except (ValueError, OverflowError) as error:
            self.add([Problem(str(error), self.document.place(*path), kind, warning)])

    def as_map(self, path: Path, value: Any, kind: str = INVALID) -> dict[str, Any]:
        """`value` if it is a map; else an error, and an empty map to go on with."""
        if isinstance(value, dict):
            return value
        self.error(path, f"This must be a map, not {kind_of(value)}.", kind)
        return {}

    def check_keys(
        self,
        path: Path,
        mapping: Mapping[str, Any],
        allowed: Collection[str],
        kind: str = INVALID,
        warning: bool = False,
    ) -> None:
        for key in mapping:
            if key not in allowed:
                hint = nearest_or_all(key, allowed)
                place = self.document.place(*path, key)
                self.add([Problem(f'Invalid key "{key}".{hint}', place, kind, warning)])
