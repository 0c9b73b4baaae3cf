"""Every limit that an operator can set by name."""

from dataclasses import dataclass

from stoker.hot.limits import RESOURCES, TemplateLimits


@dataclass(frozen=True)
class Limits(TemplateLimits):
    nesting: int = 10
    resources_per_tree: int = RESOURCES
    bytes_per_tree: int = 2**32  # of text in its resources' properties, all of which is stored
    signal_bytes: int = 4 * 2**20  # a deployment's answer can be 950 KB
    # For one resource, and all may come at once: Aodh and cfn-signal never send one again.
    signals_per_minute: int = 10_000

    @property
    def most_resources(self) -> int:
        return self.resources_per_tree
