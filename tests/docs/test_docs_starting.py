"""What a new user or operator meets first: the examples, completion and the packaged settings."""

import shutil
import subprocess
from pathlib import Path

from support.commands import ROOT, STOKER, stoker

from stoker.app.settings import read_settings


def test_examples_are_copied_and_never_over_the_users_files(tmp_path):
    folder = tmp_path / "new" / "samples"
    assert f"-t {folder}/web/stack.yaml" in stoker(f"examples {folder}").stdout
    template = folder / "web/stack.yaml"
    assert template.read_text() == (ROOT / "examples/web/stack.yaml").read_text()

    template.write_text("mine")
    assert "is not empty" in stoker(f"examples {folder}", expect=1).stderr
    assert "Not a directory" in stoker(f"examples {template}", expect=1).stderr
    assert template.read_text() == "mine"


def test_a_shell_can_complete_a_command():
    asked = {"_STOKER_COMPLETE": "complete_bash", "COMP_WORDS": "stoker ro", "COMP_CWORD": "1"}
    assert subprocess.check_output([STOKER], env=asked, text=True).split() == ["rollback"]


def test_the_units_settings_are_valid(tmp_path):
    config = shutil.copy(ROOT / "packaging/stoker.toml", tmp_path)
    for name in ("chain.pem", "key.pem"):
        (tmp_path / name).touch()
    settings = read_settings({"config": config})
    assert settings.multi_tenant and settings.state_dir == Path("/var/lib/stoker")
    assert "StateDirectory=stoker\n" in (ROOT / "packaging/stoker.service").read_text()
