"""Lets work be tried on the engine's own thread, and be moved off it if it proves to be slow.

A hand-over to a thread costs more than evaluating most resources does.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_in_haste: ContextVar[bool] = ContextVar("in_haste", default=False)


class TooSlow(BaseException):
    """No error of the work's own, so nothing on the way up may take it for one."""


def in_haste(work: Callable[[], T]) -> T:
    """Raises TooSlow rather than wait. So the work must be safe to begin again."""
    token = _in_haste.set(True)
    try:
        return work()
    finally:
        _in_haste.reset(token)


def may_take_long() -> None:
    """Say this before waiting for anything, or before much computing."""
    if _in_haste.get():
        raise TooSlow
