"""What the operator has decided about the console."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ConsoleOptions:
    # The names that it answers to, beside localhost, any IP address and the public URL's host.
    hosts: tuple[str, ...] = ()
    # Whether a browser on this machine may act as Stoker's own user. Only for the sandbox.
    open_on_loopback: bool = False
