"""`import`: from Heat, one stack or all, and from objects that were made by hand."""

import copy
import getpass
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from keystoneauth1.exceptions import ClientException
from keystoneauth1.identity.v3 import Token
from keystoneauth1.session import Session

from stoker.cli.client import Client
from stoker.cli.errors import CommandFailed, NotFound, WrongUsage
from stoker.cli.heat import Heat, masked
from stoker.cli.import_view import show_import
from stoker.cli.options import Invocation
from stoker.cli.sources import Sources
from stoker.cli.terminal import Terminal, counted, harmless

Json = dict[str, Any]

STILL_IN_HEAT = (
    "Heat still has what was imported. Do not update or delete it there: a delete would take its "
    "objects along. Retire it as docs/moving-from-heat.md says."
)
OPERATORS_TRUST = (
    "Each stack acts through a trust from you, until a member of its project changes it. "
    "Keep your role in that project until then."
)


class Mover(Client):
    """The login that it uses for Stoker also serves for Heat."""

    def heat(self, url: str) -> Heat:
        return Heat(url, self._login)

    def in_project(self, project_id: str) -> Self:
        """The same user in another project, where the stack's objects and its trust belong."""
        login: Any = self._login
        if project_id == login.get_project_id():
            return self
        other = copy.copy(self)
        try:
            auth_url = login.get_endpoint(service_type="identity", version=(3, 0))
            proof = Token(auth_url, login.get_token(), project_id=project_id)
            other._login = Session(proof, login.session, verify=login.verify, cert=login.cert)
            other._login.get_token()
        except ClientException:
            raise CommandFailed(
                f"Could not log in to its project. Run `openstack role add --project {project_id} "
                f"--user {login.get_user_id()} member`, or let its owner import it."
            ) from None
        return other

    def has(self, stack_id: str) -> bool:
        try:
            stack = self.get("stacks", stack_id, resolve_outputs=False)["stack"]
        except NotFound:
            return False
        return bool(stack["stack_status"] != "DELETE_COMPLETE")


@dataclass(frozen=True)
class FromHeat:
    invocation: Invocation
    url: str
    parameters: Mapping[str, str]
    dry_run: bool

    def one(self, name: str, *, verbose: bool) -> None:
        terminal = self.invocation.terminal
        with Mover(self.invocation.settings, terminal) as client:
            heat = client.heat(self.url)
            outline = heat.outline(name)
            if client.has(outline["id"]):
                terminal.say(f"{outline['name']} is already imported.")
                terminal.document({"import": None})
                return
            done = self._move(client, heat, outline, self.parameters)
            show_import(terminal, done, verbose=verbose)
            if not self.dry_run:
                terminal.say((STILL_IN_HEAT, "yellow"))
            _remind(terminal, client, [done])
        terminal.document({"import": done})

    def all(self, *, everywhere: bool, verbose: bool) -> None:
        """Each stack moves whole or not at all, so a second run takes up the rest."""
        terminal, results = self.invocation.terminal, []
        with Mover(self.invocation.settings, terminal) as client:
            for listed in client.heat(self.url).stacks(everywhere=everywhere):
                name, project = listed["stack_name"], listed["project"]
                title = f"{name} (project {project})" if everywhere else name
                result = {"stack_name": name, "stack_id": listed["id"], "project_id": project}
                try:
                    result |= self._move_listed(client.in_project(project), listed)
                except CommandFailed as error:
                    result |= {"outcome": "failed", **error.document()}
                    terminal.say(("✗ ", "red"), (title, "bold"))
                    terminal.problems(error.problems)
                    terminal.paragraph(str(error), indent=2)
                else:
                    terminal.say(("✓ ", "green"), (title, "bold"), f"  {result['outcome']}")
                results.append(result)
            moved = [each["import"] for each in results if "import" in each]
            for done in moved:
                show_import(terminal, done, verbose=verbose)
            if moved and not self.dry_run:
                terminal.say((STILL_IN_HEAT, "yellow"))
            _remind(terminal, client, moved)
            if everywhere and moved and not self.dry_run:
                terminal.say((OPERATORS_TRUST, "yellow"))
        if failed := sum(each["outcome"] == "failed" for each in results):
            message = f"{failed} of {counted(len(results), 'stack')} stayed in Heat alone."
            raise CommandFailed(f"{message} Run this again for those.", result={"imports": results})
        if not results:
            terminal.say("Heat has no stacks to import.")
        terminal.document({"imports": results})

    def _move_listed(self, client: Mover, listed: Json) -> Json:
        if client.has(listed["id"]):
            return {"outcome": "already imported"}
        heat, own = client.heat(self.url), f"{listed['stack_name']}/"
        outline = heat.outline(listed["id"])
        hidden, given = masked(outline["environment"]), self.parameters
        values = {name: given[name] for name in hidden if name in given}
        values |= {key.removeprefix(own): given[key] for key in given if key.startswith(own)}
        done = self._move(client, heat, outline, values)
        return {"outcome": "can be imported" if self.dry_run else "imported", "import": done}

    def _move(self, client: Mover, heat: Heat, outline: Json, given: Mapping[str, str]) -> Json:
        terminal, name = self.invocation.terminal, outline["name"]
        unknown = [each for each in masked(outline["environment"]) if each not in given]
        body = {key: outline[key] for key in ("timeout_mins", "disable_rollback")}
        body |= {"parameters": {**given, **_ask(terminal, name, unknown)}, "dry_run": self.dry_run}
        with terminal.busy("Reading Heat and the cloud"):
            return _send(client, body | {"heat_stack": heat.whole(outline)})


def by_hand(invocation: Invocation, sources: Sources, options: Json, *, verbose: bool) -> None:
    terminal, body = invocation.terminal, sources.request | options
    with Mover(invocation.settings, terminal) as client:
        with terminal.busy("Reading the cloud"):
            done = sources.judged(lambda: client.send("POST", "imports", body=body)["import"])
        show_import(terminal, done, verbose=verbose)
        _remind(terminal, client, [done])
    terminal.document({"import": done})


def _send(client: Client, body: Json) -> Json:
    try:
        done: Json = client.send("POST", "imports", body=body)["import"]
    except CommandFailed as error:
        if not (errors := [each for each in error.problems if not each["warning"]]):
            raise
        message = f"{counted(len(errors), 'error')}. Nothing was changed."
        raise CommandFailed(message, errors) from None
    return done


def _ask(terminal: Terminal, stack: str, names: list[str]) -> dict[str, str]:
    if not names:
        return {}
    why = f"Heat hides these parameters of {stack}, and its export is off: {', '.join(names)}."
    if not sys.stdin.isatty():
        raise WrongUsage(f"{why} Give each with -P or --parameter-file. Nothing was changed.")
    terminal.aside().say(why)
    try:
        return {name: getpass.getpass(f"  {harmless(name)}: ") for name in names}
    except EOFError:
        raise KeyboardInterrupt from None


def _remind(terminal: Terminal, client: Client, imports: list[Json]) -> None:
    kept = [done for done in imports if not done["dry_run"]]
    if any(done["callers"] for done in kept) and not client.outlasts_command:
        terminal.say(("Alarms and polling guests need `stoker serve` running.", "yellow"))
