"""A running Stoker and the cloud that it drives: the sandbox, or a real one."""

import contextlib
import re
import threading
import time
import uuid

import requests
from keystoneauth1.session import TCPKeepAliveAdapter

from stoker.app.assembly import running_service
from stoker.cloud.connection import Connection
from stoker.cloud.patience import Patience
from stoker.cloud.tenancy import SingleProject
from stoker.model.records import Status
from stoker.service import changes, plans, reading, signals
from stoker.service.drafts import StackRequest
from stoker.store.queries import EventQuery
from support.rewinding import rewound

BRISK = Patience(first_pause=0.004, longest_pause=0.02, retries=5, longest_poll=0.05)


def eventually(probe, what="it happens", timeout=60):
    """The first true value of probe()."""
    started = time.monotonic()
    while not (value := probe()):
        waited = time.monotonic() - started
        assert waited < timeout, f"not within {timeout} s: {what}"
        time.sleep(min(0.003 + waited / 10, 0.5))
    return value


class Wire(TCPKeepAliveAdapter):
    """Between Stoker and the cloud: it notes each write, and can lose a reply."""

    def __init__(self):
        super().__init__(pool_maxsize=32)
        self.recorders, self.doomed = [], []
        self.steps_to_freeze = None  # the start of a write is one step, and its reply another
        self.frozen, self.cut = threading.Event(), threading.Event()

    def _step(self, counts):
        if counts and self.steps_to_freeze is not None:
            self.steps_to_freeze -= 1
            if self.steps_to_freeze < 0:
                self.frozen.set()
        if self.frozen.is_set():
            self.cut.wait()
            raise requests.ConnectionError("the process is dead")

    def send(self, request, **options):
        path = request.path_url.partition("?")[0]
        only_asks = path.endswith(("/auth/tokens", "/validate"))
        is_write = request.method not in ("GET", "HEAD") and not only_asks
        is_write |= path.endswith(("/associate", "/disassociate"))  # Cinder does these by GET
        self._step(is_write)
        for writes in self.recorders if is_write else ():
            writes.append((request.method, request.url))
        response = super().send(request, **options)
        self._step(is_write)
        for loss in list(self.doomed):
            if request.method == loss[0] and re.search(loss[1], path):
                self.doomed.remove(loss)
                raise requests.ConnectionError("the reply was lost")
        return response


class World:
    def __init__(
        self, state_dir, settings, sandbox=None, public_url="http://127.0.0.1:8004", database=None
    ):
        """`settings` makes the cloud's settings anew, as each connection needs its own."""
        self.state_dir, self.sandbox, self.public_url = state_dir, sandbox, public_url
        self.database, self.cloud = database, Connection(settings())
        self.wire, self.stacks = Wire(), []
        self.tenancy = SingleProject(Connection(settings()))
        for scheme in ("http://", "https://"):
            self.tenancy.connection.session.mount(scheme, self.wire)
        self.caller = self.tenancy.own_caller()
        self._running = contextlib.ExitStack()

    def start(self, **tuning):
        tuning = {"patience": BRISK if self.sandbox else Patience()} | tuning
        tuning.setdefault("region", self.cloud.region)
        running = running_service(
            self.state_dir,
            self.tenancy,
            public_url=self.public_url,
            database=self.database,
            **tuning,
        )
        self.service = self._running.enter_context(running)
        return self

    def stop(self):
        self._running.close()

    def restart(self, **tuning):
        self.stop()
        self.start(**tuning)

    def crash(self, **tuning):
        """As kill -9 would: only what is on disk at this instant reaches the next process."""
        wire = self.wire
        wire.frozen.set()
        with rewound(self.database or self.state_dir / "stoker.db"):
            wire.cut.set()
            self.stop()
        wire.steps_to_freeze = None
        wire.frozen.clear()
        wire.cut.clear()
        self.start(**tuning)

    @contextlib.contextmanager
    def crashing(self, after_steps, meanwhile=lambda: None):
        """Crash just before or after one of the cloud writes that the block sets off."""
        self.wire.steps_to_freeze = after_steps
        yield
        eventually(lambda: meanwhile() or self.wire.frozen.is_set() or self.is_idle())
        self.crashed_midway = self.wire.frozen.is_set()
        self.crash()

    def is_idle(self):
        with self.service.store.read() as reader:
            return not reader.roots_with_work()

    def settle(self, meanwhile=lambda: None):
        """Wait for scaling, and for whatever goes on behind a FAILED status."""
        eventually(lambda: meanwhile() or self.is_idle(), "all work ends")

    def create(self, template, *, expect="CREATE_COMPLETE", wait=True, name=None, **request):
        name = name or f"test-{uuid.uuid4().hex[:8]}"
        request = StackRequest(template=template, **request)
        stack = LiveStack(self, changes.create(self.service, self.caller, name, request).stack.id)
        self.stacks.append(stack)
        return stack.wait(expect) if wait else stack

    def clean_up(self):
        for stack in reversed(self.stacks):
            if stack.record.deleted_at is None:
                stack.delete()

    @contextlib.contextmanager
    def recording(self):
        self.wire.recorders.append(writes := [])
        try:
            yield writes
        finally:
            self.wire.recorders = [each for each in self.wire.recorders if each is not writes]

    def lose_reply(self, method, path):
        self.wire.doomed.append((method, path))


class LiveStack:
    def __init__(self, world, stack_id):
        self.world, self.id = world, stack_id

    @property
    def record(self):
        return self.world.service.stack(self.world.caller, self.id)

    @property
    def name(self):
        return self.record.name

    @property
    def state(self):
        return self.record.state

    @property
    def reason(self):
        return self.record.reason

    @property
    def view(self):
        return self.world.service.view(self.record)

    def wait(self, expected=None, meanwhile=lambda: None):
        def settled():
            meanwhile()
            return (stack := self.record).status is not Status.IN_PROGRESS and stack

        stack = eventually(settled, expected, timeout=60 if self.world.sandbox else 230)
        assert expected in (None, stack.state), f"{stack.state}: {stack.reason}"
        return self

    def update(self, template, *, expect="UPDATE_COMPLETE", wait=True, **request):
        request = StackRequest(template=template, **request)
        changes.update(self.world.service, self.world.caller, self.record, request)
        return self.wait(expect) if wait else self

    def delete(self, *, expect="DELETE_COMPLETE", wait=True):
        changes.delete(self.world.service, self.world.caller, self.record)
        return self.wait(expect) if wait else self

    def act(self, action, *, expect=None, wait=True):
        """Suspend, resume or check."""
        changes.act(self.world.service, self.world.caller, self.record, action)
        return self.wait(expect or f"{action}_COMPLETE") if wait else self

    def plan(self, template, **request):
        """By resource name. A leftover's deletion stands under NAME/leftover."""
        request = StackRequest(template=template, **request)
        plan = plans.plan_update(self.world.service, self.world.caller, self.record, request)
        rows = {}
        for row in plan.resources:
            name = row.resource.name
            rows[f"{name}/leftover" if name in rows else name] = row
        return rows

    def signal(self, name, body=None, **options):
        """Returns what became of it."""
        return signals.signal(self.world.service, self.record, name, body, **options).outcome

    def resources(self, depth=0):
        return list(reading.resources(self.view, depth))

    def resource(self, name):
        return reading.resource(self.view, name).resource

    def child(self, name):
        return LiveStack(self.world, reading.resource(self.view, name).child.id)

    def id_of(self, name):
        return reading.resource(self.view, name).physical_id

    def attribute(self, name, attribute, *path):
        return self.view.attribute(name, attribute, path)

    def metadata(self, name):
        return reading.metadata(self.world.service, self.record, name)

    def output(self, name):
        found = reading.output(self.view, name)
        assert found.error is None, found.error
        return found.value

    def events(self, depth=0):
        query = EventQuery(stack_ids=())
        return reading.events(self.world.service, self.record, query, depth)[0]
