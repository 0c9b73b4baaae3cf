"""Tests run on the sandbox, or on the clouds that these variables name in clouds.yaml."""

import os
from contextlib import ExitStack
from functools import partial

import pytest
from support.world import World

from stoker.cloud.connection import load_settings
from stoker.sandbox.server import Sandbox

REAL_CLOUD = os.environ.get("STOKER_TEST_CLOUD")
REAL_ADMIN_CLOUD = os.environ.get("STOKER_TEST_ADMIN_CLOUD")


@pytest.fixture
def simulated():
    """A sandbox of the test's own, or None on a real cloud."""
    if REAL_CLOUD:
        yield None
        return
    with Sandbox() as sandbox:
        sandbox.build_seconds = 0.01
        yield sandbox


def _world(state_dir, sandbox, sandbox_cloud, real_cloud):
    if sandbox:
        settings = partial(load_settings, **sandbox.cloud_config(sandbox_cloud))
    elif real_cloud:
        settings = partial(load_settings, real_cloud)
    else:
        pytest.skip("STOKER_TEST_ADMIN_CLOUD is not set")
    with ExitStack() as cleanup:
        world = World(state_dir, settings, sandbox).start()
        cleanup.callback(world.stop)
        if sandbox is None:
            cleanup.callback(world.clean_up)
        yield world


@pytest.fixture
def world(tmp_path_factory, simulated):
    yield from _world(tmp_path_factory.mktemp("state"), simulated, "sandbox", REAL_CLOUD)


@pytest.fixture
def admin_world(tmp_path_factory, simulated):
    state_dir = tmp_path_factory.mktemp("state")
    yield from _world(state_dir, simulated, "sandbox-admin", REAL_ADMIN_CLOUD)
