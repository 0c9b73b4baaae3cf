"""One run of a deployment, from the moment it is on offer: the wait for its answer."""

from dataclasses import replace

from stoker.cloud.api import segment
from stoker.model.context import Context
from stoker.model.records import Config, Deployment, Json, Status
from stoker.model.steps import Ask, Discard, Failure, Keep, Listen, Note, Steps
from stoker.resources.guests.answers import answered, failure_of
from stoker.resources.guests.host import DeployedServer
from stoker.resources.guests.mailbox import LOOK_EVERY, Mailbox
from stoker.resources.guests.polling import polls_swift

SERVER_CHECK_EVERY = 10  # seconds, while a DELETE action waits


def record(context: Context) -> Deployment | None:
    return context.library.deployment(context.id) if context.object.physical_id else None


def inherit(context: Context, run: Json | None) -> Steps:
    """Keep the last run that Heat offered. Under the same id, no guest runs it again."""
    if not run:
        return
    project_id, born = context.stack.project_id, context.object.created_at
    yield Keep(config := Config(**run["config"], project_id=project_id, created_at=born))
    yield Keep(
        Deployment(
            id=context.id,
            project_id=project_id,
            server_id=context.properties["server"],
            config_id=config.id,
            object_id=context.object.id,
            action=run["action"],
            status=run["status"],
            reason=run.get("status_reason") or "",
            input_values=context.properties.get("input_values", {}),
            output_values=run.get("output_values"),
            created_at=born,
        )
    )


def is_on_offer(context: Context, request: str) -> bool:
    """Whether this very run was begun before a restart, or by an update that was overtaken."""
    deployment, data = record(context), context.data
    if not deployment or (data.get("request"), data.get("ticket")) != (
        request,
        deployment.config_id,
    ):
        return False
    if data.get("operation") == context.operation.id or deployment.status == Status.COMPLETE:
        return True
    return deployment.status == Status.IN_PROGRESS and not context.object.failed


def await_answer(context: Context, action: str) -> Steps:
    server = context.properties["server"]

    def over() -> bool:
        deployment = record(context)
        return deployment is None or deployment.status != Status.IN_PROGRESS

    def overdue() -> str:
        if (deployment := record(context)) and deployment.fetched_at:
            return "the guest fetched the deployment, but has not answered"
        if (host := context.library.server(server)) and polls_swift(host.properties):
            return "the guest polls Swift, so it is not known whether it fetched the deployment"
        return (
            "the guest never fetched the deployment: is its agent running, and can it reach Stoker?"
        )

    def abandoned(reason: str) -> list[Keep]:
        if over() or not (deployment := record(context)):
            return []
        return [Keep(replace(deployment, status=Status.FAILED, reason="Deployment cancelled."))]

    in_swift = answers_in_swift(context)
    pause = LOOK_EVERY if in_swift else SERVER_CHECK_EVERY if action == "DELETE" else None
    while not over():
        deadline = pause and context.now + pause
        if (yield Listen(f"server {server} to answer", over, None, deadline, overdue, abandoned)):
            break
        if in_swift:
            yield from _collect_answer(context)
        if action == "DELETE" and (yield from skipped_for_want_of_a_server(context)):
            return
    deployment = record(context)
    if deployment is None and action != "DELETE":
        raise Failure("The deployment was deleted before its server answered", "NotFound")
    if deployment and deployment.status == Status.FAILED:
        raise failure_of(deployment, context.library.config(deployment.config_id))


def skipped_for_want_of_a_server(context: Context) -> Steps:
    server_id = context.properties["server"]
    known = context.library.server(server_id)
    if known and known.type == DeployedServer.name:
        return False

    def in_nova() -> bool:
        if not context.cloud.offers("compute"):
            return False
        found = context.cloud.api("compute").read(f"/servers/{segment(server_id)}")
        return bool(found) and "DELETED" not in found["server"]["status"]

    if server_id and (yield Ask(in_nova)):
        return False
    yield Note(f"The DELETE action was skipped, because server {server_id} no longer exists")
    return True


def discard_config(context: Context, config_id: str) -> Steps:
    if config := context.library.config(config_id):
        yield Discard(config)


def answers_in_swift(context: Context) -> bool:
    return context.properties.get("signal_transport") == "TEMP_URL_SIGNAL"


def mailbox(context: Context) -> Mailbox:
    return Mailbox(context.cloud, context.data["ticket"], "signal")


def close_mailbox(context: Context) -> Steps:
    if answers_in_swift(context) and "ticket" in context.data:
        yield Ask(mailbox(context).remove)


def _collect_answer(context: Context) -> Steps:
    bodies = yield Ask(mailbox(context).read)
    deployment, config = record(context), context.library.config(context.data["ticket"])
    if bodies and config and deployment and deployment.status == Status.IN_PROGRESS:
        yield Keep(answered(deployment, config, bodies[-1], context.now))
