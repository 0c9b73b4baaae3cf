import os

import pytest


@pytest.fixture
def state_dir(tmp_path, monkeypatch):
    """Commands use it, and no real cloud. It is not made yet."""
    for name in [name for name in os.environ if name.startswith(("OS_", "STOKER_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STOKER_STATE_DIR", str(tmp_path / "state"))
    return tmp_path / "state"
