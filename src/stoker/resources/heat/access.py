"""OS::Heat::AccessPolicy."""

from collections.abc import Iterable, Iterator

from stoker.hot.problems import did_you_mean
from stoker.hot.unknown import is_known
from stoker.model.context import Cloud, StackFacts
from stoker.model.records import Json
from stoker.model.schema import List
from stoker.model.types import ResourceType

ANY_POLICY = "access-policy"  # an implicit dependency


class AccessPolicy(ResourceType):
    """The resources that an AWS::IAM::User with this policy may read."""

    name = "OS::Heat::AccessPolicy"
    properties = {"AllowedResources": List("Names of resources in this stack.", required=True)}

    def offers(self, properties: Json) -> Iterable[str]:
        return [ANY_POLICY]

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterator[str]:
        allowed, names = properties["AllowedResources"], home.resource_names()
        for name in allowed if is_known(allowed) else ():
            if name not in names:
                yield f"AccessPolicy resource {name} not in stack.{did_you_mean(str(name), names)}"
