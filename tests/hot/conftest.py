import pytest
from hot.hot_support import RUNNER


@pytest.fixture(scope="session", autouse=True)
def stop_the_shared_runner():
    yield
    RUNNER.close()
