import pytest
from support.hosting import hosted


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Serves many projects, and is shared by the tests of one file."""
    with hosted(tmp_path_factory.mktemp("state"), options={"hidden_tags": ("hidden",)}) as host:
        yield host


@pytest.fixture
def api(host):
    return host.client()
