"""Look-ups of names, each made once for all who need it."""

import threading
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from stoker.cloud.errors import CloudError, Refused
from stoker.engine.view import StackView
from stoker.hot.haste import may_take_long
from stoker.hot.unknown import UNKNOWN


class Directory:
    """What names stand for during one request. Threads share it."""

    def __init__(self, view: StackView, *, foreseeing: bool = False) -> None:
        """While `foreseeing`, a name that the template itself may create need not exist."""
        self._view, self._foreseeing = view, foreseeing
        self._found: dict[tuple[str, str], str] = {}
        self._locks: dict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)

    def look_up(self, kind: str, name: str, must_exist: bool) -> Any:
        key, view = (kind, name), self._view
        if key in self._found:
            return self._found[key]
        may_take_long()
        try:
            with self._locks[key]:
                if key not in self._found:
                    self._found[key] = view.runtime.patience.read(lambda: view.cloud.look_up(*key))
            return self._found[key]
        except CloudError as error:
            if self._foreseeing and not must_exist and isinstance(error, Refused):
                return UNKNOWN
            raise ValueError(str(error)) from error


@dataclass
class Names:
    """One object's look-ups. A name keeps its meaning for as long as the object lives."""

    directory: Directory | None  # none if there is no cloud to ask
    remembered: Mapping[str, str] = field(default_factory=dict)
    ids: Collection[str | None] = ()  # of the stack's own objects, which need no look-up
    used: dict[str, str] = field(default_factory=dict)

    def __call__(self, kind: str, name: str, must_exist: bool) -> Any:
        if self.directory is None or name in self.ids or name in self.used.values():
            return name
        key = f"{kind}/{name}"
        found = self.remembered.get(key) or self.directory.look_up(kind, name, must_exist)
        if found is not UNKNOWN:
            self.used[key] = found
        return found
