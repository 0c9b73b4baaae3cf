"""Every limit that an operator can set by name."""

from dataclasses import dataclass

from stoker.hot.limits import TemplateLimits


@dataclass(frozen=True)
class Limits(TemplateLimits):
    nesting: int = 10
    resources_per_tree: int = 100_000
    signal_bytes: int = 4 * 2**20  # a deployment's answer can be 950 KB
    # For one resource, and all may come at once: Aodh and cfn-signal never send one again.
    signals_per_minute: int = 10_000
