"""Runs users' yaql queries and regular expressions in a process that can be stopped.

Neither can be interrupted inside a thread, and yaql's own limits do not bound time. The worker
is this module run as a program; the two sides exchange one line of JSON for each request.
"""

import hashlib
import json
import re
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, lru_cache
from queue import LifoQueue
from typing import Any

from cachetools import LRUCache

from stoker.hot import limits
from stoker.hot.constraints import matches_whole
from stoker.hot.haste import may_take_long
from stoker.hot.problems import Problem

WORKERS = 8  # so that one user's endless query holds up nobody else's
_YAQL_LIMITS = {"yaql.limitIterators": 200, "yaql.memoryQuota": 10_000}  # Heat's defaults
_WORKER_MEMORY_BYTES = 2**30
_CACHED_REPLIES = 4096
_CACHED_REPLY_BYTES = 2**14
_CHANGES_BY_ITSELF = re.compile(r"\b(now|random)\s*\(")


class IsolatedRunner:
    """A thread-safe `hot.scope.Runner`.

    `timeout` is in seconds of processor time, so a busy machine fails no sound template.
    """

    def __init__(self, timeout: float | None = None) -> None:
        seconds = limits.active.query_seconds if timeout is None else timeout
        self._workers = [_Worker(seconds) for _ in range(WORKERS)]
        # The last one used is the next, so a further process starts only while the rest are busy.
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._replies: LRUCache[bytes, bytes] = LRUCache(_CACHED_REPLIES)
        self._replies_lock = threading.Lock()

    def yaql(self, expression: str, data: Any) -> Any:
        repeatable = not _CHANGES_BY_ITSELF.search(expression)
        return self._ask("yaql", expression, data, repeatable=repeatable)

    def check_yaql(self, expression: str) -> None:
        self._ask("yaql syntax", expression)

    def matches(self, pattern: str, text: str) -> bool:
        return bool(self._ask("allowed_pattern", pattern, text))

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _ask(self, task: str, *arguments: Any, repeatable: bool = True) -> Any:
        request = json.dumps([task, *arguments], default=str).encode()
        key = hashlib.sha256(request).digest()
        with self._replies_lock:
            line = self._replies.get(key)
        if line is None:
            may_take_long()
            worker = self._idle.get()
            try:
                line = worker.ask(task, request)
            finally:
                self._idle.put(worker)
            if repeatable and len(line) <= _CACHED_REPLY_BYTES:
                with self._replies_lock:
                    self._replies[key] = line
        reply = json.loads(line)
        if "late" in reply:
            raise limits.OutOfTime(Problem(reply["late"], kind=limits.EXCEEDED))
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply["result"]


class _Worker:
    """One process, which starts when it is first needed."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def ask(self, task: str, request: bytes) -> bytes:
        with self._lock:
            return self._exchange(task, request)

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _exchange(self, task: str, request: bytes) -> bytes:
        for _ in range(2):  # something else may have killed the worker
            worker = self._process = self._process or self._start()
            assert worker.stdin and worker.stdout
            try:
                worker.stdin.write(request + b"\n")
                worker.stdin.flush()
                line = worker.stdout.readline()
            except OSError:
                line = b""
            except BaseException:
                self._stop()  # or its reply would be taken for the next request's
                raise
            if line.endswith(b"\n"):
                return line
            self._stop()
            if worker.returncode == -signal.SIGPROF:
                message = limits.wording(f"{task} time", self._timeout, "query_seconds")
                return json.dumps({"late": message}).encode()
        raise ValueError(f"The process that evaluates {task} ended unexpectedly.")

    def _start(self) -> subprocess.Popen[bytes]:
        # -P keeps the working directory, where users' files are, off the import path.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(self._timeout)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Ctrl-C is for the parent
        )

    def _stop(self) -> None:
        worker, self._process = self._process, None
        if worker is not None:
            with suppress(OSError), worker:  # leaving closes the pipes and reaps the process
                worker.kill()


@cache
def _yaql_engine() -> tuple[Callable[[str], Any], Any]:
    import yaql

    parse = yaql.YaqlFactory().create(_YAQL_LIMITS)
    return lru_cache(maxsize=256)(parse), yaql.create_context()


def _perform(task: str, text: str, data: Any = None) -> Any:
    if task == "allowed_pattern":
        return matches_whole(text, data)
    parse, context = _yaql_engine()
    try:
        statement = parse(text)
    except Exception as error:
        raise ValueError(f"Bad expression: {error}") from None
    if task == "yaql syntax":
        return None
    return statement.evaluate({"data": data}, context.create_child_context())


def _as_json(value: Any) -> Any:
    """yaql also gives sets, dates and time spans."""
    return list(value) if isinstance(value, Iterable) else str(value)


def _serve(timeout: float) -> None:
    """Answers until the parent closes the pipe, as it does by dying."""
    with suppress(ValueError, OSError):  # not every system allows it
        resource.setrlimit(resource.RLIMIT_AS, (_WORKER_MEMORY_BYTES, _WORKER_MEMORY_BYTES))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    for line in sys.stdin.buffer:
        task, *arguments = json.loads(line)
        if task != "allowed_pattern":
            _yaql_engine()  # slow the first time, so before the clock starts
        # The kernel ends the process at the deadline, even with no parent left to do it.
        signal.setitimer(signal.ITIMER_PROF, timeout)
        try:
            reply = json.dumps({"result": _perform(task, *arguments)}, default=_as_json)
        except KeyError as error:
            reply = json.dumps({"error": f"The data has no key {error}."})
        except Exception as error:
            reply = json.dumps({"error": str(error) or type(error).__name__})
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(reply, flush=True)


if __name__ == "__main__":
    _serve(float(sys.argv[1]))
