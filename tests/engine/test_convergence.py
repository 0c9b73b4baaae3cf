"""Whatever has happened to a stack, the next update reaches its template, and harms nothing.

STOKER_TEST_EXAMPLES and STOKER_TEST_SEED make a longer or another run.
"""

import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule, run_state_machine_as_test
from support.life import Life
from support.sketch import edits
from support.stewardship import Stewardship

from stoker.sandbox.faults import Fault
from stoker.service.errors import Refusal

LONG_RUN = os.environ.get("STOKER_TEST_EXAMPLES")
faults = st.builds(
    Fault,
    method=st.sampled_from(["POST", "PUT", "DELETE", "GET", None]),
    path=st.sampled_from(["/servers", "/ports", "/os-interface", "/network/|/compute/"]),
    kind=st.sampled_from(["error", "lost_reply"]),
    status=st.sampled_from([503, 403]),
    times=st.sampled_from([1, 3, None]),
    skip=st.integers(0, 3),
)


class Troubles(Life):
    @rule(edit=edits, fault=st.none() | faults, bad_build=st.booleans(), roll_back=st.booleans())
    def update_in_bad_weather(self, edit, fault, bad_build, roll_back):
        self.start_update(edit, disable_rollback=not roll_back)
        self.sandbox.fail_builds(int(bad_build))
        if fault:
            self.sandbox.inject(fault)
        self.run_for(steps=30)

    @rule(edit=edits, doomed=st.booleans(), steps=st.integers(0, 12))
    def start_an_update_and_leave_it_running(self, edit, doomed, steps):
        self.start_update(edit, doomed, disable_rollback=not doomed)
        self.run_for(steps)

    @rule(edit=edits, steps=st.integers(0, 14))
    def crash_during_an_update(self, edit, steps):
        self.start_update(edit)
        with self.world.crashing(steps, self.has_to_wait_for_guests):
            pass

    @rule()
    def restart(self):
        self.world.restart()

    @rule(kind=st.sampled_from(["servers", "ports", "floatingips"]), which=st.integers(0, 5))
    def delete_by_hand(self, kind, which):
        self.remove(kind, which)

    @rule(names=st.lists(st.sampled_from(["grow", "shrink"]), min_size=1, max_size=3))
    def fire_alarms(self, names):
        for name in names:
            with suppress(Refusal):  # there is no such policy at present
                self.stack.signal(name)
                self.alarms += 1

    @rule(fails=st.booleans())
    def guests_answer(self, fails):
        self.agents.exit_status = int(fails)
        self.answer()
        self.agents.exit_status = 0

    @precondition(lambda self: self.sketch["member"])
    @rule(name=st.sampled_from(["grow", "shrink"]))
    def scaling_spares_the_survivors(self, name):
        self.reach({})
        before = self.owners()
        self.sandbox.clear_calls()
        self.fire_alarms([name])
        self.world.settle(self.answer)
        self.check_untouched(before.keys() & self.owners().keys())
        self.check_size()

    @rule(knob=st.sampled_from(["server0", "server1", "member_text"]), by_quota=st.booleans())
    def a_failed_replacement_leaves_every_server_wired(self, knob, by_quota):
        self.reach({})
        before = self.wiring()
        self.sandbox.set_quota(instances=len(before) if by_quota else -1)
        self.sandbox.fail_builds(99)
        self.start_update({knob: 1 if self.sketch[knob] == "one" else 0}, disable_rollback=True)
        self.world.settle(self.answer)
        self.sandbox.set_quota(instances=-1)
        after = self.wiring()
        assert all(after.get(server) for server in before)
        assert self.sketch["policy"] != "AUTO" or before.items() <= after.items()

    @rule(edit=edits)
    def converge(self, edit):
        self.reach(edit)


class Everything(Troubles, Stewardship):
    pass


def live(machine, examples):
    run_state_machine_as_test(
        seed(int(os.environ.get("STOKER_TEST_SEED", 1)))(machine),
        settings=settings(
            max_examples=int(LONG_RUN or examples),
            stateful_step_count=8,
            deadline=None,
            database=None,
            phases=[Phase.generate],  # timing decides too much for shrinking to help
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
        ),
    )


@pytest.mark.timeout(0 if LONG_RUN else 240)
def test_any_state_can_be_left():
    live(Troubles, examples=10)


@pytest.mark.slow
@pytest.mark.timeout(0 if LONG_RUN else 240)
def test_every_command_keeps_the_same_promises():
    live(Everything, examples=4)
