"""Killed at any commit, or before or after any cloud call, Stoker resumes and loses nothing.

STOKER_TEST_CRASHES=all tries every step of every scenario with every ending; a number goes on
until there were that many kills. STOKER_TEST_SEED draws another sample.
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
    is_alive = logging.Filter()
    is_alive.filter = lambda record: not world.wire.frozen.is_set()
    caplog.handler.addFilter(is_alive)

    def crash(name, step, ending, aftershocks=0):
        """Returns the kills that struck. Aftershocks strike the recovery, and the final delete."""
        ordeal, chance = Ordeal(world, SCENARIOS[name]), random.Random(f"{SEED}/{step}/{ending}")
        killer.kills = []

        def kill_again():
            for _ in range(aftershocks):
                with killer.killing_at(chance.randrange(30), ordeal.answer_guests):
                    pass

        with killer.killing_at(step, ordeal.answer_guests):
            ordeal.start()
        try:
            ordeal.finish(ending, kill_again)
            assert [it.getMessage() for it in caplog.records if it.levelno >= logging.ERROR] == []
        except Exception as error:
            error.add_note(f"{name}, {ending}, killed at {killer.kills}")
            raise
        return killer.kills

    yield crash
    caplog.handler.removeFilter(is_alive)


@pytest.mark.parametrize("name", ["replacement", "scaling", "delete"])
def test_a_crash(crash, name):
    chance = random.Random(f"{SEED}/{name}")
    assert crash(name, chance.randrange(5, 35), chance.choice(ENDINGS))


@pytest.mark.slow
@pytest.mark.timeout(0 if LONG_RUN else 240)
def test_crashes_all_through_every_scenario(crash, killer):
    points = []
    for name in SCENARIOS if LONG_RUN else ():
        crash(name, NEVER, "same")
        points += [(name, step, end) for step in range(len(killer.steps)) for end in ENDINGS]
    chance = random.Random(SEED)
    chance.shuffle(points)
    sample = [(name, chance.randrange(80), chance.choice(ENDINGS)) for name in SCENARIOS]
    kills, stacks = Counter(), Counter()
    for name, step, ending in points or sample:
        # Polls and grouped commits make some runs too short for the step, and those do not count.
        kills.update(kill.split()[0] for kill in crash(name, step, ending, aftershocks=2))
        stacks[name] += 1
        print(f"{kills.total()} kills {dict(kills)} in {stacks.total()} stacks")
        if LONG_RUN not in (None, "all") and kills.total() >= int(LONG_RUN):
            break
    assert stacks.keys() == SCENARIOS.keys()
    assert kills.keys() == {"commit", "before", "after"}
