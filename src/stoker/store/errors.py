"""How the store can fail. No message holds a stored value, or a database's password."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import exc

_OUTAGES = exc.OperationalError, exc.InternalError, exc.InterfaceError, exc.TimeoutError


class StoreUnavailable(Exception):
    """The database cannot be reached, or cannot be written."""


class Deposed(Exception):
    """Another node has taken over the stack, so this one must write nothing more for it."""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except _OUTAGES as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        raise StoreUnavailable(f"The database is not available: {cause}") from error
