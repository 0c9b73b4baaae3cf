"""Each check runs in a process of its own, which alone sees the installed package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
USE_THE_EXAMPLE = """
import json, sys
from pathlib import Path
from support.templates import attr, hot, resource
from support.world import World
from stoker.cloud.connection import load_settings
from stoker.sandbox.server import Sandbox

with Sandbox() as sandbox:
    settings = lambda: load_settings(**sandbox.cloud_config("sandbox"))
    world = World(Path(sys.argv[1]), settings, sandbox).start()
    parts = {"parts": resource("Example::Subnets", cidr="10.8.0.0/16")}
    cidrs = world.create(hot(parts, {"cidrs": attr("parts", "cidrs")})).output("cidrs")
    print(json.dumps([cidrs, [name for name in world.service.runtime.types if "Example" in name]]))
    world.stop()
"""
A_TYPE = "from stoker.model.types import ResourceType\nclass Thing(ResourceType):\n    "


def python(site, *arguments):
    path = os.pathsep.join([str(site), str(ROOT / "tests")])
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


def test_the_example_installs_and_runs(tmp_path):
    source, site = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    install = python(site, "-m", "pip", "install", *offline, "--target", site, source)
    assert install.returncode == 0, install.stderr

    run = python(site, "-c", USE_THE_EXAMPLE, tmp_path)
    assert run.returncode == 0, run.stderr
    cidrs, names = json.loads(run.stdout)
    assert cidrs == ["10.8.0.0/24", "10.8.1.0/24"]
    assert sorted(names) == ["Example::Neutron::AddressGroup", "Example::Subnets"]


def test_the_guide_quotes_the_example():
    quoted = (ROOT / "docs/extending.md").read_text().split("```python\n")[1].split("```")[0]
    assert quoted in (ROOT / "examples/plugin/stoker_example.py").read_text()


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "No module named 'absent'"),
        ("Thing = 1", "not a subclass of ResourceType"),
        (A_TYPE + "name = 'OS::Nova::Server'", "already defines OS::Nova::Server"),
    ],
)
def test_a_broken_plugin_is_named(tmp_path, source, cause):
    record = tmp_path / "faulty-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: faulty\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[stoker.resource_types]\nthing = faulty:Thing\n")
    (tmp_path / "faulty.py").write_text(source)

    run = python(tmp_path, "-c", "from stoker.cli.main import main; main()", "types")
    said = " ".join(run.stderr.split())
    assert run.returncode == 1
    assert '"thing" (faulty:Thing)' in said and cause in said and "uninstall faulty" in said
    assert "Traceback" not in said
