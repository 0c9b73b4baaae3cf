"""A cluster on loopback: PostgreSQL, the sandbox as a cloud, and nodes behind HAProxy.

Alone it runs until Ctrl-C. Given a command, it runs that against the cluster, and exits as it does.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from postgres import Postgres, free_port, program

STOKER = str(Path(sys.executable).with_name("stoker"))
PROXY = """
defaults
    mode http
    timeout connect 2s
    timeout client 10m
    timeout server 10m
    retries 3
    option redispatch 1
    option forwardfor

listen stoker
    bind 127.0.0.1:{port}
    option httpchk GET /readyz
    default-server check inter 1s fall 2 rise 1 on-marked-down shutdown-sessions
"""


def wait_until(probe: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not probe():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what}")
        time.sleep(0.1)


def is_ready(url: str) -> bool:
    with suppress(requests.RequestException), requests.Session() as http:
        http.trust_env = False
        return http.get(f"{url}/readyz", timeout=5).ok
    return False


class Cluster(ExitStack):
    def __init__(self, port: int, size: int = 3, *, guests: bool = True) -> None:
        super().__init__()
        self._port, self._guests, self.url = port, guests, f"http://127.0.0.1:{port}"
        self.node_urls = [f"http://127.0.0.1:{free_port()}" for _ in range(size)]
        self.nodes: dict[int, subprocess.Popen[bytes]] = {}

    def start(self) -> "Cluster":
        self.folder = Path(self.enter_context(TemporaryDirectory(prefix="stoker-cluster-")))
        self.postgres = self.enter_context(Postgres())
        self.database = self.postgres.new_database()
        clouds = self.folder / "sandbox/clouds.yaml"
        inherited = os.environ.items()
        self.variables = {
            "OS_CLIENT_CONFIG_FILE": str(clouds),
            "OS_CLOUD": "sandbox",
            "ADMIN_CLOUD": "sandbox-admin",
            "STOKER_URL": self.url,
            "no_proxy": "127.0.0.1",
        }
        self.environment = {k: v for k, v in inherited if not k.startswith(("OS_", "STOKER_"))}
        guests = "on" if self._guests else "off"
        self._spawn(
            "sandbox",
            *(STOKER, "sandbox", "--state-dir", str(clouds.parent)),
            *("--orchestration-url", self.url, "--sandbox-guests", guests),
        )
        self._spawn("key", STOKER, "admin", "new-key", str(self.folder / "key")).wait()
        wait_until(clouds.exists, "the sandbox")
        self.environment |= self.variables
        for number in range(len(self.node_urls)):
            self.start_node(number)
        for url in self.node_urls:
            wait_until(lambda url=url: is_ready(url), f"the node at {url}")
        self._start_proxy()
        return self

    def start_node(self, number: int) -> None:
        self.nodes[number] = self._spawn(
            f"node{number}",
            *(STOKER, "serve", "--os-cloud", "sandbox", "--public-url", self.url),
            *("--database", self.database, "--key-file", str(self.folder / "key")),
            *("--state-dir", str(self.folder / f"node{number}"), "--trusted-proxies", "127.0.0.1"),
            *("--bind", self.node_urls[number].removeprefix("http://")),
        )

    def _start_proxy(self) -> None:
        servers = (
            f"    server node{number} {url.removeprefix('http://')}\n"
            for number, url in enumerate(self.node_urls)
        )
        settings = self.folder / "haproxy.cfg"
        settings.write_text(PROXY.format(port=self._port) + "".join(servers))
        proxy = self._spawn("proxy", program("haproxy", "haproxy"), "-db", "-f", str(settings))
        wait_until(lambda: is_ready(self.url) or proxy.poll() is not None, "the proxy")
        if proxy.poll() is not None:
            raise SystemExit((self.folder / "proxy.log").read_text())

    def _spawn(self, name: str, *command: str) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )
        self.callback(_end, process)
        return process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.send_signal(signal.SIGCONT)
    process.terminate()
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8004)
    parser.add_argument("--nodes", type=int, default=3)
    parser.add_argument("--no-guests", action="store_true", help="simulate no guests")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        Cluster(given.port, given.nodes, guests=not given.no_guests) as cluster,
    ):
        cluster.start()
        if given.command:
            return subprocess.run(given.command, env=cluster.environment).returncode
        print(f"{given.nodes} nodes answer at {cluster.url}. Their logs are in {cluster.folder}.")
        print("  export", *(f"{name}={value}" for name, value in cluster.variables.items()))
        print("Ctrl-C stops it all, and deletes its data.", flush=True)
        signal.pause()
    return int(bool(given.command))


if __name__ == "__main__":
    sys.exit(main())
