"""A throwaway Stoker on the sandbox, the means to drive it, and a direct look at the cloud."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from stoker.app.clouds import sandbox_login
from stoker.app.state import find_holder
from stoker.cli.errors import CommandFailed
from stoker.cli.samples import copy_examples
from stoker.cli.terminal import Terminal

T = TypeVar("T")
Program = Callable[[list[str]], int]  # runs `stoker` in this process, and gives its exit status

PATIENCE = 60  # seconds
GIST = re.compile(r"\d+ to |\w+ed \w+ in |\w+ is \w+_FAILED|Over quota|Data loss|\d+ missing")


def eventually(probe: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise CommandFailed(f"FAILED: gave up waiting until {what}")
        time.sleep(0.02)
    return found


@contextmanager
def open_stage(terminal: Terminal, program: Program) -> Iterator["Stage"]:
    """In a folder of its own, and without the user's clouds and settings."""
    with TemporaryDirectory(prefix="stoker-demo-") as folder, chdir(folder):
        copy_examples(Path("examples"))
        shutil.copytree(Path(__file__).with_name("templates"), "demo")
        state = Path(folder, "state")
        for name in [name for name in os.environ if name.startswith(("OS_", "STOKER_"))]:
            del os.environ[name]
        os.environ.update(STOKER_STATE_DIR=str(state), STOKER_SANDBOX="true")
        flags = ["--bind", "127.0.0.1:0", "--log-level", "error"]
        command = [sys.executable, "-m", "stoker", "serve", *flags]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                url = eventually(lambda: _address_of(server, state), "stoker serve is up")
                yield Stage(terminal, program, state, url)
            finally:
                server.terminate()


def _address_of(server: subprocess.Popen[bytes], state: Path) -> str | None:
    if server.poll() is not None:
        raise CommandFailed("FAILED: stoker serve did not start")
    holder = find_holder(state)
    return holder.url if holder else None


class Stage:
    def __init__(self, terminal: Terminal, program: Program, state: Path, url: str) -> None:
        self.terminal, self._program = terminal, program
        self._cloud = sandbox_login(state)
        self._api = f"{url}/v1/{self._cloud.get_project_id()}"
        keystone = str(self._cloud.get_endpoint(service_type="identity"))
        self._controls = keystone.partition("/identity")[0] + "/sandbox"

    def act(self, title: str, report: str = "") -> None:
        self.terminal.say()
        self.terminal.say((f"== {title}", "bold cyan"))
        self.terminal.paragraph(report, "italic")

    def check(self, claim: str, holds: object) -> None:
        if not holds:
            raise CommandFailed(f"FAILED: {claim}")
        self.terminal.say(("  ok  ", "bold green"), claim, hang=6)

    def stoker(self, arguments: str, *, quiet: bool = False, expect: int = 0) -> str:
        """When `quiet`, only the plan's summary and the outcome are shown."""
        self.terminal.say((f"$ stoker {arguments}", "bold"), hang=4)
        said = io.StringIO()
        with ExitStack() as capture:
            if quiet:
                capture.enter_context(redirect_stdout(said))
                capture.enter_context(redirect_stderr(said))
            status = self._program(shlex.split(arguments))
        if status != expect:
            raise CommandFailed(f"{said.getvalue()}FAILED: it exited with {status}")
        for line in filter(GIST.match, said.getvalue().splitlines()):
            self.terminal.say((line, "dim"), indent=2)
        return said.getvalue()

    def control(self, method: str, path: str, /, **body: Any) -> Any:
        return self._cloud.request(f"{self._controls}/{path}", method, json=body or None)

    def objects(self, kind: str) -> dict[str, Any]:
        return {item["id"]: item for item in self.control("GET", f"objects/{kind}").json()}

    def inventory(self) -> dict[str, set[str]]:
        kinds = ("servers", "ports", "networks", "subnets", "routers", "floatingips")
        return {kind: set(self.objects(kind)) for kind in kinds}

    def wiring(self) -> dict[str, list[str]]:
        """The ports of each server."""
        ports = self.objects("ports").values()
        return {
            server: [port["id"] for port in ports if port["device_id"] == server]
            for server in self.objects("servers")
        }

    def written(self) -> set[str]:
        """The ids of all that was written since this was last asked."""
        writes = self.control("GET", "writes").json()
        self.control("DELETE", "calls")
        return {each for write in writes for each in write["ids"]}

    def delete_by_hand(self, server: str) -> None:
        self._cloud.delete(f"/servers/{server}", endpoint_filter={"service_type": "compute"})

    def alarm(self, url: str) -> None:
        self._cloud.post(url, authenticated=False)

    def stack(self, name: str) -> Any:
        return self._cloud.get(f"{self._api}/stacks/{name}").json()["stack"]

    def output(self, name: str, key: str) -> Any:
        return next(
            it["output_value"] for it in self.stack(name)["outputs"] if it["output_key"] == key
        )

    def events(self, name: str) -> Any:
        url = f"{self._api}/progress/{self.stack(name)['id']}"
        return self._cloud.get(url).json()["events"]
