"""How a command ends badly."""

from collections.abc import Mapping, Sequence
from typing import Any

FAILURE, WRONG_USAGE = 1, 2
DIFFERS = 3  # no failure: a plan has changes, or a stack has drifted


class CommandFailed(Exception):
    """`problems` are in the API's form. `result` is what --json prints besides the error."""

    exit_status = FAILURE

    def __init__(
        self,
        message: str,
        problems: Sequence[Mapping[str, Any]] = (),
        result: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.problems, self._result = problems, result or {}

    def document(self) -> dict[str, Any]:
        return {**self._result, "error": {"message": str(self), "problems": self.problems}}


class WrongUsage(CommandFailed):
    exit_status = WRONG_USAGE


class NotFound(CommandFailed):
    pass


class Conflict(CommandFailed):
    """The stack is not as the request took it to be."""
