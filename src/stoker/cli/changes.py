"""`plan`, `up` and `down`."""

import shlex
from pathlib import Path
from typing import Any

from stoker.cli import plan_file
from stoker.cli.applying import is_wanted, resumable, stop_if_impossible, wait
from stoker.cli.client import Client, route_of
from stoker.cli.commands.arguments import Consent
from stoker.cli.errors import CommandFailed, Conflict, NotFound, WrongUsage
from stoker.cli.options import Invocation
from stoker.cli.plan_view import show_plan
from stoker.cli.reading import show_outputs
from stoker.cli.sources import Sources
from stoker.cli.terminal import Terminal

Json = dict[str, Any]

MOST_ROUNDS = 5  # of planning again, for a stack that moves while its plan is read


def plan(
    invocation: Invocation,
    name: str,
    sources: Sources,
    options: Json,
    *,
    verbose: bool,
    out: Path | None = None,
) -> bool:
    """Returns whether `up` would change anything."""
    terminal, request = invocation.terminal, _request(name, sources, options)
    with Client(invocation.settings, terminal) as client:
        found = _plan(client, terminal, request, sources)
    if not terminal.as_json:
        show_plan(terminal, found, verbose=verbose)
    stop_if_impossible(found, force=True)
    if any(need["exceeded"] for need in found["quota"]):
        terminal.say("`stoker up` will stop at this, unless it is given --force.")
    if out is not None:
        plan_file.save(out, request, found["digest"])
        terminal.say()
        terminal.say(f"Saved to {out}. It holds hidden parameters too, so only you can read it.")
        terminal.say("To apply it: ", (f"stoker up --plan {shlex.quote(str(out))}", "bold"))
    terminal.document({"plan": found})
    return not found["settled"]


def up(
    invocation: Invocation,
    name: str,
    sources: Sources,
    options: Json,
    *,
    yes: bool,
    verbose: bool,
    allow_data_loss: bool = False,
    force: bool = False,
) -> None:
    terminal, request = invocation.terminal, _request(name, sources, options)
    consent = Consent(yes=yes, allow_data_loss=allow_data_loss, force=force)
    with Client(invocation.settings, terminal) as client:
        for rounds_left in reversed(range(MOST_ROUNDS)):
            found = _plan(client, terminal, request, sources)
            try:
                stack_id = _start(
                    client, terminal, request | {"despite_scaling": True}, found, consent, verbose
                )
                break
            except Conflict as conflict:
                if not rounds_left:
                    raise
                terminal.say((f"{conflict} Planning again.", "yellow"))
        _see_through(client, terminal, found, stack_id)


def up_saved(
    invocation: Invocation, name: str | None, path: Path, consent: Consent, *, verbose: bool
) -> None:
    terminal, (request, digest) = invocation.terminal, plan_file.load(path)
    if name not in (None, request["stack_name"]):
        raise WrongUsage(f"{path} is a plan for {request['stack_name']}, not for {name}.")
    with Client(invocation.settings, terminal) as client:
        found = _plan(client, terminal, request | {"digest": digest})
        if found["outdated"] and not found["under_way"]:
            message = f"{found['outdated']['message']} Nothing was changed.\nMake a new plan."
            raise CommandFailed(message, result={"plan": found})
        stack_id = _start(client, terminal, request, found, consent, verbose)
        _see_through(client, terminal, found, stack_id)


def down(invocation: Invocation, name: str, *, yes: bool, verbose: bool) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        try:
            stack = client.stack(name)
            found = client.get("plans", stack["id"], "delete")["plan"]
        except NotFound:
            # An interrupted delete may have finished before it could be asked for again.
            if not (deleted := client.stacks(name=name, show_deleted=True, limit=1)):
                raise
            terminal.say(f"{name} is already deleted.")
            terminal.document({"plan": None, "stack": deleted[0]})
            return
        path = route_of(stack)
        # To ask for a stack's end is to ask for that of its data. `protect` guards against it.
        if is_wanted(terminal, found, Consent(yes=yes, allow_data_loss=True), verbose=verbose):
            with resumable(client):
                client.send("DELETE", *path)
        wait(client, terminal, found, stack["id"], "DELETE_COMPLETE")
        terminal.document({"plan": found, "stack": client.get(*path)["stack"]})


def _request(name: str, sources: Sources, options: Json) -> Json:
    given = {key: value for key, value in options.items() if value is not None}
    return sources.request | given | {"stack_name": name}


def _plan(
    client: Client, terminal: Terminal, request: Json, sources: Sources | None = None
) -> Json:
    def ask() -> Json:
        found: Json = client.send("POST", "plans", body=request)["plan"]
        return found

    with terminal.busy("Planning"):
        found = sources.judged(ask) if sources else ask()
    terminal.problems(found["warnings"])
    return found


def _start(
    client: Client, terminal: Terminal, request: Json, found: Json, consent: Consent, verbose: bool
) -> str:
    """Returns the stack's id."""
    if not is_wanted(terminal, found, consent, verbose=verbose):
        return str(found["stack_id"])
    body = request | {"digest": found["digest"], "force": consent.force}
    with resumable(client), terminal.busy("Checking that the plan still holds"):
        return str(client.send("POST", "plans", "apply", body=body)["stack"]["id"])


def _see_through(client: Client, terminal: Terminal, found: Json, stack_id: str) -> None:
    if not found["settled"]:
        wait(client, terminal, found, stack_id, f"{found['action'].upper()}_COMPLETE")
    stack = client.get("stacks", found["stack_name"], stack_id)["stack"]
    show_outputs(terminal, stack)
    if found["callers"] and not client.outlasts_command:
        terminal.say()
        terminal.say(("Its alarms and polling guests need `stoker serve` running.", "yellow"))
    terminal.document({"plan": found, "stack": stack})
