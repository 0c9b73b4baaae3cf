"""Deployments: a config put on offer to one server, for some actions in a stack's life.

Each run gets a config of its own, whose id is also the ticket in the guest's credentials. A guest
never runs one id twice, and its answer to one run can never complete another.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from stoker.hot.problems import did_you_mean
from stoker.hot.scope import select
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Context
from stoker.model.records import Config, Deployment, Json, Object, Signal, Status, new_id
from stoker.model.schema import Attribute, List, Map, Schema, String
from stoker.model.software import UNGROUPED, show_deployment
from stoker.model.steps import Ask, Discard, Failure, Keep, Note, Receipt, Remember, Steps
from stoker.model.types import ResourceType
from stoker.resources.guests import runs
from stoker.resources.guests.answers import STANDARD_OUTPUTS, answered, check_answer
from stoker.resources.guests.host import publish
from stoker.resources.guests.inputs import given_inputs, standard_inputs
from stoker.resources.guests.polling import runs_agents

DEPLOYMENT_PROPERTIES: Schema = {
    "config": String("The id of the config to run.", update=True),
    "server": String("The id of the server that is to run it.", required=True),
    "input_values": Map("Values for the config's inputs.", update=True),
    "actions": List(
        "The actions that run it. A software component's own actions take their place.",
        default=["CREATE", "UPDATE"],
        choices=("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME"),
        unordered=True,
        update=True,
    ),
    "name": String("A guest runs its deployments in the order of these names.", update=True),
    "signal_transport": String(
        "How the guest answers: with a signed URL, a login, a Swift URL, or not at all.",
        default="CFN_SIGNAL",
        choices=("CFN_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "TEMP_URL_SIGNAL", "ZAQAR_SIGNAL"),
    ),
}
STRUCTURED_PROPERTIES: Schema = {
    **DEPLOYMENT_PROPERTIES,
    "input_key": String("The key that stands for an input in the config.", default="get_input"),
    "input_values_validate": String(
        "With STRICT, the use of an input that has no value is an error.",
        default="LAX",
        choices=("LAX", "STRICT"),
    ),
}
LAST_RUN = "last_run"  # in the data of one that is being taken over
_RERUN_BY = tuple(name for name, declared in DEPLOYMENT_PROPERTIES.items() if declared.update)


class SoftwareDeployment(ResourceType):
    """Has a server's agent run a config, and waits for the result. Outputs become attributes."""

    name = "OS::Heat::SoftwareDeployment"
    properties = DEPLOYMENT_PROPERTIES
    attributes = {
        "deploy_stdout": Attribute("string", "What the config printed.", follows=_RERUN_BY),
        "deploy_stderr": Attribute("string", "What it printed as errors.", follows=_RERUN_BY),
        "deploy_status_code": Attribute("string", "Its exit status.", follows=_RERUN_BY),
    }
    takes_signals = True
    settles_when_adopted = True

    def check(self, properties: Json) -> Iterator[str]:
        if properties.get("signal_transport") == "ZAQAR_SIGNAL":
            yield "ZAQAR_SIGNAL is not supported. Use CFN_SIGNAL or HEAT_SIGNAL."

    def normalize(self, properties: Json) -> Json:
        return {key: value for key, value in properties.items() if value not in ("", {})} | {
            "server": properties.get("server")
        }

    def calls_back(self, properties: Json) -> bool:
        return properties.get("signal_transport") not in ("NO_SIGNAL", "TEMP_URL_SIGNAL")

    def has_attribute(self, name: str) -> bool:
        return True

    def host(self, properties: Json) -> str | None:
        server = properties.get("server")
        deletes = is_known(properties.get("actions")) and "DELETE" in properties.get("actions", ())
        return server if deletes and isinstance(server, str) else None

    def outgrown(self, context: Context, wanted: Json) -> Json:
        """The inputs marked replace_on_change whose values differ from those of the last run."""
        deployment = wanted != context.properties and runs.record(context)
        if not deployment or not (last := context.library.config(deployment.config_id)):
            return {}
        config_id, values = wanted.get("config", ""), wanted.get("input_values", {})
        source = last if config_id is UNKNOWN else context.library.config(config_id)
        before = {item["name"]: item.get("value") for item in last.inputs}
        after = {
            item["name"]: values
            if values is UNKNOWN
            else values.get(item["name"], item.get("default"))
            for item in (source.inputs if source else ())
            if item.get("replace_on_change") and item["name"] in before
        }
        return {f"input {name}": value for name, value in after.items() if value != before[name]}

    def content(self, context: Context, source: Config | None, inputs: list[Json]) -> Any:
        return (source and source.config) or ""

    def identity(self, recorded: Object) -> tuple[str | None, ...]:
        return SoftwareDeployment.name, recorded.physical_id

    def adopted(self, context: Context, resource_data: Json) -> Json:
        return resource_data | {LAST_RUN: None}

    def settle(self, context: Context) -> Steps:
        if LAST_RUN in context.data:
            yield from runs.inherit(context, context.data[LAST_RUN])
            yield Remember({LAST_RUN: None})
            return
        server = context.library.server(context.properties["server"])
        if server and not runs_agents(server.properties):
            raise Failure(
                f"Resource {server.resource}'s property user_data_format should be set to "
                "SOFTWARE_CONFIG since there are software deployments on it.",
                "StackValidationFailed",
            )
        yield from self._run(context, "CREATE")

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        return self._run(context, "UPDATE")

    def suspend(self, context: Context) -> Steps:
        return self._run(context, "SUSPEND")

    def resume(self, context: Context) -> Steps:
        return self._run(context, "RESUME")

    def delete(self, context: Context) -> Steps:
        if "server" in context.properties and context.object.physical_id:
            yield from self._run(context, "DELETE")
        yield from runs.close_mailbox(context)
        if deployment := runs.record(context):
            yield Discard(deployment)
            yield from runs.discard_config(context, deployment.config_id)
            yield from publish(context, deployment.server_id)

    def check_signal(self, context: Context, body: Any) -> None:
        check_answer(body)

    def signal(self, context: Context, signal: Signal) -> Receipt:
        deployment = runs.record(context)
        config = deployment and context.library.config(deployment.config_id)
        if not deployment or not config or signal.ticket != context.data.get("ticket"):
            return Receipt("stale: it answers no run that is on offer, and was ignored")
        if deployment.status != Status.IN_PROGRESS:
            return Receipt(f"repeated: the {deployment.action} run is {deployment.status} already")
        deployment = answered(deployment, config, signal.body, context.now)
        verdict = "succeeded" if deployment.status == Status.COMPLETE else "failed"
        return Receipt(f"deployment {deployment.id} {verdict} (applied)", [Keep(deployment)])

    def attribute_names(self, context: Context) -> list[str]:
        source = context.library.config(context.properties.get("config", ""))
        return [
            *STANDARD_OUTPUTS,
            *(output["name"] for output in (source.outputs if source else ())),
        ]

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        deployment = runs.record(context)
        if name == "show":
            return select(deployment and show_deployment(deployment), path)
        if deployment and name in (values := deployment.output_values or {}):
            return select(values[name], path)
        if name in (known := self.attribute_names(context)):
            return None
        message = f"The Referenced Attribute ({context.object.resource} {name}) is incorrect."
        raise Failure(message + did_you_mean(name, known), "InvalidTemplateAttribute")

    def _run(self, context: Context, action: str) -> Steps:
        config_id = context.properties.get("config")
        source = context.library.config(config_id) if config_id else None
        if config_id and source is None:
            if action != "DELETE":
                raise Failure(f"Software config with id {config_id} not found", "NotFound")
            if "DELETE" in context.properties["actions"]:
                yield Note("The DELETE action was skipped, because its config no longer exists")
            return
        if action not in _actions(context.properties, source):
            if context.data.get("request"):
                yield Remember({"request": None})
            return
        if action == "DELETE" and (yield from runs.skipped_for_want_of_a_server(context)):
            return
        request = json.dumps([action, context.properties], sort_keys=True)
        request = hashlib.sha256(request.encode()).hexdigest()
        if not runs.is_on_offer(context, request):
            yield from self._offer(context, action, source, request)
        yield Remember({"operation": context.operation.id})
        yield from publish(context, context.properties["server"])
        yield from runs.await_answer(context, action)

    def _offer(self, context: Context, action: str, source: Config | None, request: str) -> Steps:
        properties, ticket, swift_url = context.properties, new_id(), None
        yield from runs.close_mailbox(context)
        yield Remember({"ticket": ticket, "request": request})
        if runs.answers_in_swift(context):
            swift_url = yield Ask(runs.mailbox(context).open)
        inputs = given_inputs(source, properties.get("input_values", {}))
        inputs += standard_inputs(context, action, ticket, swift_url)
        config = Config(
            id=ticket,
            project_id=context.stack.project_id,
            name=properties.get("name") or (source and source.name) or context.object.name,
            group=(source and source.group) or UNGROUPED,
            config=self.content(context, source, inputs),
            inputs=inputs,
            outputs=source.outputs if source else [],
            options=source.options if source else None,
            created_at=context.now,
        )
        former, silent = runs.record(context), properties["signal_transport"] == "NO_SIGNAL"
        yield Keep(config)
        yield Keep(
            Deployment(
                id=context.id,
                project_id=config.project_id,
                server_id=properties["server"],
                config_id=ticket,
                object_id=context.object.id,
                action=action,
                status=Status.COMPLETE if silent else Status.IN_PROGRESS,
                reason="Not waiting for outputs signal" if silent else "Deploy data available",
                input_values=properties.get("input_values", {}),
                output_values=former.output_values if former else None,
                created_at=former.created_at if former else context.now,
                updated_at=context.now if former else None,
            )
        )
        if former:
            yield from runs.discard_config(context, former.config_id)


class StructuredDeployment(SoftwareDeployment):
    """A deployment that puts its input values into a structured config wherever it names them."""

    name = "OS::Heat::StructuredDeployment"
    properties = STRUCTURED_PROPERTIES

    def content(self, context: Context, source: Config | None, inputs: list[Json]) -> Any:
        values = {item["name"]: item["value"] for item in inputs}
        key = context.properties.get("input_key")
        strict = context.properties["input_values_validate"] == "STRICT"

        def filled(part: Any) -> Any:
            if isinstance(part, list):
                return [filled(item) for item in part]
            if not isinstance(part, Mapping):
                return part
            if len(part) != 1 or not isinstance(name := part.get(key), str):
                return {each: filled(item) for each, item in part.items()}
            if strict and name not in values:
                raise Failure(f"The Parameter ({name}) was not provided.", "UserParameterMissing")
            return values.get(name)

        return filled(source and source.config) or {}


def _actions(properties: Json, source: Config | None) -> Collection[str]:
    match source:
        case Config(group="component", config={"configs": list(configs)}):
            parts = (part for part in configs if isinstance(part, dict))
            return [action for part in parts for action in part.get("actions") or ()]
    return list(properties["actions"])
