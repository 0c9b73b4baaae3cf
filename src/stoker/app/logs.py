"""The log of a running service, on standard error: JSON lines, or text."""

import json
import logging
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from stoker.engine.secrecy import without_credentials
from stoker.model import tracing

# Errors whose words are about the machine. Any other's may quote a user's value.
_SAFE_TO_QUOTE = ("sqlite3", "stoker.store")


@contextmanager
def logging_to_stderr(style: str | None, level: str) -> Iterator[None]:
    """`level` is for Stoker alone: below WARNING, its libraries log whole requests."""
    as_text = style == "text" or (style is None and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if as_text else _Json())
    root, own = logging.getLogger(), logging.getLogger("stoker")
    before = root.level, own.level
    own.setLevel(level.upper())
    root.setLevel(max(own.level, logging.WARNING))
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)
        root.setLevel(before[0])
        own.setLevel(before[1])


class _Json(JsonFormatter):
    def add_fields(
        self, fields: dict[str, Any], record: logging.LogRecord, message: dict[str, Any]
    ) -> None:
        moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
        fields["time"] = f"{moment}.{int(record.msecs):03}Z"
        fields |= {"level": record.levelname, "logger": record.name}
        super().add_fields(fields, record, message)
        for variable in tracing.request_id, tracing.stack_id:
            if value := variable.get():
                fields.setdefault(variable.name, value)
        for name, value in fields.items():
            fields[name] = without_credentials(value) if isinstance(value, str) else value

    def formatException(self, info: Any) -> str:
        """The way to each error of the chain, without the values that its message may hold."""
        error, chain = info[1], []
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\n".join(
            "".join(traceback.format_tb(each.__traceback__)) + _named(each) for each in chain[::-1]
        )


class _Text(_Json):
    def jsonify_log_record(self, fields: dict[str, Any]) -> str:
        head = "{} {} {}:".format(*map(fields.pop, ("time", "level", "logger")))
        said, trace = str(fields.pop("message")), fields.pop("exc_info", "")
        pairs = (f"{name}={json.dumps(value, default=str)}" for name, value in fields.items())
        text = "\n".join(filter(None, (" ".join((head, said, *pairs)), trace)))
        # Only an entry starts at the margin, and nothing in one can steer a terminal.
        return "\n  ".join(map(_printable, text.split("\n")))


def _named(error: BaseException) -> str:
    kind = type(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{kind.__name__}: {error.strerror}"
    is_outage = kind.__module__.startswith("psycopg") and kind.__name__ == "OperationalError"
    if is_outage or kind.__module__.startswith(_SAFE_TO_QUOTE):
        return f"{kind.__name__}: {error}"
    return kind.__name__


def _printable(line: str) -> str:
    return line if line.isprintable() else repr(line)[1:-1]
