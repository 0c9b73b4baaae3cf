"""One config, deployed to many servers."""

from collections.abc import Iterable, Sequence
from typing import Any

from stoker.hot.scope import select
from stoker.hot.unknown import UNKNOWN
from stoker.model.context import Context
from stoker.model.records import Json
from stoker.model.schema import Attribute, Map, Schema
from stoker.resources.groups.base import BATCHES
from stoker.resources.groups.named import NamedGroup
from stoker.resources.groups.roster import Roster
from stoker.resources.guests.deployments import DEPLOYMENT_PROPERTIES, STRUCTURED_PROPERTIES

MEMBER_ATTRIBUTES = {
    "deploy_stdouts": "deploy_stdout",
    "deploy_stderrs": "deploy_stderr",
    "deploy_status_codes": "deploy_status_code",
}


def _for_many(deployment: Schema) -> Schema:
    servers = Map("Server ids, under names of your choice.", required=True, update=True)
    return {"servers": servers} | {key: it for key, it in deployment.items() if key != "server"}


class SoftwareDeploymentGroup(NamedGroup):
    """Deploys a config to several servers. Each attribute is a map, by the servers' names."""

    name = "OS::Heat::SoftwareDeploymentGroup"
    member_type = "OS::Heat::SoftwareDeployment"
    properties = _for_many(DEPLOYMENT_PROPERTIES)
    attributes = {
        "deploy_stdouts": Attribute("map", "What each printed."),
        "deploy_stderrs": Attribute("map", "What each printed as errors."),
        "deploy_status_codes": Attribute("map", "Each one's exit status."),
    }
    update_policy = {"rolling_update": Map(of=BATCHES), "batch_create": Map(of=BATCHES)}

    def recipe(self, context: Context) -> Json | None:
        return None if context.properties["servers"] is UNKNOWN else context.properties

    def choose(self, context: Context, data: Json, roster: Roster) -> list[str]:
        return list(context.properties["servers"])

    def definable(self, roster: Roster) -> Iterable[str]:
        return [name for name in roster.versions if name in roster.recipe["servers"]]

    def define(self, recipe: Json, name: str) -> Json:
        shared = {key: value for key, value in recipe.items() if key != "servers"}
        return {
            "type": self.member_type,
            "properties": shared | {"server": recipe["servers"][name]},
        }

    def member_attribute(self, name: str, path: Sequence[Any]) -> Any:
        return None

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        return select(
            super().attribute(context, "attributes", [MEMBER_ATTRIBUTES.get(name, name)]), path
        )


class StructuredDeploymentGroup(SoftwareDeploymentGroup):
    """Deploys a structured config to several servers."""

    name = "OS::Heat::StructuredDeploymentGroup"
    member_type = "OS::Heat::StructuredDeployment"
    properties = _for_many(STRUCTURED_PROPERTIES)


class SoftwareDeployments(SoftwareDeploymentGroup):
    """An older name of the same."""

    name = "OS::Heat::SoftwareDeployments"
    support = "HIDDEN"
    successor = same_as = SoftwareDeploymentGroup.name


class StructuredDeployments(StructuredDeploymentGroup):
    """An older name of the same."""

    name = "OS::Heat::StructuredDeployments"
    support = "HIDDEN"
    successor = same_as = StructuredDeploymentGroup.name
