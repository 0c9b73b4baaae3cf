"""Reads a live stack from Heat's ordinary API, into the form of Heat's export."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import requests
from keystoneauth1.exceptions import ClientException
from keystoneauth1.session import Session

from stoker.app.settings import is_loopback
from stoker.cli.errors import CommandFailed, NotFound, WrongUsage
from stoker.hot.environment import Environment
from stoker.hot.values import MASK

Json = dict[str, Any]

TIMEOUTS = (10, 300)
PAGE = 200
# By type: the attributes that hold what Heat generated, and their names in its export.
KEPT = {
    "OS::Heat::RandomString": {"value": "value"},
    "OS::Nova::KeyPair": {"private_key": "private_key"},
    "OS::Barbican::Order": {"private_key": "private_key"},
    "OS::Heat::ResourceGroup": {"removed_rsrc_list": "name_blacklist"},
    "OS::Heat::SwiftSignalHandle": {"endpoint": "endpoint"},
    "OS::Heat::WaitConditionHandle": {"signal": "swift_signal_url"},
}
WITH_METADATA = re.compile(r".*(WaitConditionHandle|::Server|::DeployedServer)")
DEPLOYMENTS = ("OS::Heat::SoftwareDeployment", "OS::Heat::StructuredDeployment")


class Refused(CommandFailed):
    """Heat does not allow it: by its policy, or because a feature is off."""


@contextmanager
def _in_heats_form() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise CommandFailed("The address in --from-heat does not answer as Heat does.") from error


class Heat:
    """It only reads, and sends the token nowhere but to the address that it was given."""

    def __init__(self, url: str, login: Session) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise WrongUsage("--from-heat needs Heat's address, such as https://HOST:8004/v1.")
        self._url, self._login = re.sub(r"/v1(/[^/]+)?$", "", url.rstrip("/")), login
        self._http = requests.Session()
        self._http.trust_env = not is_loopback(parts.hostname)

    @_in_heats_form()
    def stacks(self, *, everywhere: bool) -> list[Json]:
        """Each has its `project`. Heat lists every project's to an administrator, unasked."""
        own = self._login.get_project_id()
        try:
            found = list(self._listing({"global_tenant": True} if everywhere else {}))
        except Refused:
            proof: Any = self._login.auth
            if not everywhere or "admin" not in proof.get_access(self._login).role_names:
                raise
            found = list(self._listing({}))
        found = [each | {"project": each.get("project") or own} for each in found]
        return [each for each in found if everywhere or each["project"] == own]

    @_in_heats_form()
    def outline(self, name_or_id: str) -> Json:
        """All but the resources. Hidden parameters are masked, unless the export is allowed."""
        try:
            location = self._send("stacks", name_or_id).headers.get("Location", "")
        except NotFound:
            raise NotFound(f'Heat at {self._url} has no stack named "{name_or_id}".') from None
        place = _place(location)
        stack = self._show(place)
        if stack.get("parent"):
            raise CommandFailed(f"{place[1]} is nested. Import the stack that it is part of.")
        action, _, status = stack["stack_status"].partition("_")
        if status == "IN_PROGRESS":
            raise CommandFailed(f"{place[1]} is {action}_{status} in Heat. Let that end first.")
        environment = self._get(*place, "environment")
        if masked(environment):
            with suppress(Refused):
                environment = self._get(*place, "export")["environment"]
        files = self._get(*place, "files")
        return {
            "id": stack["id"],
            "name": stack["stack_name"],
            "project_id": (stack.get("parameters") or {}).get("OS::project_id"),
            "action": action,
            "status": status,
            "created_at": _seconds(stack),
            "updated_time": stack.get("updated_time"),
            "tags": stack.get("tags") or None,
            "timeout_mins": stack.get("timeout_mins"),
            "disable_rollback": stack.get("disable_rollback"),
            "template": self._get(*place, "template"),
            "environment": environment,
            "files": {key: _text(content) for key, content in files.items()},
        }

    @_in_heats_form()
    def whole(self, outline: Json) -> Json:
        place = "stacks", outline["name"], outline["id"]
        resources = self._resources(place, Environment.from_dict(outline["environment"]))
        stack, was = self._show(place), f"{outline['action']}_{outline['status']}"
        if (stack["stack_status"], stack.get("updated_time")) != (was, outline["updated_time"]):
            raise CommandFailed(f"{outline['name']} changed in Heat while it was read. Try again.")
        if any(MASK in (each.get("resource_data") or {}).values() for each in _all(resources)):
            raise CommandFailed("Heat shows generated secrets only to a user who may export.")
        return outline | {"resources": resources}

    def _resources(self, place: tuple[str, ...], environment: Environment) -> Json:
        """From the oldest to the newest, as Heat ranks a group's members."""
        listed = self._get(*place, "resources")["resources"]
        listed.sort(key=lambda each: (_seconds(each) or 0, each["resource_name"]))
        return {each["resource_name"]: self._resource(place, each, environment) for each in listed}

    def _resource(self, place: tuple[str, ...], listed: Json, environment: Environment) -> Json:
        name, physical_id = listed["resource_name"], listed.get("physical_resource_id")
        kind = environment.resolve_type(listed["resource_type"], name)
        action, _, status = listed["resource_status"].partition("_")
        found = {"action": action, "status": status, "created_at": _seconds(listed)}
        if action == "INIT":
            return found
        found["resource_id"], own = physical_id or None, (*place, "resources", name)
        if kept := KEPT.get(kind):
            shown = self._get(*own, with_attr=list(kept))["resource"].get("attributes") or {}
            found["resource_data"] = {key: _kept(shown.get(it)) for it, key in kept.items()}
        if WITH_METADATA.fullmatch(kind):
            found["metadata"] = self._get(*own, "metadata")["metadata"]
        if kind in DEPLOYMENTS and physical_id:
            with suppress(NotFound):  # none of its actions has come up yet
                run = self._get("software_deployments", physical_id)["software_deployment"]
                config = self._get("software_configs", run["config_id"])["software_config"]
                found["last_run"] = run | {"config": config}
        for link in listed.get("links", ()):
            if link["rel"] == "nested":
                inner = _place(link["href"])
                # An alarm resizes a group without a word to the stack that it is in.
                if (state := self._show(inner)["stack_status"]).endswith("IN_PROGRESS"):
                    raise CommandFailed(f"{inner[1]} is {state} in Heat. Let that end first.")
                members = self._resources(inner, environment.for_child(name, {}))
                found |= {"name": inner[1], "id": inner[2], "resources": members}
        return found

    def _listing(self, query: Json) -> Iterator[Json]:
        query = query | {"show_hidden": True, "limit": PAGE, "sort_dir": "asc"}
        while page := self._get("stacks", **query)["stacks"]:
            yield from page
            if query.get("marker") == page[-1]["id"]:
                raise CommandFailed(f"{self._url} lists the same stacks over and over.")
            query["marker"] = page[-1]["id"]

    def _show(self, place: tuple[str, ...]) -> Json:
        stack: Json = self._get(*place, resolve_outputs=False)["stack"]
        return stack

    def _get(self, *path: str, **query: Any) -> Json:
        document: Json = self._send(*path, **query).json()
        return document

    def _send(self, *path: str, **query: Any) -> requests.Response:
        login = self._login
        try:
            steps = (quote(step, safe="") for step in (login.get_project_id() or "", *path))
            reply = self._http.get(
                "/".join((self._url, "v1", *steps)),
                params=query,
                headers={"X-Auth-Token": login.get_token() or "", "Accept": "application/json"},
                verify=login.verify if login.verify is not None else True,
                allow_redirects=False,
                timeout=TIMEOUTS,
            )
        except ClientException as error:
            raise CommandFailed(f"Could not log in: {error}") from error
        except requests.RequestException as error:
            message = f"No answer from Heat at {self._url} ({type(error).__name__})."
            raise CommandFailed(message) from error
        if reply.ok:
            return reply
        said = reply.reason
        with suppress(ValueError, LookupError, TypeError):
            said = reply.json()["error"]["message"]
        kind = {400: Refused, 403: Refused, 404: NotFound}.get(reply.status_code, CommandFailed)
        raise kind(f"Heat answered {reply.status_code} for {'/'.join(path)}: {said}")


def masked(environment: Json) -> list[str]:
    sections = (environment.get(key) or {} for key in ("parameters", "parameter_defaults"))
    return sorted({name for each in sections for name, value in each.items() if value == MASK})


def _place(link: str) -> tuple[str, str, str]:
    """Only the stack's name and id are taken from a link, and never its host."""
    if not (found := re.search(r"/stacks/([^/]+)/([^/?]+)(\?.*)?$", link)):
        raise ValueError("no link to a stack")
    return "stacks", unquote(found[1]), unquote(found[2])


def _kept(value: Any) -> str | None:
    """An attribute, as the export would have it."""
    if isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, str) and value.startswith('{"alarm_url"') and "temp_url_sig" in value:
        return str(json.loads(value)["alarm_url"])
    return value if isinstance(value, str) else None


def _seconds(shown: Json) -> float | None:
    written = shown.get("creation_time")
    return datetime.fromisoformat(written).replace(tzinfo=UTC).timestamp() if written else None


def _text(content: Any) -> str:
    return content if isinstance(content, str) else json.dumps(content)


def _all(resources: Json) -> Iterator[Json]:
    for each in resources.values():
        yield each
        yield from _all(each.get("resources") or {})
