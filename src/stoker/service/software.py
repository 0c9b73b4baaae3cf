"""Software configs and deployments, as a project's users and guests read and write them."""

import time
from dataclasses import replace
from typing import Any

from stoker.hot.problems import Place
from stoker.model.caller import Caller
from stoker.model.records import Config, Deployment, Json, Object, Signal, SignalKind, Stack, Status
from stoker.model.software import INPUTS, OUTPUTS, declared_inputs, show_offer
from stoker.model.steps import Failure
from stoker.model.values import Reader as ValueReader
from stoker.resources.guests.answers import answered
from stoker.resources.guests.host import write_polled
from stoker.resources.guests.mailbox import Mailbox
from stoker.service.core import Service
from stoker.service.errors import Refusal
from stoker.store.database import Store
from stoker.store.queries import Page
from stoker.store.reader import Reader
from stoker.store.transaction import Transaction


def deployments_metadata(
    store: Store, project_id: str, server_id: str, *, for_guest: bool = False
) -> list[Json]:
    """What a server is to run. Only a guest's first sight of a run costs a write."""
    with store.read() as reader:
        offered = reader.offered(project_id, server_id)
    if for_guest and any(deployment.fetched_at is None for deployment, _ in offered):
        with store.write(project_id=project_id) as transaction:
            offered = transaction.offered(project_id, server_id)
            new = (deployment for deployment, _ in offered if deployment.fetched_at is None)
            transaction.put(*(replace(deployment, fetched_at=time.time()) for deployment in new))
    return show_offer([config for _, config in offered])


def configs(service: Service, project_id: str | None, page: Page) -> list[Config]:
    with service.store.read() as reader:
        return reader.configs(project_id, page)


def config(service: Service, caller: Caller, config_id: str) -> Config:
    with service.store.read() as reader:
        return _config(reader, caller, config_id)


def create_config(
    service: Service, caller: Caller, inputs: list[Json], outputs: list[Json], **fields: Any
) -> Config:
    """An input may carry its `value`, as those of a config that is ready to deploy do."""
    reader = ValueReader(Place().below, lambda kind, name, strict: name)
    bare = [{key: value for key, value in item.items() if key != "value"} for item in inputs]
    schema = {"inputs": INPUTS, "outputs": OUTPUTS}
    typed = reader.read_map(schema, {"inputs": bare, "outputs": outputs})
    if reader.problems:
        raise Refusal("; ".join(map(str, reader.problems)), "HTTPBadRequest")
    try:
        declared = declared_inputs(typed["inputs"])
    except ValueError as error:
        raise Refusal(str(error), "HTTPBadRequest") from error
    for item, given in zip(declared, inputs, strict=True):
        item |= {"value": given["value"]} if "value" in given else {}
    made = Config(
        project_id=caller.project_id,
        inputs=declared,
        outputs=typed["outputs"],
        created_at=time.time(),
        **fields,
    )
    with service.store.write(project_id=caller.project_id) as transaction:
        transaction.put(made)
    return made


def delete_config(service: Service, caller: Caller, config_id: str) -> None:
    with service.store.write(project_id=caller.project_id) as transaction:
        found = _config(transaction, caller, config_id)
        # Another project's adoption can name this id too, though it gets nothing by it.
        homes = [
            transaction.one(Stack, id=item.stack_id, project_id=caller.project_id)
            for item in transaction.all(Object, physical_id=config_id)
        ]
        deployed = transaction.one(Deployment, config_id=config_id)
        if deployed or any(homes):
            message = f"Software config with id {config_id} can not be deleted as it is referenced."
            raise Refusal(message, "InvalidRestrictedAction")
        transaction.remove(found)


def deployments(service: Service, caller: Caller, server_id: str | None) -> list[Deployment]:
    of_server = {"server_id": server_id} if server_id else {}
    with service.store.read() as reader:
        return reader.all(Deployment, project_id=caller.project_id, **of_server)


def deployment(service: Service, caller: Caller, deployment_id: str) -> Deployment:
    """No stack watches for the answer to one made through the API, so this looks in Swift."""
    with service.store.read() as reader:
        found = _deployment(reader, caller, deployment_id)
        offer = reader.one(Config, id=found.config_id)
    if offer is None or found.object_id or found.status != Status.IN_PROGRESS:
        return found
    inputs = {item["name"]: item.get("value") for item in offer.inputs}
    if inputs.get("deploy_signal_transport") != "TEMP_URL_SIGNAL":
        return found
    mailbox = Mailbox.at(service.tenancy.for_caller(caller), str(inputs.get("deploy_signal_id")))
    try:
        body = next(filter(None, reversed(mailbox.read())), None)  # the client creates it empty
        done = body and answered(found, offer, body, time.time())
    except Failure as failure:
        raise Refusal(failure.message, "HTTPBadRequest") from failure
    if not done:
        return found
    answer = {"status": done.status, "reason": done.reason, "output_values": done.output_values}
    return update_deployment(service, caller, deployment_id, **answer)


def create_deployment(service: Service, caller: Caller, **fields: Any) -> Deployment:
    made = Deployment(project_id=caller.project_id, created_at=time.time(), **fields)
    with service.store.write(project_id=caller.project_id) as transaction:
        _config(transaction, caller, made.config_id)
        transaction.put(made)
    _publish(service, caller, made)
    return made


def update_deployment(
    service: Service, caller: Caller, deployment_id: str, **changes: Any
) -> Deployment:
    with service.store.write(project_id=caller.project_id) as transaction:
        found = _deployment(transaction, caller, deployment_id)
        if reoffered := changes.get("config_id", found.config_id) != found.config_id:
            _config(transaction, caller, changes["config_id"])
            changes["fetched_at"] = None
        found = replace(found, updated_at=time.time(), **changes)
        transaction.put(found)
        root_id = _tell_its_stack(transaction, found)
    if root_id:
        service.wake(root_id)
    if reoffered:
        _publish(service, caller, found)
    return found


def delete_deployment(service: Service, caller: Caller, deployment_id: str) -> None:
    with service.store.write(project_id=caller.project_id) as transaction:
        transaction.remove(found := _deployment(transaction, caller, deployment_id))
        root_id = _tell_its_stack(transaction, found)
    if root_id:
        service.wake(root_id)
    _publish(service, caller, found)


def _config(reader: Reader, caller: Caller, config_id: str) -> Config:
    if found := reader.one(Config, id=config_id, project_id=caller.project_id):
        return found
    raise Refusal(f"Software config with id {config_id} not found", "NotFound")


def _deployment(reader: Reader, caller: Caller, deployment_id: str) -> Deployment:
    if found := reader.one(Deployment, id=deployment_id, project_id=caller.project_id):
        return found
    raise Refusal(f"Deployment with id {deployment_id} not found", "NotFound")


def _tell_its_stack(transaction: Transaction, changed: Deployment) -> str | None:
    """Returns the root to wake, if a resource may be waiting for the deployment."""
    item = transaction.one(Object, id=changed.object_id) if changed.object_id else None
    if item is None or (stack := transaction.one(Stack, id=item.stack_id)) is None:
        return None
    transaction.put(
        Signal(
            kind=SignalKind.RECHECK,
            root_id=stack.root_id,
            stack_id=stack.id,
            resource=item.resource,
            object_id=item.id,
            received_at=time.time(),
        )
    )
    return stack.root_id


def _publish(service: Service, caller: Caller, changed: Deployment) -> None:
    def offered(server_id: str) -> list[Config]:
        with service.store.read() as reader:
            return [each for _, each in reader.offered(changed.project_id, server_id)]

    with service.store.read() as reader:
        server = reader.server(changed.project_id, changed.server_id)
    if server and "document" in server.data:
        for pause in (0, 1):  # the collector misses a change within the same second as the last
            time.sleep(pause)
            write_polled(service.tenancy.for_caller(caller), server, offered)
