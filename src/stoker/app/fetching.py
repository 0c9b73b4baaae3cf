"""Reads files that came with no request, from the places that the operator lists and no others."""

import logging
import posixpath
import time
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import requests
import urllib3

from stoker.hot import limits

SECONDS_TO_FETCH = 10
SECONDS_CACHED = 60
CACHED_FILES = 128
REDIRECTS = 5
_DEFAULT_PORTS = {"http": 80, "https": 443}

log = logging.getLogger(__name__)


class Fetcher:
    def __init__(self, sources: Sequence[str], held: Mapping[str, str] | None = None) -> None:
        """`sources` are folders and URL prefixes. `held` are files that were read in advance."""
        self._held = held or {}
        self._prefixes = [_located(source) for source in sources if "://" in source]
        self._folders = [Path(source).resolve() for source in sources if "://" not in source]
        self._cached = lru_cache(CACHED_FILES)(lambda name, period: self._fetch(name))

    def __call__(self, name: str) -> str | None:
        if name in self._held:
            return self._held[name]
        if not (self._prefixes or self._folders):
            return None
        return self._cached(name, time.monotonic() // SECONDS_CACHED)

    def _fetch(self, name: str) -> str | None:
        try:
            if is_remote(name):
                return download(name, self.allows).decode("utf-8-sig")
            path = local_path(name)
            if path.is_absolute() and any(map(path.resolve().is_relative_to, self._folders)):
                return read_file(path).decode("utf-8-sig")
        except (OSError, ValueError) as error:
            log.warning("Did not fetch %r: %s", without_secrets(name), why_unread(error))
        return None

    def allows(self, url: str) -> bool:
        origin, path = _located(url)
        # Servers differ on what these mean, so no prefix can be trusted to contain them.
        if "@" in urlsplit(url).netloc or ".." in path or "%" in path or "\\" in url + path:
            return False
        return any(origin == listed and path.startswith(top) for listed, top in self._prefixes)


def is_remote(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def local_path(name: str) -> Path:
    return Path(unquote(urlsplit(name).path) if name.startswith("file://") else name)


def without_secrets(name: str) -> str:
    """A URL's login and query may be credentials."""
    scheme, separator, rest = name.partition("?")[0].partition("://")
    return scheme + separator + rest.rpartition("@")[2]


def why_unread(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)


def read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return _bounded(file.read(limits.active.template_bytes + 1))


def download(url: str, allowed: Callable[[str], bool] = is_remote) -> bytes:
    """Raises OSError, whose text never holds the URL. Each redirect must be `allowed` too."""
    deadline = time.monotonic() + SECONDS_TO_FETCH
    try:
        for _ in range(REDIRECTS + 1):
            if not allowed(url):
                raise OSError("it leads to an address that is not allowed")
            left = max(deadline - time.monotonic(), 0.001)
            with requests.get(url, stream=True, allow_redirects=False, timeout=left) as reply:
                if not reply.is_redirect:
                    return _content(reply, deadline)
                url = urljoin(url, reply.headers["Location"])
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise OSError(f"the request failed ({type(error).__name__})") from None
    raise OSError("it redirects too often")


def _content(reply: requests.Response, deadline: float) -> bytes:
    if reply.status_code != 200:
        raise OSError(f"the server answered {reply.status_code}")
    content, most = bytearray(), limits.active.template_bytes
    # read1 returns whatever has arrived, so a trickle cannot outlast the deadline.
    while len(content) <= most and (more := reply.raw.read1(2**16, decode_content=True)):
        if time.monotonic() > deadline:
            raise OSError(f"it took more than {SECONDS_TO_FETCH} seconds")
        content += more
    return _bounded(bytes(content))


def _bounded(content: bytes) -> bytes:
    if len(content) > (most := limits.active.template_bytes):
        raise OSError(f"it is larger than {most / 2**20:.3g} MiB (template_bytes)")
    return content


def _located(url: str) -> tuple[tuple[str, str | None, int | None], str]:
    parts = urlsplit(url)
    origin = parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
    return origin, posixpath.join(unquote(parts.path) or "/", "")
