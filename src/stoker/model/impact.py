"""What a change costs: to the running system, and in quota."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any


class Disruption(StrEnum):
    """From the least to the worst."""

    NONE = "none"
    NETWORK = "network interruption"
    REBOOT = "reboot"
    NEW_ADDRESS = "new address"
    DATA_LOSS = "lost data"


# How much of each quota, by "SERVICE/NAME": {"compute/instances": 1, "compute/cores": 2}.
Footprint = dict[str, int]


def of_losing_address(old: Any, wanted: Mapping[str, Any] | None, pin: str) -> list[Disruption]:
    """For what has the address `old`. A successor gets another, unless its `pin` asks for that."""
    moves = wanted is not None and (old is None or wanted.get(pin) != old)
    return [Disruption.NETWORK, *([Disruption.NEW_ADDRESS] if moves else [])]
