"""Calls the API: at --url, else the server on the state directory, else one in this process."""

import re
import time
from contextlib import ExitStack
from typing import Any, Self
from urllib.parse import quote, urlsplit

import requests
from keystoneauth1.exceptions import ClientException
from keystoneauth1.session import Session

from stoker.app.clouds import SANDBOX, describe, real_cloud, sandbox_login
from stoker.app.errors import StateInUse
from stoker.app.settings import Settings, is_loopback
from stoker.app.state import Holder, find_holder
from stoker.cli.errors import CommandFailed, Conflict, NotFound, WrongUsage
from stoker.cli.terminal import Terminal
from stoker.hot.problems import did_you_mean

Json = dict[str, Any]

SECONDS_FOR_HOLDER = 30  # for another process to finish starting or stopping
TIMEOUTS = (10, 600)  # to connect, and for an answer: a plan looks at every object
_PROJECT_ENDING = re.compile(r"/v1(/[^/]+)?$")


class Client:
    def __init__(self, settings: Settings, terminal: Terminal | None) -> None:
        """The terminal is told which cloud is in use."""
        self._settings, self._terminal = settings, terminal
        self._embedded = ExitStack()
        self._http = requests.Session()

    def __enter__(self) -> Self:
        try:
            self._connect()
        except BaseException:
            self._embedded.close()
            raise
        if self._terminal:
            self._terminal.say(("Cloud: ", "dim"), (self.cloud, "bold"), hang=7)
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()
        self._embedded.close()

    def get(self, *path: str, **query: Any) -> Json:
        try:
            return self.send("GET", *path, query=query)
        except CommandFailed as error:
            if self._settings.url or not isinstance(error.__cause__, requests.ConnectionError):
                raise
        self._connect()  # the process that served it has ended, so this one may take over
        return self.send("GET", *path, query=query)

    def send(
        self, method: str, *path: str, body: Json | None = None, query: Json | None = None
    ) -> Json:
        try:
            reply = self._request(method, path, body, query)
            if reply.status_code == 401 and self._login.invalidate():
                reply = self._request(method, path, body, query)
        except ClientException as error:
            raise CommandFailed(f"Could not log in to {self.cloud}: {error}") from error
        except requests.RequestException as error:
            message = f"No answer from Stoker at {self._url} ({type(error).__name__})."
            raise CommandFailed(message) from error
        if not reply.ok:
            raise self._refusal(reply)
        return _document(reply)

    def stacks(self, **query: Any) -> list[Json]:
        found: list[Json] = self.get("stacks", **query)["stacks"]
        return found

    def stack(self, name: str, *, outputs: bool = False) -> Json:
        try:
            stack: Json = self.get("stacks", name, resolve_outputs=outputs)["stack"]
        except NotFound:
            hint = did_you_mean(name, (each["stack_name"] for each in self.stacks()))
            raise NotFound(f'There is no stack named "{name}".{hint}') from None
        return stack

    def route(self, name: str) -> tuple[str, str, str]:
        return route_of(self.stack(name))

    def _connect(self) -> None:
        settings = self._settings
        holder = None if settings.url else self._find_or_start()
        on_sandbox = settings.uses_sandbox and (holder is None or holder.sandbox)
        if holder and settings.sandbox and not holder.sandbox:
            raise WrongUsage(_held_by(holder, settings))
        if on_sandbox:
            self._login, self.cloud = sandbox_login(settings.state_dir), SANDBOX
        else:
            cloud = real_cloud(settings.os_cloud or _cloud_of(holder, settings))
            self._login, self.cloud = cloud.get_session(), describe(cloud)
        self._holder = holder
        self._url = holder.url if holder else _PROJECT_ENDING.sub("", settings.url or "")
        self._http.trust_env = not is_loopback(urlsplit(self._url).hostname)
        if holder is None:
            self.cloud += f", through {self._url}"

    @property
    def outlasts_command(self) -> bool:
        return self._holder is None or self._holder.lasting

    def _find_or_start(self) -> Holder:
        deadline = time.monotonic() + SECONDS_FOR_HOLDER
        while (holder := find_holder(self._settings.state_dir)) is None:
            from stoker.app.server import running_server  # slow, and a client does without it

            try:
                running = running_server(self._settings, lasting=False)
                return self._embedded.enter_context(running).holder
            except StateInUse:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        return holder

    def _request(
        self, method: str, path: tuple[str, ...], body: Json | None, query: Json | None
    ) -> requests.Response:
        login: Session = self._login
        if (project := login.get_project_id()) is None:
            raise WrongUsage("The cloud's credentials must name a project.")
        # A dot is escaped too, or a stack named ".." would climb the path.
        parts = (quote(part, safe="").replace(".", "%2E") for part in (project, *path))
        return self._http.request(
            method,
            "/".join((self._url, "v1", *parts)),
            params=query,
            json=body,
            headers={"X-Auth-Token": login.get_token() or ""},
            verify=login.verify if login.verify is not None else True,
            timeout=TIMEOUTS,
        )

    def _refusal(self, reply: requests.Response) -> CommandFailed:
        error = _document(reply).get("error")
        error = error if isinstance(error, dict) else {}
        message = error.get("message") or f"{self._url} answered {reply.status_code}."
        if reply.status_code in (401, 403) and self._holder and self._holder.cloud != self.cloud:
            message = _held_by(self._holder, self._settings)
        kind = {404: NotFound, 409: Conflict}.get(reply.status_code, CommandFailed)
        return kind(message, error.get("problems") or ())


def route_of(stack: Json) -> tuple[str, str, str]:
    return "stacks", stack["stack_name"], stack["id"]


def _cloud_of(holder: Holder | None, settings: Settings) -> str | None:
    """With no cloud of its own, a command uses that of the server on its state directory."""
    if holder is None or not settings.uses_sandbox:
        return None
    if holder.os_cloud is None:
        raise WrongUsage(_held_by(holder, settings))
    return holder.os_cloud


def _held_by(holder: Holder, settings: Settings) -> str:
    return (
        f"The Stoker that runs on {settings.state_dir} (process {holder.pid}) uses {holder.cloud}. "
        "Give credentials for that cloud, or another --state-dir."
    )


def _document(reply: requests.Response) -> Json:
    try:
        document = reply.json()
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
