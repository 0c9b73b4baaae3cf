"""Two resource types: one with an object in the cloud behind it, and one with none."""

from collections.abc import Iterator
from ipaddress import ip_network
from itertools import islice

from stoker.hot.constraints import Range
from stoker.hot.unknown import is_known
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Integer, List, String
from stoker.model.types import ResourceType
from stoker.resources.rest import RestType


class AddressGroup(RestType):
    """A set of address ranges that security group rules can refer to."""

    name = "Example::Neutron::AddressGroup"
    service = "network"
    extension = "address-group"
    path = "/address-groups"
    key = "address_group"
    properties = {
        "name": String("Its name. By default one is generated.", update=True),
        "addresses": List("Its ranges.", of=String(custom="net_cidr"), unordered=True),
    }
    attributes = {"addresses": Attribute("list", "Its ranges, as Neutron has them.")}


def _cidrs(context: Context) -> list[str]:
    wanted = context.properties
    parts = ip_network(wanted["cidr"], strict=False).subnets(new_prefix=wanted["prefix"])
    return [str(part) for part in islice(parts, wanted["count"])]


class Subnets(ResourceType):
    """Cuts equal ranges from the start of a larger one."""

    name = "Example::Subnets"
    properties = {
        "cidr": String("The whole range.", required=True, custom="net_cidr"),
        "prefix": Integer("The prefix length of each part.", default=24),
        "count": Integer("How many parts.", default=2, constraints=[Range(1, 256)]),
    }
    attributes = {"cidrs": Attribute("list", "The parts.", _cidrs, predictable=True)}

    def check(self, properties: Json) -> Iterator[str]:
        if is_known(properties):
            whole, prefix = ip_network(properties["cidr"], strict=False), properties["prefix"]
            fits = whole.prefixlen <= prefix <= whole.max_prefixlen
            if not fits or properties["count"] > 2 ** (prefix - whole.prefixlen):
                yield f"{whole} has no room for {properties['count']} parts of /{prefix}"
