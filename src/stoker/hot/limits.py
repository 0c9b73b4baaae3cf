"""Bounds on what a template may ask for. All are far above real use."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from stoker.hot.problems import Place, Problem, TemplateError

EXCEEDED = "RequestLimitExceeded"

# The defaults of `TemplateLimits`.
DOCUMENT_BYTES = 16 * 2**20  # also once aliases are expanded
DOCUMENT_NODES = 1_000_000  # keys, values and collections, also once aliases are expanded
NESTING_DEPTH = 100
FUNCTION_OUTPUT_BYTES = 32 * 2**20  # all that the functions of one expression produce
RESOURCES = 100_000
QUERY_SECONDS = 1.0  # of processor time, for one yaql query or one allowed_pattern

DEEPEST_NESTING = 150  # beyond this, Python's own stack would be the limit
NUMBER_DIGITS = 1000
NAME_LENGTH = 512  # of a resource or an id; PostgreSQL indexes up to 2,704 bytes
PROBLEM_CHARACTERS = 2**20  # of errors, and again of warnings: each may quote a large value
REGISTRY_STEPS = 200
NAME_HINTS = 25  # misspelt resources in one template for which the nearest name is sought
BYTES_PER_NODE = 64  # what a value counts for in function output, besides its text


@dataclass(frozen=True, kw_only=True)
class TemplateLimits:
    template_bytes: int = DOCUMENT_BYTES
    template_values: int = DOCUMENT_NODES
    template_depth: int = NESTING_DEPTH
    function_output_bytes: int = FUNCTION_OUTPUT_BYTES
    query_seconds: float = QUERY_SECONDS

    @property
    def most_resources(self) -> int:
        """In one template."""
        return RESOURCES


# One set serves the whole process, as do the caches of parsed templates.
active = TemplateLimits()


@contextmanager
def in_force(chosen: TemplateLimits) -> Iterator[None]:
    global active
    before, active = active, chosen
    try:
        yield
    finally:
        active = before


class OutOfTime(TemplateError, ValueError):
    """From a `Runner`, all of whose failures are ValueErrors."""


def exceeded(what: str, limit: int, place: Place | None = None, name: str = "") -> TemplateError:
    """`name` is the one by which an operator can raise the limit."""
    return TemplateError(Problem(wording(what, limit, name), place or Place(), EXCEEDED))


def wording(what: str, limit: float, name: str = "") -> str:
    setting = f"{name}=" if name else ""
    return f"The limit on {what} ({setting}{limit:,}) is exceeded."


def too_deep(place: Place | None = None) -> TemplateError:
    return exceeded("nesting depth", active.template_depth, place, "template_depth")


def too_many_errors() -> Problem:
    return Problem(wording("the text of errors", PROBLEM_CHARACTERS), kind=EXCEEDED)


def too_many_resources(most: int, place: Place | None = None) -> Problem:
    message = f"Maximum resources per stack exceeded: it may have {most}, nested included"
    return Problem(f"{message} (resources_per_tree).", place or Place(), EXCEEDED)


def too_many_values(place: Place) -> TemplateError:
    return exceeded("values in one file", active.template_values, place, "template_values")
