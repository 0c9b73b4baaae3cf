"""Tests run on the sandbox, or on the clouds that these variables name in clouds.yaml."""

import os
from contextlib import ExitStack
from functools import partial

import pytest
from postgres import Postgres
from support.world import World

from stoker.cloud.connection import load_settings
from stoker.sandbox.server import Sandbox

REAL_CLOUD = os.environ.get("STOKER_TEST_CLOUD")
REAL_ADMIN_CLOUD = os.environ.get("STOKER_TEST_ADMIN_CLOUD")
ON_POSTGRES = os.environ.get("STOKER_TEST_DATABASE") == "postgres"


@pytest.fixture(scope="session")
def postgres():
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture
def database(request):
    """The URL of an empty PostgreSQL database, or None for SQLite."""
    return request.getfixturevalue("postgres").new_database() if ON_POSTGRES else None


@pytest.fixture
def simulated():
    """A sandbox of the test's own, or None on a real cloud."""
    if REAL_CLOUD:
        yield None
        return
    with Sandbox() as sandbox:
        sandbox.build_seconds = 0.01
        yield sandbox


def _world(state_dir, database, sandbox, sandbox_cloud, real_cloud):
    if sandbox:
        settings = partial(load_settings, **sandbox.cloud_config(sandbox_cloud))
    elif real_cloud:
        settings = partial(load_settings, real_cloud)
    else:
        pytest.skip("STOKER_TEST_ADMIN_CLOUD is not set")
    with ExitStack() as cleanup:
        world = World(state_dir, settings, sandbox, database=database).start()
        cleanup.callback(world.stop)
        if sandbox is None:
            cleanup.callback(world.clean_up)
        yield world


@pytest.fixture
def world(tmp_path_factory, database, simulated):
    yield from _world(tmp_path_factory.mktemp("state"), database, simulated, "sandbox", REAL_CLOUD)


@pytest.fixture
def admin_world(tmp_path_factory, database, simulated):
    state_dir = tmp_path_factory.mktemp("state")
    yield from _world(state_dir, database, simulated, "sandbox-admin", REAL_ADMIN_CLOUD)
