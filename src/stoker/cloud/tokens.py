"""Checks callers' tokens with Keystone, and remembers the good ones for a while."""

import hashlib
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from keystoneauth1 import access
from keystoneauth1.access import AccessInfo

from stoker.cloud.connection import Connection
from stoker.cloud.errors import CloudError
from stoker.model.caller import Caller

T = TypeVar("T")

SECONDS_TRUSTED = 300
CACHED_TOKENS = 2048
LONGEST_TOKEN = 8192


class Recent(Generic[T]):
    """A bounded cache, for many threads."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._items: OrderedDict[str, T] = OrderedDict()

    def get(self, key: str) -> T | None:
        with self._lock:
            if key in self._items:
                self._items.move_to_end(key)
            return self._items.get(key)

    def put(self, key: str, item: T) -> T:
        with self._lock:
            self._items[key] = item
            if len(self._items) > self._size:
                self._items.popitem(last=False)
        return item


class Tokens:
    def __init__(
        self, connection: Connection, login: Callable[[AccessInfo], Any] = lambda proof: None
    ) -> None:
        """`login` makes what a Caller carries, for acting as that caller."""
        self._connection, self._login = connection, login
        self._known: Recent[tuple[float, Caller]] = Recent(CACHED_TOKENS)

    def identify(self, token: str, *, allow_expired: bool = False) -> Caller | None:
        """`allow_expired` is for a stored token, and never for one that a request brings."""
        if not (0 < len(token) <= LONGEST_TOKEN and token.isascii() and token.isprintable()):
            return None
        key, now = hashlib.sha256(token.encode()).hexdigest(), time.time()
        key += "/expired" if allow_expired else ""
        if (known := self._known.get(key)) and now < known[0]:
            return known[1]
        if (proof := self._validate(token, allow_expired)) is None or proof.expires is None:
            return None
        until = min(math.inf if allow_expired else proof.expires.timestamp(), now + SECONDS_TRUSTED)
        return self._known.put(key, (until, caller_of(proof, self._login(proof))))[1]

    def _validate(self, token: str, allow_expired: bool) -> AccessInfo | None:
        """A token asks about itself, which takes no rights. A trust's may not, so Stoker asks."""
        keystone, subject = self._connection.api("identity"), {"X-Subject-Token": token}
        as_itself = {"headers": subject | {"X-Auth-Token": token}, "authenticated": False}
        as_stoker: dict[str, Any] = {"headers": subject}
        ways = (
            [as_stoker | {"params": {"allow_expired": 1}}]
            if allow_expired
            else [as_itself, as_stoker]
        )
        for asking in ways:
            try:
                return access.create(body=keystone.get("/auth/tokens", **asking), auth_token=token)
            except CloudError as error:
                if error.status in (400, 401, 404):
                    return None
                if error.status != 403:
                    raise
        return None


def caller_of(proof: AccessInfo, login: Any = None) -> Caller:
    return Caller(
        project_id=proof.project_id or "",
        user_id=str(proof.user_id),
        user_name=str(proof.username),
        roles=frozenset(role.lower() for role in proof.role_names or ()),
        in_admin_project=proof.is_admin_project is not False,
        login=login,
    )
