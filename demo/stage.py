"""A throwaway Stoker on the sandbox, the means to drive it, and a direct look at the cloud."""

import io
import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stoker.app.clouds import sandbox_login
from stoker.app.state import find_holder
from stoker.cli.main import app
from stoker.cli.terminal import Terminal

ROOT = Path(__file__).resolve().parent.parent
STOKER = Path(sys.executable).with_name("stoker")
PATIENCE = 60  # seconds
GIST = re.compile(r"\d+ to |\w+ed \w+ in |\w+ is \w+_FAILED")


def eventually(probe: Callable[[], Any], what: str) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        if time.monotonic() > deadline:
            sys.exit(f"FAILED: gave up waiting until {what}")
        time.sleep(0.02)
    return found


@contextmanager
def open_stage() -> Iterator["Stage"]:
    """It ignores the user's own clouds and settings."""
    with TemporaryDirectory(prefix="stoker-demo-") as state:
        for name in [name for name in os.environ if name.startswith(("OS_", "STOKER_"))]:
            del os.environ[name]
        os.environ.update(STOKER_STATE_DIR=state, STOKER_SANDBOX="true")
        os.chdir(ROOT)
        command = [STOKER, "serve", "--bind", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
            try:
                holder = eventually(lambda: find_holder(Path(state)), "stoker serve is up")
                yield Stage(Path(state), holder.url)
            finally:
                server.terminate()


class Stage:
    def __init__(self, state: Path, url: str) -> None:
        self.terminal = Terminal()
        self._cloud = sandbox_login(state)
        self._api = f"{url}/v1/{self._cloud.get_project_id()}"
        self._controls = self._cloud.auth.auth_url.replace("/identity/v3", "/sandbox")

    def act(self, title: str, report: str = "") -> None:
        self.terminal.say()
        self.terminal.say((f"== {title}", "bold cyan"))
        self.terminal.paragraph(report, "italic")

    def check(self, claim: str, holds: object) -> None:
        if not holds:
            sys.exit(f"FAILED: {claim}")
        self.terminal.say(("  ok  ", "bold green"), claim, hang=6)

    def stoker(self, arguments: str, *, quiet: bool = False, expect: int = 0) -> str:
        """When `quiet`, only the plan's summary and the outcome are shown."""
        self.terminal.say((f"$ stoker {arguments}", "bold"), hang=4)
        said = io.StringIO()
        with ExitStack() as capture:
            if quiet:
                capture.enter_context(redirect_stdout(said))
                capture.enter_context(redirect_stderr(said))
            status = app(shlex.split(arguments), standalone_mode=False) or 0
        if status != expect:
            sys.exit(f"{said.getvalue()}FAILED: it exited with {status}")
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
