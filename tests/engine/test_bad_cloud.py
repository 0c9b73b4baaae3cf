"""A fifth of all calls lag, fail, lose their reply or find their token expired. None shows.

STOKER_TEST_ROUNDS makes a longer run, and STOKER_TEST_SEED another.
"""

import os
from collections import Counter
from dataclasses import replace

import pytest
from support.ordeals import SCENARIOS, Ordeal
from support.templates import hot, port, resource
from support.world import BRISK

from stoker.cloud.patience import Patience
from stoker.sandbox.faults import Fault

LONG_RUN = os.environ.get("STOKER_TEST_ROUNDS")
SEED = int(os.environ.get("STOKER_TEST_SEED", 1))


@pytest.fixture(autouse=True)
def as_many_retries_as_in_service(world):
    if world.sandbox is None:
        pytest.skip("only the sandbox can be told to misbehave")
    world.restart(patience=replace(BRISK, retries=Patience.retries))


@pytest.fixture
def endure(world):
    def endure(name, seed):
        """Returns how many calls met each kind of fault."""
        world.sandbox.clear_faults()
        world.sandbox.clear_calls()
        world.sandbox.misbehave(0.2, seed, lag=0.02, page_size=1)
        ordeal = Ordeal(world, SCENARIOS[name])
        ordeal.finish()
        return Counter(call.fault for call in world.sandbox.calls)

    return endure


def test_a_replacement_on_a_bad_cloud(endure):
    assert set(endure("replacement", SEED)) == {None, "lag", "error", "lost_reply", "expired_token"}


def test_a_listing_of_many_pages_outlasts_a_fault_on_every_few(world):
    stack = world.create(template := hot({f"nic{at}": port() for at in range(6)}))
    world.sandbox.page_size = 1
    for skip in range(2, 60, 2):  # each is asked only about the calls that passed those before it
        world.sandbox.inject(Fault("GET", "/ports$", status=500, skip=skip))
    stack.update(template)


def test_a_step_of_many_writes_outlasts_a_fault_on_every_few(world):
    def guarded(ports):
        rules = [{"protocol": "tcp", "port_range_min": at, "port_range_max": at} for at in ports]
        return hot({"guard": resource("OS::Neutron::SecurityGroup", rules=rules)})

    stack = world.create(guarded(range(1, 16)))
    for skip in range(1, 15):
        world.sandbox.inject(Fault("DELETE", "/security-group-rules/", status=500, skip=skip))
    stack.update(guarded([]))
    rules = stack.attribute("guard", "show", "security_group_rules")
    assert [rule for rule in rules if rule["direction"] == "ingress"] == []


@pytest.mark.slow
@pytest.mark.timeout(0 if LONG_RUN else 240)
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_scenario_on_a_bad_cloud(endure, name):
    seeds = range(SEED * 1000, SEED * 1000 + int(LONG_RUN or 1))
    calls = sum((endure(name, seed) for seed in seeds), Counter())
    assert calls[None] < calls.total()
    print(f"\n{name}: {calls.total() - calls[None]} of {calls.total()} calls were struck")
