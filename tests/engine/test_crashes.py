"""Killed at any commit, or before or after any cloud call, Stoker resumes and loses nothing.

STOKER_TEST_CRASHES=all tries every step of every scenario with every ending; a number tries that
many for each scenario. STOKER_TEST_SEED draws another sample.
"""

import logging
import os
import random
import sys
from collections import Counter

import pytest
from support.killing import Killer
from support.ordeals import SCENARIOS, Ordeal

ENDINGS = ("same", "changed", "emptied")
LONG_RUN = os.environ.get("STOKER_TEST_CRASHES")
SEED = os.environ.get("STOKER_TEST_SEED", "1")
NEVER = sys.maxsize


@pytest.fixture
def killer(world):
    if world.sandbox is None:
        pytest.skip("trials/kill_on_cloud.py does this on a real cloud")
    world.sandbox.build_seconds = 0
    world.tenancy.connection.session.session.trust_env = False  # a twentieth of the work
    with Killer(world) as killer:
        yield killer


@pytest.fixture
def crash(world, killer, caplog):
    def crash(name, step, ending):
        ordeal = Ordeal(world, SCENARIOS[name])
        with killer.killing_at(step, ordeal.answer_guests):
            ordeal.start()
        caplog.clear()  # of the dead process's last words
        try:
            ordeal.finish(ending)
            assert [it.getMessage() for it in caplog.records if it.levelno >= logging.ERROR] == []
        except Exception as error:
            error.add_note(f"{name}, {ending}, killed at step {step}: {killer.steps[-4:]}")
            raise

    return crash


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_crash_in_each_scenario(crash, killer, name):
    chance = random.Random(f"{SEED}/{name}")
    crash(name, chance.randrange(5, 25), chance.choice(ENDINGS))
    assert killer.struck


@pytest.mark.slow
@pytest.mark.timeout(0 if LONG_RUN else 240)
@pytest.mark.parametrize("name", SCENARIOS)
def test_crashes_all_through_each_scenario(crash, killer, name):
    crash(name, NEVER, "same")
    points = [(step, ending) for step in range(len(killer.steps)) for ending in ENDINGS]
    random.Random(f"{SEED}/{name}").shuffle(points)
    struck = Counter()
    for step, ending in points:
        crash(name, step, ending)
        # Polls and grouped commits make some runs shorter than the one that was measured.
        if killer.struck:
            struck[killer.steps[-1].split()[0]] += 1
            print(end="k" if LONG_RUN else "", flush=True)
        if str(struck.total()) == (LONG_RUN or "2"):
            break
    print(f"\n{name}: of {len(points)} points, killed at {struck.total()}: {dict(struck)}")
