"""The simulated guest of one server. It runs nothing, and reports success for everything."""

import email
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree

from stoker.sandbox.guest_link import Link, Refusal

NOTICE = "Simulated by the Stoker sandbox: nothing was run."

_TOKEN = re.compile(r"stoker-guest\.[\w-]+\.[0-9a-f]{64}")
_HANDLE = re.compile(
    r"https?://[^\s'\"\\]+?/v1/"
    r"(?:waitcondition/[^\s'\"\\]+&Signature=[\w%]+|[\w-]+/stacks/[^\s'\"\\]+?/signal\b)"
)


class Call(NamedTuple):
    """One use of a wait condition handle in a script."""

    url: str
    token: str | None


class Guest:
    def __init__(self, link: Link, server_id: str, user_data: bytes) -> None:
        self._link, self.server_id = link, server_id
        self._settings: dict[str, Any] = {}
        self._owed: list[tuple[str, Call]] = []
        self._ran: set[str] = set()
        texts = list(_files(user_data))
        for filename, text in texts:
            if filename == "cfn-init-data":
                with suppress(ValueError, TypeError, KeyError):
                    self._settings = dict(json.loads(text)["os-collect-config"])
        self._owe("\n".join(text for _, text in texts), server_id)

    @property
    def finished(self) -> bool:
        return not (self._owed or self._collector)

    def work(self) -> bool:
        """One round. Returns whether it had anything to do. Raises OSError if Stoker is away."""
        worked = False
        try:
            for config in self._poll() if self._collector else ():
                if config["id"] not in self._ran:
                    self._run(config)
                    worked = True
        except Refusal:
            self._settings = {}
        while self._owed:
            with suppress(Refusal):
                self._signal(*self._owed[0])
            worked = bool(self._owed.pop(0))
        return worked

    @property
    def _collector(self) -> str | None:
        """The others, the cloud's metadata service among them, are never called."""
        wanted = self._settings.get("collectors") or ()
        return next((name for name in ("cfn", "heat") if name in wanted), None)

    def _poll(self) -> list[dict[str, Any]]:
        settings = self._settings[self._collector or ""]
        if self._collector == "heat":
            token, url = self._link.log_in(settings)
            path = _resource_path(settings["stack_id"], settings["resource_name"])
            metadata = json.loads(self._link.send("GET", f"{url}{path}/metadata", token))[
                "metadata"
            ]
        else:
            reply = ElementTree.fromstring(self._link.describe_resource(settings))
            metadata = json.loads(reply.findtext(".//Metadata") or "{}")
        self._settings = metadata.get("os-collect-config", self._settings)
        return list(metadata.get("deployments", ()))

    def _run(self, config: dict[str, Any]) -> None:
        inputs = {item["name"]: item.get("value") for item in config["inputs"]}
        given = {key.removeprefix("deploy_"): value for key, value in inputs.items()}
        outputs = (output for output in config["outputs"] if not output.get("error_output"))
        result = {output["name"]: NOTICE for output in outputs}
        answer = {**result, "deploy_stdout": NOTICE, "deploy_stderr": "", "deploy_status_code": 0}
        with suppress(Refusal):
            if "deploy_signal_id" in inputs:
                self._link.send(given.get("signal_verb", "POST"), given["signal_id"], None, answer)
            elif "deploy_auth_url" in inputs:
                token, url = self._link.log_in(given)
                path = _resource_path(given["stack_id"], given["resource_name"])
                self._link.send("POST", f"{url}{path}/signal", token, answer)
        self._ran.add(config["id"])
        texts = (config["config"], *inputs.values())
        self._owe("\n".join(map(str, texts)), f"{self.server_id}-{config['id']}")

    def _owe(self, script: str, sender: str) -> None:
        calls = enumerate(_calls(script))
        self._owed += [(f"{sender}-{number}" if number else sender, call) for number, call in calls]

    def _signal(self, sender: str, call: Call) -> None:
        fields = {"status": "SUCCESS", "reason": NOTICE, "data": NOTICE}
        if call.token:
            self._link.send("POST", call.url, call.token, fields | {"id": sender})
        else:
            capitalized = {key.title(): value for key, value in fields.items()}
            self._link.send("PUT", call.url, None, capitalized | {"UniqueId": sender})


def _files(user_data: bytes) -> Iterator[tuple[str | None, str]]:
    message = email.message_from_bytes(user_data)
    if not message.is_multipart():
        yield None, user_data.decode(errors="replace")
        return
    for part in message.walk():
        if isinstance(content := part.get_payload(decode=True), bytes):
            yield part.get_filename(), content.decode(errors="replace")


def _calls(script: str) -> Iterator[Call]:
    """Each handle that the script names, with the token that was last given before it."""
    tokens = list(_TOKEN.finditer(script))
    for found in _HANDLE.finditer(script):
        if "/waitcondition/" in found[0]:
            yield Call(found[0], None)
        elif tokens:
            before = [token for token in tokens if token.start() < found.start()]
            yield Call(found[0], (before[-1] if before else tokens[0])[0])


def _resource_path(stack: str, resource: str) -> str:
    return f"/stacks/{stack}/resources/{quote(resource, safe='')}"
