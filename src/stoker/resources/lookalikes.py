"""For objects that carry no marker, so that only their content tells what a lost create made.

Whatever had that content before the create was sent is someone else's.
"""

from collections.abc import Sequence

from stoker.model.context import Context
from stoker.model.records import Json

KEY = "lookalikes"


def noted(context: Context, alike: Sequence[str]) -> Json:
    """The data for `before_create`. It overwrites what an earlier attempt noted."""
    return {KEY: list(alike)} if alike or KEY in context.data else {}


def newer(context: Context, alike: Sequence[str]) -> list[str]:
    """The answer for `find`."""
    return [physical_id for physical_id in alike if physical_id not in context.data.get(KEY, ())]
