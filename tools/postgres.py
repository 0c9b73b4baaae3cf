"""A private PostgreSQL on loopback, from Debian's or conda-forge's programs."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def program(name: str, package: str, *folders: Path) -> str:
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
    if found := shutil.which(name, path=path):
        return found
    raise SystemExit(f"{name} is not installed. Debian and conda-forge have it, as {package}.")


class Postgres:
    def __init__(self, *settings: str, durable: bool = True) -> None:
        newest_first = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._pg_ctl = program("pg_ctl", "postgresql", *newest_first)
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.port = free_port()
        self._options = (
            f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
            f" -c fsync={'on' if durable else 'off'}"
        ) + "".join(f" -c {setting}" for setting in settings)

    def __enter__(self) -> "Postgres":
        self._folder = Path(tempfile.mkdtemp(prefix="stoker-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "-U stoker -A trust -E UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self) -> None:
        self._control("start", "-l", str(self._folder / "log"), "-o", self._options)

    def stop(self, mode: str = "fast") -> None:
        self._control("stop", "-m", mode)

    def new_database(self) -> str:
        """Its URL."""
        server, name = f"postgresql://stoker@127.0.0.1:{self.port}", f"s{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _control(self, *arguments: str) -> None:
        command = [self._pg_ctl, "-s", "-D", str(self._folder / "data"), *arguments]
        subprocess.run(command, check=True, user=self._user, cwd="/", start_new_session=True)
