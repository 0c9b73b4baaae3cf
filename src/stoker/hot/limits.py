"""Bounds on what a template may ask for. All are far above real use."""

from stoker.hot.problems import Place, Problem, TemplateError

DOCUMENT_BYTES = 16 * 2**20  # also once aliases are expanded
DOCUMENT_NODES = 1_000_000  # keys, values and collections, also once aliases are expanded
NESTING_DEPTH = 100
NUMBER_DIGITS = 1000
REGISTRY_STEPS = 200
NAME_HINTS = 25  # misspelt resources in one template for which the nearest name is sought
FUNCTION_OUTPUT_BYTES = 32 * 2**20  # all that the functions of one expression produce
BYTES_PER_NODE = 64  # what a value counts for in function output, besides its text


def exceeded(what: str, limit: int, place: Place | None = None) -> TemplateError:
    message = f"The limit on {what} ({limit:,}) is exceeded."
    return TemplateError(Problem(message, place or Place(), "RequestLimitExceeded"))
