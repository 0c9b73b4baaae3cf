import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hot.hot_support import RUNNER

from stoker.app.isolation import IsolatedRunner


def test_a_runaway_pattern_is_stopped_and_the_runner_recovers():
    with closing(IsolatedRunner(timeout=0.1)) as runner:
        with pytest.raises(ValueError, match="limit on allowed_pattern time"):
            runner.matches("(x+)+y", "x" * 60)
        assert runner.matches("x+", "xx")


def test_threads_get_their_own_answers_and_yaql_stays_out_of_this_process():
    with ThreadPoolExecutor(4) as pool:
        doubled = list(pool.map(lambda number: RUNNER.yaql("$.data * 2", number), range(20)))
    assert doubled == list(range(0, 40, 2))
    assert "yaql" not in sys.modules


def test_failures_carry_their_cause():
    with pytest.raises(ValueError, match="Bad expression"):
        RUNNER.check_yaql("1 +")
    with pytest.raises(ValueError, match="200"):
        RUNNER.yaql("range(500).toList()", None)
