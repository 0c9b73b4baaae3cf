"""Barbican names its objects by URL. Only the id at its end is used, never its host."""

from dataclasses import dataclass

from stoker.cloud.api import segment
from stoker.cloud.errors import NoSuchName
from stoker.model.context import Cloud


def path_of(noun: str, reference: str) -> str:
    return f"/{noun}s/{segment(reference.rstrip('/').rpartition('/')[2] or '-')}"


@dataclass(frozen=True)
class Reference:
    """Gives the URL as Barbican spells it, for a URL or a bare id."""

    noun: str

    def __call__(self, cloud: Cloud, reference: str) -> str:
        found = cloud.api("key-manager").read(path_of(self.noun, reference))
        if found is None:
            raise NoSuchName(f'Barbican has no {self.noun} "{reference}".')
        return str(found[f"{self.noun}_ref"])
