"""What the language needs from outside: a stack's resources, and a place to run users' code."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

from stoker.hot.unknown import UNKNOWN

FacadeField: TypeAlias = Literal["metadata", "deletion_policy", "update_policy"]


class Scope(Protocol):
    """Any answer may be or contain UNKNOWN, and any method may raise TemplateError."""

    def reference(self, resource: str, /) -> Any: ...

    def attribute(self, resource: str, name: str, path: Sequence[Any], /) -> Any:
        """The part of an attribute that `path` leads to: see `select`."""

    def attributes(self, resource: str, /) -> Any:
        """Every attribute but `show`, by name."""

    def facade(self, field: FacadeField, /) -> Any:
        """A field of the parent's resource that this stack implements."""


@runtime_checkable
class KeepsSecrets(Protocol):
    """A scope that knows of secrets besides the template's own hidden parameters."""

    def secrets_near(self, resources: Collection[str], /) -> Iterable[str]:
        """Those that the parent stack has passed in, and those that these resources hold."""


class Runner(Protocol):
    """Runs what might never finish. Each method raises ValueError with the cause of a failure."""

    def yaql(self, expression: str, data: Any, /) -> Any: ...

    def check_yaql(self, expression: str, /) -> None: ...

    def matches(self, pattern: str, text: str, /) -> bool: ...


class UnknownScope:
    """A stack in which nothing exists yet."""

    def reference(self, resource: str, /) -> Any:
        return UNKNOWN

    def attribute(self, resource: str, name: str, path: Sequence[Any], /) -> Any:
        return UNKNOWN

    def attributes(self, resource: str, /) -> Any:
        return UNKNOWN

    def facade(self, field: FacadeField, /) -> Any:
        return UNKNOWN


def select(value: Any, path: Sequence[Any]) -> Any:
    """Follows a get_attr path. One that finds nothing gives null; "0" is no index here."""
    for key in path:
        if value is UNKNOWN or key is UNKNOWN:
            return UNKNOWN
        if not isinstance(value, Mapping | Sequence) or not isinstance(key, str | int):
            return None
        try:
            value = value[key]  # type: ignore[index]
        except (LookupError, TypeError):
            return None
    return value
