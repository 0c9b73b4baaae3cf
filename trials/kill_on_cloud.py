"""Kills a real `stoker serve` with SIGKILL at random moments, on a real cloud.

Each stack is created, replaced, scaled by alarm and deleted. After each step, the cloud must hold
exactly the stack's objects. Use a project in which nothing else is happening.
"""

import argparse
import fcntl
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

from stoker.cloud.connection import Connection, load_settings

STOKER = Path(sys.executable).with_name("stoker")
PATIENCE = 300  # seconds for one step
MADE = ("CREATE_COMPLETE", "UPDATE_COMPLETE")  # INIT_COMPLETE is only listed so far
LISTINGS = {
    "servers": ("compute", "/servers/detail"),
    "networks": ("network", "/networks"),
    "subnets": ("network", "/subnets"),
    "ports": ("network", "/ports"),
    "volumes": ("block-storage", "/volumes/detail"),
}
TEMPLATE = """
heat_template_version: 2021-04-16
parameters: {text: {type: string}, image: {type: string}, flavor: {type: string}}
resources:
  net: {type: OS::Neutron::Net}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.77.0.0/24, enable_dhcp: false}
  nic: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  disk: {type: OS::Cinder::Volume, properties: {size: 1}}
  node:
    type: OS::Nova::Server
    properties:
      <<: &server
        image: {get_param: image}
        flavor: {get_param: flavor}
        user_data: {get_param: text}
      networks: [{port: {get_resource: nic}}]
  plug:
    type: OS::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: node}, volume_id: {get_resource: disk}}
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 3
      resource:
        type: OS::Nova::Server
        properties: {<<: *server, networks: [{subnet: {get_resource: subnet}}]}
  grow:
    type: OS::Heat::ScalingPolicy
    properties:
      adjustment_type: change_in_capacity
      auto_scaling_group_id: {get_resource: group}
      scaling_adjustment: 1
"""


class Server:
    def __init__(self, cloud_name: str, state_dir: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.url, self._log = f"http://{address}", state_dir / "serve.log"
        self._command = [STOKER, "serve", "--os-cloud", cloud_name, "--bind", address]
        self._command += ["--state-dir", state_dir / "state", "--public-url", self.url]

    def start(self) -> None:
        with self._log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        until(self._answers, "the server answers")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _answers(self) -> bool:
        assert self._process.poll() is None, self._log.read_text()
        try:
            requests.get(self.url, timeout=30)
        except requests.ConnectionError:
            return False
        return True


class Trial:
    def __init__(self, server: Server, options: argparse.Namespace) -> None:
        self._server, self._options = server, options
        self._cloud = Connection(load_settings(options.os_cloud))
        self._chance = random.Random(options.seed)
        self.kills: Counter[str] = Counter()

    def one_stack(self) -> None:
        self._others = {kind: set(found) for kind, found in self._census().items()}
        body = {"stack_name": "killed", **self._template("one")}
        self._path = f"/stacks/killed/{self._call('POST', '/stacks', body)['stack']['id']}"
        try:
            self._endure("create", lambda: self._has_reached("CREATE_COMPLETE"))
            kept = self._check(members=1)
            self._call("PUT", self._path, self._template("two"))
            self._endure("update", lambda: self._has_reached("UPDATE_COMPLETE"))
            assert self._check(members=1) == kept, "the port or the volume was replaced"
            self._call("POST", f"{self._path}/resources/grow/signal")
            self._endure("scaling", lambda: self._has_members(2))
            self._check(members=2)
            events = self._call("GET", f"{self._path}/events?resource_action=SIGNAL")["events"]
            assert [it["resource_status_reason"] for it in events] == ["Applied (1 to 2)"], events
        finally:
            self._call("DELETE", self._path)
            self._endure("delete", lambda: self._has_reached("DELETE_COMPLETE"))
        assert not any(self._ours().values()), f"left behind: {self._ours()}"

    def _endure(self, step: str, is_done: Callable[[], bool]) -> None:
        """Only a kill that strikes unfinished work counts."""
        for _ in range(min(self._options.per_step, self._options.kills - self.kills.total())):
            time.sleep(delay := self._chance.uniform(0, self._options.within))
            if is_done():
                return
            self._server.kill()
            self.kills[step] += 1
            print(f"kill {self.kills.total()}: {step}, after {delay:.1f} s", flush=True)
            self._server.start()
        until(is_done, f"the {step} ends")

    def _has_reached(self, state: str) -> bool:
        stack = self._call("GET", f"{self._path}?resolve_outputs=false")["stack"]
        assert not stack["stack_status"].endswith("FAILED"), stack["stack_status_reason"]
        return bool(stack["stack_status"] == state)

    def _has_members(self, size: int) -> bool:
        servers = [it for it in self._resources() if it["resource_type"] == "OS::Nova::Server"]
        return sum(it["resource_status"] in MADE for it in servers) == size + 1

    def _check(self, members: int) -> tuple[str, str]:
        """Returns the ids of the port and the volume."""
        ours, count = self._ours(), members + 1
        wanted = {"servers": count, "networks": 1, "subnets": 1, "ports": count, "volumes": 1}
        assert {kind: len(found) for kind, found in ours.items()} == wanted, ours
        ids = {it["resource_name"]: it["physical_resource_id"] for it in self._resources()}
        assert ours["servers"].keys() <= set(ids.values())
        assert {it["status"] for it in ours["servers"].values()} == {"ACTIVE"}
        assert {it["device_id"] for it in ours["ports"].values()} == ours["servers"].keys()
        attachments = ours["volumes"][ids["disk"]]["attachments"]
        assert [it["server_id"] for it in attachments] == [ids["node"]]
        assert ours["ports"][ids["nic"]]["device_id"] == ids["node"]
        return ids["nic"], ids["disk"]

    def _census(self) -> dict[str, dict[str, Any]]:
        return {
            kind: {it["id"]: it for it in self._cloud.api(service).list(path, kind)}
            for kind, (service, path) in LISTINGS.items()
        }

    def _ours(self) -> dict[str, dict[str, Any]]:
        return {
            kind: {key: it for key, it in found.items() if key not in self._others[kind]}
            for kind, found in self._census().items()
        }

    def _resources(self) -> Any:
        return self._call("GET", f"{self._path}/resources?nested_depth=1")["resources"]

    def _template(self, text: str) -> dict[str, Any]:
        parameters = {"text": text, "image": self._options.image, "flavor": self._options.flavor}
        return {"template": TEMPLATE, "parameters": parameters}

    def _call(self, method: str, path: str, body: Any = None) -> Any:
        url = f"{self._server.url}/v1/{self._cloud.project_id}{path}"
        token = {"X-Auth-Token": self._cloud.access.auth_token}
        reply = requests.request(method, url, json=body, headers=token, timeout=120)
        assert reply.ok, f"{method} {path}: {reply.text}"
        return reply.json() if reply.text.startswith("{") else None


def until(probe: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not probe():
        assert time.monotonic() < deadline, f"not within {PATIENCE} s: {what}"
        time.sleep(1)


@contextmanager
def holding(lock: Path | None) -> Iterator[None]:
    if lock is None:
        yield
        return
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
    time.sleep(5)  # flock is not fair: to ask again at once would starve those who wait


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--os-cloud", required=True, help="a cloud from clouds.yaml")
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--per-step", type=int, default=2, help="all but one strike a recovery")
    parser.add_argument("--within", type=float, default=5, help="the most seconds before a kill")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--image", default="cirros")
    parser.add_argument("--flavor", default="m1.nano")
    parser.add_argument("--lock", type=Path, help="a file to lock for each stack's life")
    options, stacks = parser.parse_args(), 0
    state_dir = Path(tempfile.mkdtemp(prefix="stoker-killed-"))
    print(f"If this fails, the state and the log stay in {state_dir}", flush=True)
    server = Server(options.os_cloud, state_dir)
    trial = Trial(server, options)
    try:
        server.start()
        while trial.kills.total() < options.kills:
            with holding(options.lock):
                trial.one_stack()
            stacks += 1
    finally:
        server.kill()
    shutil.rmtree(state_dir)
    print(f"{trial.kills.total()} kills in {stacks} stacks' lives: {dict(trial.kills)}")
    print("No object was leaked or doubled, no stack stuck and no alarm lost.")


if __name__ == "__main__":
    main()
