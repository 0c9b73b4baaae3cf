"""Runs `stoker` as its users do."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from typer.testing import CliRunner

from stoker.cli.main import app

ROOT = Path(__file__).parent.parent.parent
STOKER = Path(sys.executable).with_name("stoker")
HEADER = "heat_template_version: 2021-04-16\n"
ECHO = f"""{HEADER}
parameters:
  text: {{type: string, default: one}}
  secret: {{type: string, default: swordfish, hidden: true}}
resources:
  echo:
    type: OS::Heat::Value
    properties: {{value: [{{get_param: text}}, {{get_param: secret}}]}}
outputs:
  text: {{value: {{get_param: text}}}}
"""


def stoker(arguments: str, expect: int = 0):
    result = CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result


def stoker_json(arguments: str, expect: int = 0):
    return json.loads(stoker(f"{arguments} --json", expect).stdout)


def write(files: dict[str, str | bytes]) -> None:
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def outputs(stack) -> dict:
    return {output["output_key"]: output["output_value"] for output in stack["outputs"]}


@contextmanager
def started(arguments: str):
    """In a process of its own."""
    command = [STOKER, *shlex.split(arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, wanted: str) -> str:
    said = ""
    while wanted not in said:
        line = process.stdout.readline()
        assert line, f"it ended without saying {wanted!r}: {said}"
        said += line
    return said
