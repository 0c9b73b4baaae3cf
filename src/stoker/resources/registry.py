"""Finds resource types by name."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points

import stoker.resources
from stoker.model.types import ResourceType

ENTRY_POINT_GROUP = "stoker.resource_types"


@cache
def all_types() -> Mapping[str, ResourceType]:
    """Each class under `stoker.resources` that states a name, and those of installed packages."""
    classes = [*_built_in(), *(point.load() for point in entry_points(group=ENTRY_POINT_GROUP))]
    return {kind.name: kind() for kind in classes}


def _built_in() -> Iterator[type[ResourceType]]:
    for found in pkgutil.walk_packages(stoker.resources.__path__, "stoker.resources."):
        for _, kind in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
            if issubclass(kind, ResourceType) and vars(kind).get("name"):
                yield kind
