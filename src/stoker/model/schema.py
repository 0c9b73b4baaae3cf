"""How a resource type declares its properties and attributes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

from stoker.hot.constraints import AllowedValues, Constraint, Custom

ValueType = Literal["string", "integer", "number", "boolean", "list", "map", "any"]


@dataclass(frozen=True)
class Property:
    type: ValueType
    description: str = ""
    required: bool = False
    default: Any = None
    update: bool = False  # can change in place; any other change replaces the object
    immutable: bool = False  # cannot change at all
    of: "Property | Mapping[str, Property] | None" = None  # a list's items, or a map's keys
    choices: Sequence[Any] = ()
    # A custom constraint. One that names cloud objects also turns a name into its id.
    custom: str | None = None
    # Turns a name into its id like `custom`, but a name that is missing up front is no error.
    lookup: str | None = None
    constraints: Sequence[Constraint] = ()
    alias_of: str | None = None  # an older spelling of that sibling, which gets its value
    hidden: bool = False  # accepted, but left out of the published schema
    deprecated: str | None = None  # what to use instead
    implemented: bool = True  # if not, it is refused
    secret: bool = False
    unordered: bool = False  # another order of the items is no change
    keep_null: bool = False  # null means the empty value, where it would otherwise mean omitted
    field: str | None = None  # its name in the cloud's API, if that differs; "" if it is not sent

    @cached_property
    def all_constraints(self) -> list[Constraint]:
        found = list(self.constraints)
        if self.choices:
            found.append(AllowedValues(tuple(self.choices)))
        if self.custom:
            found.append(Custom(self.custom))
        return found


Schema = Mapping[str, Property]

String = partial(Property, "string")
Integer = partial(Property, "integer")
Number = partial(Property, "number")
Boolean = partial(Property, "boolean")
List = partial(Property, "list")
Map = partial(Property, "map")
Anything = partial(Property, "any")


@dataclass(frozen=True)
class Attribute:
    type: ValueType
    description: str = ""
    # The key of the stored observation that holds it (by default its own name), or a function of
    # the object's Context. A function may read the cloud, which makes the attribute a live one.
    read: str | Callable[[Any], Any] | None = None
    # Properties whose update in place changes it, besides one of the same name.
    follows: Sequence[str] = ()
    # It is a function of the properties alone, so a plan can tell it in advance.
    predictable: bool = False
    hidden: bool = False
    secret: bool = False
