"""A `stoker serve` of the benchmark's own, and a client that times it."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import requests

from stoker.app.clouds import sandbox_login
from stoker.app.state import find_holder

STOKER = str(Path(sys.executable).with_name("stoker"))
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("OS_", "STOKER_", "PYTHONDONTWRITE"))
}
SECRET = {"type": "OS::Heat::RandomString"}


def hot(resources: dict) -> dict:
    return {"heat_template_version": "2021-04-16", "resources": resources}


def wide(size: int) -> dict:
    return {"template": hot({f"r{number}": SECRET for number in range(size)})}


def nested(size: int) -> dict:
    """A group whose members are stacks of three resources, and a policy that grows it."""
    value = {"type": "OS::Heat::Value", "properties": {"value": {"get_attr": ["secret", "value"]}}}
    member = hot({"secret": SECRET, "value": value, "marker": {"type": "OS::Heat::None"}})
    sizes = {"min_size": 0, "max_size": size + 10_000, "desired_capacity": size}
    group = {"resource": {"type": "member.yaml"}, **sizes}
    policy = {"auto_scaling_group_id": {"get_resource": "group"}, "scaling_adjustment": 1}
    policy["adjustment_type"] = "change_in_capacity"
    resources = {
        "group": {"type": "OS::Heat::AutoScalingGroup", "properties": group},
        "grow": {"type": "OS::Heat::ScalingPolicy", "properties": policy},
    }
    return {"template": hot(resources), "files": {"member.yaml": json.dumps(member)}}


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def until(probe: Callable[[], object]) -> None:
    """It polls at 2% of the time waited so far, so that polling costs the service little."""
    start = time.perf_counter()
    while not probe():
        if (waited := time.perf_counter() - start) > 900:
            raise SystemExit("Gave up waiting")
        time.sleep(max(0.002, waited / 50))


class Client:
    def __init__(self, url: str, sandbox_dir: Path) -> None:
        login, self._http = sandbox_login(sandbox_dir), requests.Session()
        self._http.trust_env, self._http.headers["X-Auth-Token"] = False, login.get_token()
        self._api = f"{url}/v1/{login.get_project_id()}"

    def call(self, method: str, path: str, body: dict | None = None) -> dict:
        reply = self._http.request(method, self._api + path, json=body, timeout=900)
        if not reply.ok:
            raise SystemExit(f"{method} {path}: {reply.text}")
        return reply.json() if reply.content else {}

    def begin(self, name: str, request: dict) -> str:
        """The path of a stack that is being made."""
        made = self.call("POST", "/stacks", request | {"stack_name": name})
        return f"/stacks/{name}/{made['stack']['id']}"

    def status(self, path: str) -> str:
        return self.call("GET", f"{path}?resolve_outputs=false")["stack"]["stack_status"]

    def finish(self, path: str) -> str:
        until(lambda: "IN_PROGRESS" not in self.status(path))
        if "COMPLETE" not in (status := self.status(path)):
            raise SystemExit(f"{path} is {status}")
        return path

    def child(self, path: str, name: str) -> str:
        links = self.call("GET", f"{path}/resources/{name}")["resource"]["links"]
        return next(it["href"] for it in links if it["rel"] == "nested").removeprefix(self._api)

    def lifecycle(self, name: str, request: dict) -> dict[str, float]:
        start = time.perf_counter()
        path = self.finish(self.begin(name, request))
        return {
            "create": time.perf_counter() - start,
            "plan": timed(lambda: self.call("POST", "/plans", request | {"stack_name": name})),
            "update": timed(lambda: (self.call("PUT", path, request), self.finish(path))),
            "delete": timed(lambda: (self.call("DELETE", path), self.finish(path))),
        }


class Server:
    def __init__(self, state: Path, process: subprocess.Popen[bytes]) -> None:
        self.state, self._proc = state, Path(f"/proc/{process.pid}")
        self.seconds_to_start = timed(lambda: until(lambda: find_holder(state) or process.poll()))
        self.client = self.another_client()

    def another_client(self) -> Client:
        return Client(find_holder(self.state).url, self.state)

    def peak_mebibytes(self) -> float:
        return int(re.search(r"VmHWM:\s+(\d+)", (self._proc / "status").read_text())[1]) / 1024

    def cpu_seconds(self) -> float:
        threads = self._proc.glob("task/*/schedstat")
        return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


@contextmanager
def serving(*flags: str, state: Path | None = None) -> Iterator[Server]:
    with TemporaryDirectory(prefix="stoker-bench-") as folder:
        state = state or Path(folder)
        command = [STOKER, "serve", "--sandbox", "--sandbox-guests", "off", "--bind", "0"]
        command += ["--state-dir", str(state), *flags]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=CLEAN, **quiet) as process:
            try:
                yield Server(state, process)
            finally:
                process.terminate()
