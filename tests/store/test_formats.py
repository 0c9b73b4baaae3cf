"""State that earlier versions wrote opens whole. `tools/state_fixture.py` makes the samples."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import requests
from support.commands import outputs, stoker, stoker_json
from support.world import eventually

from stoker.app.clouds import sandbox_login
from stoker.app.server import running_server
from stoker.app.settings import Settings

FORMATS = Path(__file__).with_name("formats")
PUBLIC_URL = "http://127.0.0.1:8004"
SAME = "kept -t stack.yaml -P password=open-sesame -P label=second"


@pytest.mark.parametrize("number", ["1", "2"])
def test_a_stack_from_an_earlier_format_is_whole_and_lives_on(number, state_dir, monkeypatch):
    state_dir.mkdir()
    shutil.copy(FORMATS / number / "key", state_dir)
    for name in ("stoker", "sandbox"):
        with closing(sqlite3.connect(state_dir / f"{name}.db")) as connection:
            connection.executescript((FORMATS / number / f"{name}.sql").read_text())
    known = json.loads((FORMATS / number / "outputs.json").read_text())
    monkeypatch.chdir(FORMATS)

    settings = Settings(sandbox=True, bind=["127.0.0.1:0"], public_url=PUBLIC_URL)
    with running_server(settings, lasting=True) as server:
        login = sandbox_login(state_dir)
        api = f"{server.holder.url}/v1/{login.get_project_id()}"

        def servers():
            listed = login.get("/servers/detail", endpoint_filter={"service_type": "compute"})
            return {each["id"] for each in listed.json()["servers"]}

        listed = login.get(f"{api}/stacks?show_deleted=true").json()["stacks"]
        states = {each["stack_name"]: each["stack_status"] for each in listed}
        assert states == {"kept": "SNAPSHOT_COMPLETE", "gone": "DELETE_COMPLETE"}
        url = listed[0]["links"][0]["href"]
        assert outputs(login.get(url).json()["stack"]) == known
        assert len(login.get(f"{url}/snapshots").json()["snapshots"]) == 1
        assert "Applied (1 to 2)" in stoker("events kept").stdout
        assert len(stoker_json("history kept")["revisions"]) == 2
        assert stoker_json(f"plan {SAME}")["plan"]["counts"] == {}

        old = servers()
        requests.post(known["grow"].replace(PUBLIC_URL, server.holder.url)).raise_for_status()
        eventually(lambda: len(servers()) == 3)
        assert old < servers()
        stoker("down kept --yes")
        assert servers() == set()
