import pytest
from support.http import Client, serving


@pytest.fixture
def api(world):
    with serving(world.service) as url:
        yield Client.of(url, world.cloud)
