"""Types the commands of the README and the tutorial into a shell, and compares what they print.

In a `console` block, "..." stands for any lines, and a command that shows none is not compared.
A `yaml` block that begins with a file's name in a comment is saved under that name.
"""

import os
import pty
import re
import shutil
import subprocess
from contextlib import ExitStack

import pytest
from support.commands import ROOT, STOKER, read_until, started

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
CHANGEABLE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|[\d.]+ s\b|\d+(?:\.\d+){3}(?::\d+)?")


def comparable(text):
    return "".join(f"{CHANGEABLE.sub('#', line).rstrip()}\n" for line in text.splitlines())


def assert_shown(command, shown, said):
    parts = comparable(shown).split("...\n")
    pattern = "(?:.*\n)*?".join(map(re.escape, parts))
    assert not shown or re.fullmatch(pattern, comparable(said)), f"$ {command}\n{said}"


def type_in(command):
    """Any question is answered with y, on a terminal."""
    keyboard, terminal = pty.openpty()
    try:
        os.write(keyboard, b"y\n")
        pipes = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-c", command], text=True, check=False, **pipes)
    finally:
        os.close(keyboard)
        os.close(terminal)
    stated = re.search(r"# exits (\d)", command)
    assert done.returncode == (int(stated[1]) if stated else 0), f"$ {command}\n{done.stdout}"
    return done.stdout


def follow(page, folder):
    """Gives the number of commands that it ran."""
    count = 0
    with ExitStack() as running:
        for language, block in BLOCK.findall((ROOT / page).read_text()):
            if language == "yaml":
                (folder / block.splitlines()[0].removeprefix("# ")).write_text(block)
            for entry in re.split(r"(?m)^\$ ", block)[1:] if language == "console" else ():
                command, _, shown = entry.partition("\n")
                if command == "stoker serve":
                    said = read_until(running.enter_context(started("serve")), "Console:")
                elif command.startswith("make "):  # .ci/run runs these, and they run this test
                    said = type_in(f"cd '{ROOT}' && make --dry-run {command.removeprefix('make')}")
                else:
                    said = type_in(command)
                assert_shown(command, shown, said)
                count += 1
    return count


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OS_", "STOKER_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STOKER_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("STOKER_LOG_LEVEL", "error")  # nobody reads the server's pipe
    monkeypatch.setenv("PATH", str(STOKER.parent), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    return folder


def test_the_readme(folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / ".venv").symlink_to(STOKER.parent.parent)
    assert follow("README.md", folder) >= 6


def test_the_tutorial(folder, monkeypatch):
    monkeypatch.setenv("STOKER_BIND", "127.0.0.1:0")
    assert follow("docs/first-stack.md", folder) >= 20
