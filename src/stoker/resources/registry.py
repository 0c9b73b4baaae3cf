"""Finds resource types by name."""

import importlib
import inspect
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import stoker.resources
from stoker.model.schema import Attribute, Property
from stoker.model.types import ResourceType
from stoker.resources.errors import BrokenPlugin
from stoker.resources.placeholders import Placeholder, placeholders

ENTRY_POINT_GROUP = "stoker.resource_types"


@cache
def all_types() -> Mapping[str, ResourceType]:
    """Each class under `stoker.resources` that states a name, and those of installed packages."""
    types = {kind.name: kind() for kind in (*placeholders(), *_built_in())}
    for point in entry_points(group=ENTRY_POINT_GROUP):
        kind = _plugin(point)
        if kind.name in types and not isinstance(types[kind.name], Placeholder):
            owner = type(types[kind.name]).__module__
            raise BrokenPlugin(point, f"{owner} already defines {kind.name}")
        types[kind.name] = kind
    return types


def _built_in() -> Iterator[type[ResourceType]]:
    for found in pkgutil.walk_packages(stoker.resources.__path__, "stoker.resources."):
        for _, kind in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
            if issubclass(kind, ResourceType) and vars(kind).get("name"):
                yield kind


def _plugin(point: EntryPoint) -> ResourceType:
    try:
        loaded = point.load()
        kind = loaded() if inspect.isclass(loaded) and issubclass(loaded, ResourceType) else None
    except Exception as error:
        raise BrokenPlugin(point, f"{type(error).__name__}: {error}") from error
    if kind is None:
        raise BrokenPlugin(point, "it is not a subclass of ResourceType")
    if not vars(loaded).get("name"):
        raise BrokenPlugin(point, "its class states no name")
    for declared, wanted in ((kind.properties, Property), (kind.attributes, Attribute)):
        for name, each in declared.items():
            if not isinstance(each, wanted):
                raise BrokenPlugin(point, f'"{name}" is not declared as a {wanted.__name__}')
    return kind
