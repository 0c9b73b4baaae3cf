"""Software configs and deployments."""

from typing import Annotated, Any

from pydantic import BaseModel, Field
from starlette.responses import Response

from stoker.api.calls import UserCall
from stoker.api.routing import PROJECT, Routes
from stoker.api.wire import bad_request
from stoker.model.records import Json
from stoker.model.software import show_config, show_deployment
from stoker.service import software
from stoker.store.queries import Page

routes = Routes()

CONFIGS = PROJECT + "/software_configs"
DEPLOYMENTS = PROJECT + "/software_deployments"
_LISTED = ("id", "name", "group", "creation_time")

Name = Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")]


class ConfigBody(BaseModel):
    name: Name | None = None
    group: Name | None = None
    config: Any = None
    inputs: list[Json] | None = None
    outputs: list[Json] | None = None
    options: Json | None = None


class DeploymentChanges(BaseModel):
    """Null is the same as absent."""

    config_id: Name | None = None
    input_values: Json | None = None
    output_values: Json | None = None
    action: Name | None = None
    status: Name | None = None
    reason: str | None = Field(None, alias="status_reason")


class NewDeployment(DeploymentChanges):
    server_id: Name | None = None


def _listing_rule(call: UserCall) -> str:
    return f"software_configs:{'global_index' if call.query.flag('global_tenant') else 'index'}"


@routes.on("GET", CONFIGS, _listing_rule)
def list_configs(call: UserCall) -> Json:
    everywhere = call.query.flag("global_tenant") and call.caller.reaches_all_projects
    page = Page(limit=call.query.count("limit"), marker=call.query.text("marker"))
    found = software.configs(call.service, None if everywhere else call.caller.project_id, page)
    return {
        "software_configs": [
            {key: value for key, value in show_config(config).items() if key in _LISTED}
            | ({"project": config.project_id} if everywhere else {})
            for config in found
        ]
    }


@routes.on("POST", CONFIGS, "software_configs:create")
def create_config(call: UserCall) -> Json:
    body = call.body(ConfigBody)
    fields = body.model_dump() | {"inputs": body.inputs or [], "outputs": body.outputs or []}
    made = software.create_config(call.service, call.caller, **fields)
    return {"software_config": show_config(made)}


@routes.on("GET", CONFIGS + "/{id}", "software_configs:show")
def get_config(call: UserCall) -> Json:
    found = software.config(call.service, call.caller, call.path["id"])
    return {"software_config": show_config(found)}


@routes.on("DELETE", CONFIGS + "/{id}", "software_configs:delete")
def delete_config(call: UserCall) -> Response:
    software.delete_config(call.service, call.caller, call.path["id"])
    return Response(status_code=204)


@routes.on("GET", DEPLOYMENTS, "software_deployments:index")
def list_deployments(call: UserCall) -> Json:
    found = software.deployments(call.service, call.caller, call.query.text("server_id"))
    return {"software_deployments": list(map(show_deployment, found))}


@routes.on("GET", DEPLOYMENTS + "/metadata/{server_id}", "software_deployments:metadata")
def metadata(call: UserCall) -> Json:
    """An agent that has a user's token polls here, so this counts as the guest's fetch."""
    where = (call.service.store, call.caller.project_id, call.path["server_id"])
    return {"metadata": software.deployments_metadata(*where, for_guest=True)}


@routes.on("POST", DEPLOYMENTS, "software_deployments:create")
def create_deployment(call: UserCall) -> Json:
    body = call.body(NewDeployment)
    if not (body.config_id and body.server_id):
        raise bad_request("A deployment needs a config_id and a server_id.")
    fields = body.model_dump(exclude_none=True)
    made = software.create_deployment(call.service, call.caller, **fields)
    return {"software_deployment": show_deployment(made)}


@routes.on("GET", DEPLOYMENTS + "/{id}", "software_deployments:show")
def get_deployment(call: UserCall) -> Json:
    found = software.deployment(call.service, call.caller, call.path["id"])
    return {"software_deployment": show_deployment(found)}


@routes.on("PUT", DEPLOYMENTS + "/{id}", "software_deployments:update")
def update_deployment(call: UserCall) -> Json:
    changes = call.body(DeploymentChanges).model_dump(exclude_none=True)
    updated = software.update_deployment(call.service, call.caller, call.path["id"], **changes)
    return {"software_deployment": show_deployment(updated)}


@routes.on("DELETE", DEPLOYMENTS + "/{id}", "software_deployments:delete")
def delete_deployment(call: UserCall) -> Response:
    software.delete_deployment(call.service, call.caller, call.path["id"])
    return Response(status_code=204)
