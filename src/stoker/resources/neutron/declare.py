"""Properties, attributes and checks that many Neutron types have in common."""

from collections.abc import Iterator
from dataclasses import replace

from stoker.hot.unknown import UNKNOWN
from stoker.model.records import Json
from stoker.model.schema import Attribute, Boolean, List, Map, Property, String

NAME = String("Its name. By default, one is generated.", update=True)
DESCRIPTION = String("What it is for.", update=True)
NAMED = {"name": NAME, "description": DESCRIPTION}
ADMIN_STATE = Boolean("Whether it is switched on.", default=True, update=True)
SHARED = Boolean("Whether every project may use it.", default=False, update=True)
TENANT = String("The project that owns it. Only an admin may name another.")
TAGS = List("Its tags.", of=String(), update=True, unordered=True, field="")
VALUE_SPECS = Map("Further fields to send to Neutron.", default={}, update=True, field="")
QOS_POLICY = String(
    "The QoS policy to apply.", custom="neutron.qos_policy", update=True, field="qos_policy_id"
)
ZONE_HINTS = List("The availability zones to prefer.", unordered=True)
ROUTE = Map(
    of={
        "destination": String("The CIDR to reach.", required=True, custom="net_cidr"),
        "nexthop": String("The address to send it to.", required=True, custom="ip_addr"),
    }
)
NETWORK_TYPES = ("local", "vlan", "vxlan", "gre", "geneve", "flat")

NAME_ATTRIBUTE = Attribute("string", "Its name.")
STATUS_ATTRIBUTE = Attribute("string", "Its status in Neutron.")
TENANT_ATTRIBUTE = Attribute("string", "The project that owns it.")
OWNED = {"tenant_id": TENANT_ATTRIBUTE}
ADMIN_STATE_ATTRIBUTE = Attribute("string", "Whether it is switched on.")


def reference(kind: str, description: str, *, required: bool = False) -> Property:
    """A Neutron object, by name or id, that is sent as KIND_id."""
    return String(description, required=required, custom=f"neutron.{kind}", field=f"{kind}_id")


def older_spelling(name: str, kind: str | None = None) -> Property:
    return String(alias_of=name, hidden=True, custom=f"neutron.{kind or name}")


def echoed(properties: dict[str, Property], *names: str) -> dict[str, Attribute]:
    """Attributes that show what Neutron has for these properties, by default for all."""
    return {
        name: Attribute(found.type, found.description, secret=found.secret)
        for name, found in properties.items()
        if name in names or not names
    }


def fixed(declared: Property) -> Property:
    """The same property, for a type on which changing it means replacement."""
    return replace(declared, update=False)


def is_given(properties: Json, name: str) -> bool:
    """Whether it is certain to have a value that is not empty."""
    return bool(properties.get(name)) and properties[name] is not UNKNOWN


def not_both(properties: Json, first: str, second: str) -> Iterator[str]:
    if is_given(properties, first) and is_given(properties, second):
        yield f'Give "{first}" or "{second}", not both'


def exactly_one(properties: Json, first: str, second: str) -> Iterator[str]:
    yield from not_both(properties, first, second)
    if not properties.get(first) and not properties.get(second):
        yield f'Give one of "{first}" and "{second}"'
