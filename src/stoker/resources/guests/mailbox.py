"""Swift objects that a guest reads or writes through a temporary URL. Each method calls Swift."""

import hmac
import json
import secrets
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent, Conflict
from stoker.model.context import Api, Cloud
from stoker.model.steps import Failure

SWIFT = "object-store"
LOOK_EVERY = 2  # seconds between looks for a signal, of which Swift tells nobody
FAR_FUTURE = 2**31 - 1
KEY_HEADER = "X-Account-Meta-Temp-Url-Key"

_choosing_a_key = threading.Lock()  # a second key would void the URLs that the first one signed


@dataclass(frozen=True)
class Mailbox:
    cloud: Cloud
    container: str
    name: str

    @classmethod
    def at(cls, cloud: Cloud, url: str) -> "Mailbox":
        """The object of this project that the end of a temporary URL's path names."""
        container, _, name = "/".join(urlsplit(url).path.split("/")[-2:]).partition("/")
        return cls(cloud, unquote(container), unquote(name))

    def url(self, method: str) -> str:
        url = f"{self._swift.endpoint}/{quote(self.container, safe='')}/{quote(self.name)}"
        path = unquote(urlsplit(url).path)
        text = f"{method}\n{FAR_FUTURE}\n{path[max(path.find('/v1/'), 0) :]}"
        signature = hmac.digest(self._key().encode(), text.encode(), "sha256").hex()
        return f"{url}?temp_url_sig={signature}&temp_url_expires={FAR_FUTURE}"

    def open(self, *, keep_all: bool = False) -> str:
        """Make the container, and give the URL to write to. `keep_all` keeps what is replaced."""
        headers = {"X-Versions-Location": segment(self.container)} if keep_all else {}
        self._swift.send("PUT", self._container, headers=headers)
        return self.url("PUT")

    def write(self, document: Any) -> None:
        self._swift.put(self._path(self.name), document)

    def read(self) -> list[Any]:
        """The JSON of each write that was kept, oldest first. An empty one is an empty map."""
        bodies = []
        for name in [*self._older(), self.name]:
            with suppress(Absent):
                bodies.append(self._swift.send("GET", self._path(name)).content)
        try:
            return [json.loads(body or "{}") for body in bodies]
        except ValueError as error:
            raise Failure(f"A signal in Swift is not valid JSON: {error}") from error

    def remove(self) -> None:
        """The container goes too, unless something else is in it."""
        for name in [*self._older(), self.name]:
            self._swift.delete(self._path(name))
        with suppress(Conflict):
            self._swift.delete(self._container)

    @property
    def _swift(self) -> Api:
        return self.cloud.api(SWIFT)

    @property
    def _container(self) -> str:
        return f"/{segment(self.container)}"

    def _path(self, name: str) -> str:
        return "/".join((self._container, *map(segment, name.split("/"))))

    def _older(self) -> list[str]:
        """Swift keeps an older version as LENGTH + NAME / TIME."""
        query = {"format": "json", "prefix": f"{len(self.name):03x}{self.name}/"}
        return [item["name"] for item in self._swift.read(self._container, params=query) or ()]

    def _key(self) -> str:
        with _choosing_a_key:
            if not (key := self._swift.send("HEAD", "").headers.get(KEY_HEADER)):
                key = secrets.token_hex(32)
                self._swift.send("POST", "", headers={KEY_HEADER: key})
            return str(key)
