"""Writes a state directory for tests/store/formats/: `state_fixture.py NUMBER`.

Run it once for each stored format, with the version of Stoker that has that format.
"""

import json
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from typer.testing import CliRunner

from stoker.app.clouds import sandbox_login
from stoker.app.server import running_server
from stoker.app.settings import Settings
from stoker.cli.main import app

FORMATS = Path(__file__).resolve().parent.parent / "tests/store/formats"
PUBLIC_URL = "http://127.0.0.1:8004"


def stoker(arguments: str) -> dict:
    result = CliRunner().invoke(app, [*arguments.split(), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def fill(state: Path, url: str) -> dict[str, str]:
    """A stack that was updated, grown by an alarm and snapshotted, and one that was deleted."""
    stoker("up gone -t member.yaml -P password=bygone --yes")
    stoker("down gone --yes")
    stoker("up kept -t stack.yaml -P password=open-sesame --yes")
    stack = stoker("up kept -t stack.yaml -P password=open-sesame -P label=second --yes")["stack"]
    outputs = {each["output_key"]: each["output_value"] for each in stack["outputs"]}
    requests.post(outputs["grow"].replace(PUBLIC_URL, url), timeout=10).raise_for_status()
    time.sleep(20)
    login = sandbox_login(state)
    login.post(f"{url}/v1/{login.get_project_id()}/stacks/kept/{stack['id']}/snapshots", json={})
    time.sleep(20)
    return outputs


def main(number: str) -> None:
    os.chdir(FORMATS)
    (folder := Path(number)).mkdir(exist_ok=True)
    with TemporaryDirectory() as name:
        state, os.environ["STOKER_STATE_DIR"] = Path(name), name
        settings = Settings(sandbox=True, bind=["127.0.0.1:0"], public_url=PUBLIC_URL)
        with running_server(settings, lasting=True) as server:
            outputs = fill(state, server.holder.url)
        for database in ("stoker", "sandbox"):
            with closing(sqlite3.connect(state / f"{database}.db")) as connection:
                (folder / f"{database}.sql").write_text("\n".join(connection.iterdump()) + "\n")
        (folder / "key").write_bytes((state / "key").read_bytes())
        (folder / "outputs.json").write_text(json.dumps(outputs, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
