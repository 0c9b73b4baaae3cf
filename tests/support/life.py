"""One stack's life in the property test: how it is driven, and what must hold."""

import logging
import re
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from logging.handlers import BufferingHandler
from pathlib import Path

from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
)

from stoker.cloud.connection import load_settings
from stoker.cloud.errors import CloudError
from stoker.hot.problems import TemplateError
from stoker.sandbox.server import Sandbox
from stoker.service import changes, plans
from stoker.service.drafts import StackRequest
from stoker.service.errors import Refusal
from support.members import Agents
from support.sketch import edited, request, sketches
from support.world import World, eventually

KINDS = {
    "OS::Nova::Server": "servers",
    "OS::Nova::KeyPair": "keypairs",
    "OS::Neutron::Net": "networks",
    "OS::Neutron::Subnet": "subnets",
    "OS::Neutron::Port": "ports",
    "OS::Neutron::FloatingIP": "floatingips",
}


class Life(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.sandbox = self.cleanup.enter_context(Sandbox())
        self.sandbox.build_seconds = 0.005
        state_dir = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        cloud = partial(load_settings, **self.sandbox.cloud_config())
        self.world = World(state_dir, cloud, self.sandbox).start()
        self.cleanup.callback(self.world.stop)
        self.agents, self.seeded = Agents(self.world), self.census()
        # A port that is deleted by hand would otherwise leave a guest silent until its timeout.
        self.answer = partial(self.agents.poll, even_unwired=True)
        self.stack, self.alarms = None, 0
        self.reached = {}  # by revision id: its sketch
        self.log = BufferingHandler(1000)
        logging.getLogger("stoker").addHandler(self.log)
        self.cleanup.callback(logging.getLogger("stoker").removeHandler, self.log)

    @initialize(sketch=sketches)
    def create(self, sketch):
        self.sketch = sketch
        self.stack = self.world.create(**request(sketch), wait=False)

    def teardown(self):
        with self.cleanup:
            if self.stack:
                self.sandbox.clear_faults()
                self.stack.delete(wait=False).wait(meanwhile=self.answer)
                if self.stack.state != "DELETE_COMPLETE":  # a guest had answered with an error
                    self.stack.delete(wait=False).wait("DELETE_COMPLETE", self.answer)
                assert self.census() == self.seeded
                assert [it.getMessage() for it in self.log.buffer if it.levelname == "ERROR"] == []
                self.check_receipts()

    # ---------------------------------------------------------------- driving

    @property
    def about(self):
        """The first arguments of most use cases."""
        return self.world.service, self.world.caller, self.stack.record

    def plan(self, sketch, **options):
        asked = StackRequest(**request(sketch), disable_rollback=True, **options)
        return plans.plan_update(*self.about, asked)

    def reach(self, edit):
        self.calm_down()
        plan = self.plan(sketch := edited(self.sketch, edit))
        self.follow(plan, sketch, lambda: changes.update(*self.about, plan.request))

    def follow(self, plan, sketch, start):
        """What `start` sets off must make exactly the plan's writes, and end at the sketch."""
        # The plan's tree has made its moves, so it knows the objects by the names in its rows.
        rows, owners = dict(leaves(plan.resources)), self.owners() | self.owners(plan.view)
        self.sandbox.clear_calls()
        start()
        self.sketch = sketch
        self.stack.wait("UPDATE_COMPLETE", self.answer)
        self.reached[self.stack.record.revision_id] = sketch

        owners |= self.owners()
        self.check_plan(
            rows, {owners.get(call.ids[0]) for call in self.sandbox.writes() if call.ids}
        )
        self.check_cloud()
        self.check_size()

    def is_refused(self, attempt, *kinds):
        """A refusal must change nothing."""
        before = self.stack.record
        self.sandbox.clear_calls()
        try:
            attempt()
        except Refusal as refusal:
            assert refusal.kind in kinds, refusal
            assert (self.stack.record, self.sandbox.writes()) == (before, [])
            return True
        return False

    def remove(self, kind, which, among=None):
        """Delete one of the stack's objects by hand. Returns its id, if there was any."""
        ours = self.census()[kind] - self.seeded[kind]
        if not (ours := sorted(ours if among is None else ours & among)):
            return None
        api = self.world.cloud.api("compute" if kind == "servers" else "network")
        with suppress(CloudError):
            api.delete(f"/{kind}/{(doomed := ours[which % len(ours)])}")
            eventually(lambda: doomed not in self.census()[kind])
        return doomed

    def start_update(self, edit, doomed=False, **options):
        self.sketch = edited(self.sketch, edit)
        with suppress(TemplateError, CloudError):  # the cloud is still failing, so it is refused
            self.stack.update(**request(self.sketch, doomed), wait=False, **options)

    def run_for(self, steps):
        writes = len(self.sandbox.writes()) + steps
        eventually(
            lambda: (
                self.has_to_wait_for_guests()
                or self.world.is_idle()
                or len(self.sandbox.writes()) >= writes
            )
        )

    def has_to_wait_for_guests(self):
        return bool(self.agents.waiting())

    def calm_down(self):
        self.sandbox.clear_faults()
        self.world.settle(self.answer)

    # ---------------------------------------------------------------- checking

    def census(self):
        return {
            kind: {each["name" if kind == "keypairs" else "id"] for each in self.objects(kind)}
            for kind in KINDS.values()
        }

    def objects(self, kind):
        found = self.sandbox.objects(kind)
        return [each for each in found if not each.get("device_owner", "").startswith("network:")]

    def wiring(self):
        ports = self.objects("ports")
        return {
            server: [(nic["id"], nic["fixed_ips"]) for nic in ports if nic["device_id"] == server]
            for server in self.census()["servers"]
        }

    def owners(self, view=None):
        """By physical id: the resource whose object, or part, it is."""
        view = view or self.stack.view
        stacks = view.tree.below(view.stack_id)
        objects = [item for stack in stacks for item in view.of(stack.id).objects]
        return {item.physical_id: (path_of(view, item.stack_id), item.resource) for item in objects}

    def check_plan(self, rows, written):
        """Resources that it did not name got no write, and those that it was sure of got one."""
        floating = {((), "address"), ((), "tie")}  # one is written through the other's id
        if written & floating:
            written |= floating & rows.keys()
            rows |= dict.fromkeys(floating - rows.keys(), False) if floating & rows.keys() else {}
        surge = {key for key in written if key and "group" in key[0] and key not in rows}
        assert not (unplanned := written - {None} - surge - rows.keys()), unplanned
        assert not surge or any("group" in path for path, _ in rows)
        assert {key for key, certain in rows.items() if certain} <= written

    def check_cloud(self):
        entries = self.stack.resources(depth=3)
        assert {entry.resource.status for entry in entries} <= {"COMPLETE"}
        expected = {kind: set(ids) for kind, ids in self.seeded.items()}
        for entry in entries:
            if kind := KINDS.get(entry.resource.type):
                expected[kind].add(entry.physical_id)
        ports = self.objects("ports")
        if self.sketch["wiring"] != "port":
            nodes = {self.stack.id_of(f"node{at}") for at in range(self.sketch["servers"])}
            expected["ports"] |= {each["id"] for each in ports if each["device_id"] in nodes}
        assert self.census() == expected
        assert all(each["fixed_ips"] for each in ports)
        attached = Counter(each["device_id"] for each in ports if each["device_id"])
        assert attached == dict.fromkeys(expected["servers"], 1)
        assert {each["status"] for each in self.objects("servers")} <= {"ACTIVE"}
        assert all(each["port_id"] for each in self.objects("floatingips"))

    def check_untouched(self, ids):
        assert not ids & {key for call in self.sandbox.writes() for key in call.ids[:1]}

    def check_receipts(self):
        assert sum(map(is_receipt, self.stack.events())) == self.alarms

    def check_size(self):
        """The events tell an unbroken story of the size, and it ends at the real one."""
        if not self.sketch["member"]:
            return
        size, group = None, self.stack.id_of("group")
        for event in self.stack.events():
            if moved := re.match(r"(?:Applied \(|Size set from )(\d+) to (\d+)", event.reason):
                assert size in (None, int(moved[1]))
                size = int(moved[2])
            elif event.resource == "group" and event.action == "CREATE" and not event.physical_id:
                size = None
        members = self.stack.child("group").resources()
        assert size in (None, len(members)), group


def is_receipt(event):
    return event.action == "SIGNAL" and event.resource in ("grow", "shrink")


def path_of(view, stack_id):
    stack = view.tree.stack(stack_id)
    return (*path_of(view, stack.parent_id), stack.parent_resource) if stack.parent_id else ()


def leaves(rows, path=()):
    """The cloud resources that a plan would change, each with whether that is certain."""
    certain = {}
    for row in rows:
        key = path, row.resource.name
        if row.children is not None:
            yield from leaves(row.children, (*path, row.resource.name))
        if row.changes and row.writes:
            in_cloud = row.children is None and row.resource.type in KINDS
            certain[key] = certain.get(key) or (row.certain and in_cloud)
    yield from certain.items()
