"""Kills a world's Stoker at a chosen step: a commit, the start of a cloud call, or its reply."""

import threading
import weakref
from contextlib import contextmanager

import requests
from requests.adapters import BaseAdapter
from sqlalchemy import Engine, event

from support.world import eventually


class Killed(Exception):
    """The commit was never made."""


class Killer(BaseAdapter):
    """From the fatal step on, nothing more reaches the database or the cloud."""

    def __init__(self, world):
        super().__init__()
        self._world, self._frozen = world, world.wire.frozen
        self._lock, self._tester = threading.Lock(), threading.current_thread()
        self._engines, self._fatal_step = weakref.WeakSet(), None  # Stoker's, not the test's
        self.steps = []  # those of the last run, up to the fatal one
        self.kills = []

    def __enter__(self):
        event.listen(Engine, "before_execute", self._note_write)
        event.listen(Engine, "commit", self._commit)
        self._mount(self)
        return self

    def __exit__(self, *exception):
        self._mount(self._world.wire)
        event.remove(Engine, "commit", self._commit)
        event.remove(Engine, "before_execute", self._note_write)

    @contextmanager
    def killing_at(self, step, meanwhile):
        """Lets the work run up to that step and restarts Stoker, unless the work ends first."""
        self.steps, self._fatal_step = [], step
        try:
            yield
            eventually(lambda: self._frozen.is_set() or meanwhile() or self._world.is_idle())
        except Killed:
            pass
        finally:
            with self._lock:
                self._fatal_step = None
        if self._frozen.is_set():
            self.kills.append(f"{self.steps[-1]} (step {step})")
            self._world.crash()

    def send(self, request, **options):
        # The reads that validate a request come before it has changed anything.
        counts = threading.current_thread() is not self._tester
        call = f"{request.method} {request.path_url}"
        if counts and self._dies(f"before {call}"):
            raise requests.ConnectionError("the process is dead")
        response = self._world.wire.send(request, **options)
        if counts and self._dies(f"after {call}"):
            raise requests.ConnectionError("the process is dead")
        return response

    def close(self):
        self._world.wire.close()

    def _mount(self, adapter):
        for scheme in ("http://", "https://"):
            self._world.tenancy.connection.session.mount(scheme, adapter)

    def _note_write(self, connection, statement, *rest):
        if getattr(statement, "is_dml", False):
            connection.info["wrote"] = True
            if not self._frozen.is_set():
                self._engines.add(connection.engine)

    def _commit(self, connection):
        wrote = connection.info.pop("wrote", False)
        if wrote and connection.engine in self._engines and self._dies("commit"):
            raise Killed

    def _dies(self, step):
        with self._lock:
            if self._fatal_step is not None and not self._frozen.is_set():
                if len(self.steps) == self._fatal_step:
                    self._frozen.set()
                self.steps.append(step)
            return self._frozen.is_set()
