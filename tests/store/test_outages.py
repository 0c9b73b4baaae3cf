"""A database that cannot be written, or reached."""

import re
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from support.commands import outputs, read_until, started, stoker, stoker_json, write
from support.templates import attr, autoscaling, dummy, hot
from support.world import World, eventually

from stoker.app.clouds import sandbox_login
from stoker.cloud.connection import load_settings
from stoker.store.cipher import Cipher, WrongKey
from stoker.store.database import Store


def test_a_node_that_cannot_write_acknowledges_nothing_and_recovers(state_dir, monkeypatch):
    monkeypatch.chdir(state_dir.parent)
    template = hot(autoscaling(dummy(wait_secs=0.5), 0), {"grow": attr("grow", "alarm_url")})
    write({"t.json": repr(template)})
    with started("serve --bind 127.0.0.1:0") as server:
        url = re.search(r"http://\S+", read_until(server, "Ready"))[0]
        grow = outputs(stoker_json("up one -t t.json --yes")["stack"])["grow"]
        login = sandbox_login(state_dir)
        api = f"{url}/v1/{login.get_project_id()}"

        def members():
            found = login.get(f"{api}/stacks/one/resources?nested_depth=1").json()["resources"]
            return [each["resource_status"] for each in found if "parent_resource" in each]

        assert requests.post(grow).ok  # its member is still being made when writing ends
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        assert requests.post(grow).status_code == 503
        second = {"stack_name": "two", "template": hot({})}
        assert login.post(f"{api}/stacks", json=second, raise_exc=False).status_code == 503
        read_until(server, "waits")
        assert "CREATE_COMPLETE" not in members()

        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        eventually(lambda: members() == ["CREATE_COMPLETE"])
        assert requests.post(grow).ok
        eventually(lambda: members() == ["CREATE_COMPLETE"] * 2)
        assert "two" not in stoker("list").stdout


def test_an_unreachable_database_stops_the_start_and_its_password_is_not_shown(state_dir):
    Cipher.from_file(key := state_dir.with_name("key"))
    for url in ("postgresql://me:telltale@127.0.0.1:1/none", "postgresql://me:telltale@[/"):
        said = stoker(f"serve --bind 0 --database {url} --key-file {key}", expect=1).stderr
        assert "Cannot open the database" in said
        assert "telltale" not in said


@pytest.mark.slow
def test_nodes_that_start_together_share_one_schema_and_one_key(postgres, tmp_path):
    url, cipher = postgres.new_database(), Cipher.from_file(tmp_path / "key")
    with ThreadPoolExecutor(4) as pool:
        for store in pool.map(lambda _: Store(url, cipher), range(4)):
            store.close()
    with pytest.raises(WrongKey):
        Store(url, Cipher.from_file(tmp_path / "other"))


@pytest.mark.slow
def test_a_stopping_node_hands_its_stacks_over(postgres, simulated, tmp_path):
    def node():
        return World(
            tmp_path, lambda: load_settings(**simulated.cloud_config()), simulated, database=url
        ).start()

    url = postgres.new_database()
    first = node()
    stack = first.create(hot({"a": dummy(wait_secs=2)}), wait=False)
    eventually(lambda: stack.resource("a").state == "CREATE_IN_PROGRESS")
    stack.world = second = node()
    first.stop()
    try:
        stack.wait("CREATE_COMPLETE")
    finally:
        second.stop()
