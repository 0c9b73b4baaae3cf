"""What the running code is working for, so that each log line can say it."""

from contextvars import ContextVar

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
stack_id: ContextVar[str | None] = ContextVar("stack_id", default=None)
