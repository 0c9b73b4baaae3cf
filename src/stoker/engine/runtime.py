"""What the engine is given to run with."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

from stoker.cloud.patience import Patience
from stoker.engine.rates import Rates
from stoker.hot.blueprint import Blueprint
from stoker.hot.environment import Environment
from stoker.hot.scope import Runner
from stoker.model.context import Cloud
from stoker.model.limits import Limits
from stoker.model.records import Stack
from stoker.model.types import ResourceType
from stoker.resources.elsewhere import unsupported_service
from stoker.resources.registry import all_types
from stoker.store.database import Store

__all__ = ["Clouds", "Limits", "Runtime"]

CACHED_BLUEPRINTS = 2048
LARGE_BLUEPRINT, RESOURCES_IN_LARGE_BLUEPRINTS = 20, 30_000  # about 1.5 KB each


class Clouds(Protocol):
    def of(self, root: Stack) -> Cloud:
        """The connection that acts for a tree. Raises CloudError if it is for another cloud."""

    def dismiss(self, root: Stack) -> None:
        """The tree is deleted, so its stored credential can be revoked."""


@dataclass(kw_only=True)
class Runtime:
    store: Store
    clouds: Clouds
    runner: Runner
    public_url: str
    region: str | None = None
    types: Mapping[str, ResourceType] = field(default_factory=all_types)
    environment: Environment | None = None  # the operator's, beneath every stack's own
    # A file that came with no request, from where the operator allows; else None.
    fetch: Callable[[str], str | None] = lambda name: None
    patience: Patience = field(default_factory=Patience)
    limits: Limits = field(default_factory=Limits)

    def knows_type(self, name: str) -> bool:
        return name in self.types or unsupported_service(name) is not None

    def __post_init__(self) -> None:
        self.signal_rates = Rates(self.limits.signals_per_minute)
        # A revision never changes, so whoever binds it first fills its slot for all.
        self.blueprint_slot: Callable[[str], list[Blueprint]] = lru_cache(CACHED_BLUEPRINTS)(
            lambda revision_id: []
        )
        self._large: deque[tuple[int, list[Blueprint]]] = deque()
        self._sharing = threading.Lock()

    def share(self, revision_id: str, blueprint: Blueprint) -> None:
        """Fill a revision's slot, emptying those of older large ones if need be."""
        (slot := self.blueprint_slot(revision_id))[:] = [blueprint]
        if (size := len(blueprint.resources)) > LARGE_BLUEPRINT:
            with self._sharing:
                room = RESOURCES_IN_LARGE_BLUEPRINTS - size - sum(it[0] for it in self._large)
                while room < 0 and self._large:
                    freed, older = self._large.popleft()
                    older.clear()
                    room += freed
                self._large.append((size, slot))
