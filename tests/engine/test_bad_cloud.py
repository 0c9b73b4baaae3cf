"""A fifth of all calls lag, fail, lose their reply or find their token expired. None shows.

STOKER_TEST_ROUNDS makes a longer run, and STOKER_TEST_SEED another.
"""

import os
from collections import Counter
from dataclasses import replace

import pytest
from support.ordeals import SCENARIOS, Ordeal
from support.world import BRISK

from stoker.cloud.patience import Patience

LONG_RUN = os.environ.get("STOKER_TEST_ROUNDS")
SEED = int(os.environ.get("STOKER_TEST_SEED", 1))


@pytest.fixture
def endure(world):
    if world.sandbox is None:
        pytest.skip("only the sandbox can be told to misbehave")
    world.restart(patience=replace(BRISK, retries=Patience.retries))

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


@pytest.mark.slow
@pytest.mark.timeout(0 if LONG_RUN else 240)
@pytest.mark.parametrize("name", SCENARIOS)
def test_each_scenario_on_a_bad_cloud(endure, name):
    seeds = range(SEED * 1000, SEED * 1000 + int(LONG_RUN or 1))
    calls = sum((endure(name, seed) for seed in seeds), Counter())
    assert calls[None] < calls.total()
    print(f"\n{name}: {calls.total() - calls[None]} of {calls.total()} calls were struck")
