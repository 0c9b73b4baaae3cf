"""Apart from the registry, so that a command that needs no type loads none."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


class BrokenPlugin(Exception):
    """An installed package offers a resource type that cannot be used."""

    def __init__(self, point: "EntryPoint", why: str) -> None:
        package = point.dist.name if point.dist else "its package"
        super().__init__(
            f'The resource type plugin "{point.name}" ({point.value}) cannot be loaded: {why}. '
            f"Mend or uninstall {package}."
        )
