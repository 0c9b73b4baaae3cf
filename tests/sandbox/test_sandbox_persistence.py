import subprocess
import sys

import pytest
import requests
import yaml

from stoker.sandbox.server import Sandbox

SERVE = """
import pathlib, sys
from stoker.sandbox.server import Sandbox
sandbox = Sandbox(pathlib.Path(sys.argv[1])).start()
sandbox.build_seconds = 0.5
print(sandbox.url, flush=True)
sys.stdin.read()
"""


def test_a_killed_sandbox_keeps_its_port_its_tokens_and_its_unfinished_builds(tmp_path, connect):
    command, pipe = [sys.executable, "-c", SERVE, str(tmp_path)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        url = process.stdout.readline().strip()
        profile = yaml.safe_load((tmp_path / "clouds.yaml").read_text())["clouds"]["sandbox"]
        demo = connect({**profile, "load_yaml_config": False, "load_envvars": False})
        id = demo.nova("POST", "/servers", demo.server_body(networks="auto"))["server"]["id"]
        headers = {"X-Auth-Token": demo.connection.auth_token}
        process.kill()

    with Sandbox(tmp_path) as sandbox:
        assert sandbox.url == url
        assert requests.get(f"{url}/network/v2.0/ports", headers=headers, timeout=10).ok
        assert list(demo.settled(id, "ACTIVE")["addresses"]) == ["private"]
        assert len(sandbox.objects("networks")) == 1
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_it_moves_when_its_port_is_taken(tmp_path):
    with Sandbox(tmp_path) as first:
        project_id = first.project_id()
    with Sandbox(port=int(first.url.rpartition(":")[2])), Sandbox(tmp_path) as second:
        assert second.url != first.url
        assert second.url in (tmp_path / "clouds.yaml").read_text()
        assert second.project_id() == project_id


def test_two_sandboxes_cannot_share_a_directory(tmp_path):
    with Sandbox(tmp_path), pytest.raises(OSError, match="another sandbox is using it"):
        Sandbox(tmp_path).start()
