"""What a change costs: to the running system, and in quota."""

from enum import StrEnum


class Disruption(StrEnum):
    """From the least to the worst."""

    NONE = "none"
    NETWORK = "network interruption"
    REBOOT = "reboot"
    NEW_ADDRESS = "new address"
    DATA_LOSS = "lost data"


# How much of each quota, by "SERVICE/NAME": {"compute/instances": 1, "compute/cores": 2}.
Footprint = dict[str, int]
