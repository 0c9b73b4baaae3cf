"""Properties that many of CloudFormation's types have in common."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from stoker.hot.problems import Place, Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.records import Json
from stoker.model.schema import List, Map, Property, Schema, String

ANY_BALANCER = "aws-load-balancer"  # an implicit dependency
PAIR = Map(
    of={"Key": String("Its name.", required=True), "Value": String("Its value.", required=True)}
)
NEUTRON_TAGS = List("Each becomes the Neutron tag KEY=VALUE.", of=PAIR, unordered=True)
ZONES = List("It has no effect: Nova chooses the zones.", required=True)


def refused(declared: Property) -> Property:
    """A property that CloudFormation has, and that OpenStack has nothing for."""
    return replace(declared, description="Not implemented.", implemented=False)


def forcing(schema: Schema, changed: Collection[str], old: Json, new: Json) -> list[str]:
    """Edits that replace an object. What has only come loose is attached again in place."""
    return [name for name in changed if old.get(name) != new.get(name) and not schema[name].update]


def as_map(pairs: Any) -> Any:
    return {pair["Key"]: pair["Value"] for pair in pairs or ()} if is_known(pairs) else UNKNOWN


def as_neutron_tags(pairs: Any) -> Any:
    return [f"{pair['Key']}={pair['Value']}" for pair in pairs] if is_known(pairs) else UNKNOWN


def without_blanks(properties: Json) -> Json:
    return {name: value for name, value in properties.items() if value not in ("", [], {})}


def warn_of_idle(properties: Json, *names: str) -> Iterator[Problem]:
    for name in names:
        if properties.get(name) not in (None, "", [], UNKNOWN):
            yield Problem(f'"{name}" has no effect on OpenStack.', Place(path=name), warning=True)
