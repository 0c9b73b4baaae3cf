"""What is wrong with a template, and where."""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from itertools import islice

HINT_COMPARISONS = 10_000  # of one name with another, under `few_hints`
LONGEST_PATH = 2000  # characters
LONGEST_HINT = 100  # characters

_comparisons_left: ContextVar[list[int] | None] = ContextVar("comparisons_left", default=None)


def dotted(keys: Iterable[str | int]) -> str:
    """Cut short, or each of the many places below one huge key would hold a copy of it."""
    return ".".join(str(key)[:LONGEST_PATH] for key in keys)[:LONGEST_PATH]


@dataclass(frozen=True, slots=True)
class Place:
    """A spot in a file. A document that arrived already parsed has no lines."""

    file: str = ""
    line: int | None = None
    path: str = ""  # such as resources.web.properties.image

    def below(self, *keys: str | int) -> "Place":
        return replace(self, path=dotted(key for key in (self.path, *keys) if key != ""))

    def __str__(self) -> str:
        spot = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(part for part in (spot, self.path) if part)


@dataclass(frozen=True, slots=True)
class Problem:
    message: str
    place: Place = Place()
    kind: str = "StackValidationFailed"  # the error type that Heat's clients expect
    warning: bool = False
    # The nested stacks that lead to it, outermost first: each a resource and its template's name.
    via: tuple[tuple[str, str], ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return ": ".join(part for part in (str(self.place), self.message) if part)


class TemplateError(Exception):
    """A template, an environment or a value is wrong, in one or more places."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = problems


@contextmanager
def few_hints() -> Iterator[None]:
    """Only the first mistakes get a hint: thousands among thousands of names would take minutes."""
    token = _comparisons_left.set(_comparisons_left.get() or [HINT_COMPARISONS])
    try:
        yield
    finally:
        _comparisons_left.reset(token)


def did_you_mean(name: object, valid: Iterable[str]) -> str:
    """A sentence to append that offers the nearest valid name, or nothing."""
    left = _comparisons_left.get() or [HINT_COMPARISONS]
    if len(word := str(name)) > LONGEST_HINT or left[0] <= 0:
        return ""
    names = [each for each in islice(valid, left[0]) if len(each) <= LONGEST_HINT]
    left[0] -= (len(names) + 1) * (1 + len(word) // 40) ** 2
    nearest = difflib.get_close_matches(word, names, n=1)
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


def nearest_or_all(name: object, valid: Collection[str]) -> str:
    """As `did_you_mean`, for names so few that all can be offered if none is near."""
    return did_you_mean(name, valid) or f" Use one of: {', '.join(valid)}."
