"""A changed copy of a record, which the engine makes a dozen times for each resource."""

from typing import TYPE_CHECKING, Any

__all__ = ["replace"]

if TYPE_CHECKING:
    from dataclasses import replace
else:

    def replace(record: Any, /, **changes: Any) -> Any:
        """As `dataclasses.replace`, ten times faster, for a class with no slots and no set-up."""
        fields = record.__dict__ | changes
        if len(fields) > len(record.__dict__):
            raise TypeError(f"{type(record).__name__} lacks one of {', '.join(changes)}")
        copy = object.__new__(type(record))
        object.__setattr__(copy, "__dict__", fields)
        return copy
