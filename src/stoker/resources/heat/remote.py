"""OS::Heat::Stack: a stack that another orchestration service runs."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from stoker.cloud.abroad import verification
from stoker.cloud.api import segment
from stoker.cloud.errors import Busy, CloudError, Conflict, Refused
from stoker.hot.problems import Problem
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Cloud, Context, StackFacts
from stoker.model.records import Json, Object
from stoker.model.schema import Attribute, Boolean, Integer, Map, String
from stoker.model.steps import Failure, Remember, Steps, Wait
from stoker.model.types import Created, ResourceType

SERVICE = "orchestration"
# Heat may answer before its new status shows, and its times tell only seconds apart.
SHOWS_WITHIN = 5
# Heat reports this alone. Another Stoker adds all that follows from the section's absence.
BAD_SECTION = re.compile(r"The template section is invalid: [\w-]+")


class Remote:
    """The orchestration API that a `context` property leads to."""

    def __init__(self, cloud: Cloud, place: Json) -> None:
        verify = verification(place.get("ca_cert"), insecure=place.get("insecure", False))
        self.cloud = cloud.elsewhere(
            place.get("region_name"), place.get("credential_secret_id"), verify
        )
        self.api = self.cloud.api(SERVICE)
        self.options = {} if verify is None else {"verify": verify}

    @classmethod
    def of(cls, context: Context) -> "Remote":
        return cls(context.cloud, context.properties.get("context", {}))

    def get(self, path: str, **params: Any) -> Any:
        return self.api.read(path, params=params, **self.options)

    def write(self, method: str, path: str, body: Json | None = None) -> Any:
        try:
            reply = self.api.send(method, path, json=body, **self.options)
        except Conflict as error:
            if error.kind != "ActionInProgress":
                raise
            raise Busy(str(error), error.status) from error
        return reply.json() if reply.status_code in (200, 201) and reply.content else None


def _outputs(context: Context) -> Json:
    return {each["output_key"]: each["output_value"] for each in context.seen.get("outputs", ())}


class RemoteStack(ResourceType):
    """A stack in another region or cloud. It gets this stack's files and environment."""

    name = "OS::Heat::Stack"
    service = SERVICE
    passes_files_on = True
    properties = {
        "context": Map(
            "Where the stack is. By default, in this region.",
            update=True,
            of={
                "region_name": String("The region."),
                "credential_secret_id": String(
                    'A Barbican secret with a login to another cloud: JSON with "auth_type" '
                    'and "auth".',
                    update=True,
                ),
                "ca_cert": String("The certificate of the authority to trust.", update=True),
                "insecure": Boolean("Trust any certificate.", default=False, update=True),
            },
        ),
        "template": String("The text of its template.", required=True, update=True),
        "parameters": Map("Values for its parameters.", default={}, update=True),
        "timeout": Integer("The minutes that it may take.", update=True),
    }
    attributes = {
        "stack_name": Attribute("string", "Its name."),
        "outputs": Attribute(
            "map", "Its outputs.", _outputs, follows=("template", "parameters", "files")
        ),
    }

    def normalize(self, properties: Json) -> Json:
        if (place := properties.get("context", {})) is UNKNOWN:
            return properties
        return properties | {"context": {key: value for key, value in place.items() if value}}

    def check_in_place(
        self, home: StackFacts, resource: str, properties: Json, cloud: Cloud | None
    ) -> Iterator[Problem]:
        if cloud is None or not is_known(place := properties["context"]):
            return
        region = place.get("region_name") or cloud.region
        at = "remote cloud" if "credential_secret_id" in place else f'region "{region}"'
        try:
            remote = Remote(cloud, place)
            if not remote.cloud.offers(SERVICE):
                raise Refused(f"public endpoint for {SERVICE} service in {region} region not found")
        except CloudError as error:
            yield Problem(f'Cannot establish connection to Heat endpoint at {at} due to "{error}"')
            return
        if is_known(template := properties["template"]):
            try:
                remote.write("POST", "/validate", {"template": template, **home.bequest(resource)})
            except CloudError as error:
                failed = f"Failed validating stack template using Heat endpoint at {at}"
                cause = found[0] if (found := BAD_SECTION.search(str(error))) else error
                yield Problem(f'{failed} due to "ERROR: {cause}"')

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        places = [each.get("context", {}) for each in (old, new)]
        moved = UNKNOWN in places or places[0].get("region_name") != places[1].get("region_name")
        return ["context"] if moved else []

    def outgrown(self, context: Context, wanted: Json) -> Mapping[str, Any]:
        """Another login may lead to the same project, as when a password is changed, or not."""
        before, after = context.properties.get("context", {}), wanted.get("context", {})
        key = "credential_secret_id"
        if not is_known(after) or before.get(key) == after.get(key) or not context.seen:
            return {}
        try:
            same = Remote(context.cloud, after).get(_url(context.object))
        except CloudError as error:
            raise Failure(f"The new credential could not be tried: {error}") from error
        return {} if same else {key: after.get(key)}

    def fault(self, seen: Json) -> str | None:
        """A stack that has only failed is mended by an update, which keeps its healthy objects."""
        return _report(seen) if seen.get("stack_status", "").startswith("DELETE") else None

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        return ["template"] if _has_failed(recorded.seen) else []

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        latest = (recorded.properties, *recorded.attempts)[-1]
        reply = Remote(cloud, latest.get("context", {})).get(_url(recorded))
        return (
            reply["stack"]
            if reply and reply["stack"]["stack_status"] != "DELETE_COMPLETE"
            else None
        )

    def find(self, context: Context) -> Sequence[str]:
        name = _name(context.object)
        listed = (Remote.of(context).get("/stacks", name=name) or {}).get("stacks", ())
        return [stack["id"] for stack in listed if stack["stack_name"] == name]

    def create(self, context: Context) -> Created:
        body = _request(context) | {"stack_name": _name(context.object), "disable_rollback": True}
        return Created(Remote.of(context).write("POST", "/stacks", body)["stack"]["id"])

    def settle(self, context: Context) -> Steps:
        if context.object.failed and _has_failed(context.seen):
            yield from self.update(context, ())
        elif context.seen["stack_status"] != "CREATE_COMPLETE":
            yield Wait("the remote stack", _is_done)

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        if "snapshot" in changed and (snapshot := context.properties.get("snapshot")):
            return _operate(context, "RESTORE", "POST", f"/snapshots/{segment(snapshot)}/restore")
        body = _request(context) | {"disable_rollback": context.stack.disable_rollback}
        converge = {"converge": True} if context.operation.converge else {}
        return _operate(context, "UPDATE", "PUT", "", body | converge)

    def delete(self, context: Context) -> Steps:
        if context.seen.get("stack_status") != "DELETE_IN_PROGRESS":
            Remote.of(context).write("DELETE", _url(context.object))
        failed = _failed_since(context)
        yield Wait("the remote stack to be deleted", lambda it: self.fault(it) and failed(it))
        raise Failure(_report(context.seen), "ResourceInError")

    def suspend(self, context: Context) -> Steps:
        return _act(context, "suspend")

    def resume(self, context: Context) -> Steps:
        return _act(context, "resume")

    def audit(self, context: Context) -> Steps:
        return _act(context, "check")

    def snapshot(self, context: Context) -> Steps:
        remote, url, name = Remote.of(context), f"{_url(context.object)}/snapshots", _turn(context)

        def ours(seen: Json) -> Json | None:
            return next((it for it in remote.get(url)["snapshots"] if it["name"] == name), None)

        if not ours(context.seen):
            remote.write("POST", url, {"name": name})
        yield Wait(
            "the remote snapshot", lambda it: (ours(it) or {}).get("status") != "IN_PROGRESS"
        )
        if not (made := ours(context.seen)) or made["status"] != "COMPLETE":
            raise Failure(f"The remote snapshot failed: {(made or {}).get('status_reason')}")
        return {"snapshot_id": made["id"], "url": url, "context": context.properties["context"]}

    def delete_snapshot(self, cloud: Cloud, data: Json) -> None:
        with suppress(Refused):  # it goes with its stack in any case
            url = f"{data['url']}/{segment(data['snapshot_id'])}"
            Remote(cloud, data["context"]).write("DELETE", url)

    def restored(self, properties: Json, data: Json) -> Json:
        return properties | {"snapshot": data["snapshot_id"]}


def _name(recorded: Object) -> str:
    """Stack names are stricter than the names of resources."""
    return re.sub(r"[^\w.-]", "-", recorded.name, flags=re.ASCII)


def _url(recorded: Object) -> str:
    """With the id alone, the service redirects, which a proxy in front of it may get wrong."""
    name = recorded.seen.get("stack_name")
    return "/".join(("/stacks", *map(segment, filter(None, (name, recorded.physical_id)))))


def _request(context: Context) -> Json:
    wanted = context.properties
    timeout = {"timeout_mins": wanted["timeout"]} if "timeout" in wanted else {}
    own = {"template": wanted["template"], "parameters": wanted["parameters"], **timeout}
    return own | context.home.bequest(context.object.resource)


def _has_failed(seen: Json) -> bool:
    return bool(seen.get("stack_status", "").endswith("_FAILED"))


def _report(seen: Json) -> str:
    return f'Went to status {seen["stack_status"]} due to "{seen.get("stack_status_reason")}"'


def _is_done(seen: Json) -> bool:
    if _has_failed(seen) or seen["stack_status"] == "ROLLBACK_COMPLETE":
        raise Failure(_report(seen), "ResourceInError")
    return bool(seen["stack_status"].endswith("_COMPLETE"))


def _moved_on(context: Context) -> Callable[[Json], bool]:
    """Tells whether an observation shows the request that has just been sent."""
    before, deadline = context.seen, context.now + SHOWS_WITHIN
    keys = ("stack_status", "updated_time")
    return lambda seen: any(seen.get(it) != before.get(it) for it in keys) or context.now > deadline


def _failed_since(context: Context) -> Callable[[Json], bool]:
    moved_on = _moved_on(context)
    return lambda seen: _has_failed(seen) and moved_on(seen)


def _turn(context: Context) -> str:
    return context.operation.id


def _operate(
    context: Context, action: str, method: str, below: str, body: Json | None = None
) -> Steps:
    if context.data.get("asked") != _turn(context):
        moved_on = _moved_on(context)
        Remote.of(context).write(method, _url(context.object) + below, body)
        yield Wait(f"the remote stack to begin its {action.lower()}", moved_on)
        yield Remember({"asked": _turn(context)})
    yield Wait(f"the remote stack's {action.lower()}", _is_done)


def _act(context: Context, action: str) -> Steps:
    status, own = context.seen["stack_status"], action.upper()
    if action == "resume" and not status.startswith(("SUSPEND", "RESUME")):
        return
    if status == f"{own}_IN_PROGRESS" or (action != "check" and status == f"{own}_COMPLETE"):
        yield Wait(f"the remote stack's {action}", _is_done)
    else:
        yield from _operate(context, own, "POST", "/actions", {action: None})
