"""What all the built-in nested stacks share."""

from collections.abc import Iterable, Iterator
from typing import Any

from stoker.model.records import Json
from stoker.model.types import NestingType
from stoker.resources.neutron import keys


class Nested(NestingType):
    def needs(self, properties: Json) -> Iterable[str]:
        """Ports and floating addresses may be inside it, so it waits for what they would.

        Templates seldom say so, because Heat is slow enough to get away with it.
        """
        return [*map(keys.subnets_of, _texts(properties)), *keys.ROUTED]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield from value.split(",")
