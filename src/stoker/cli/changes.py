"""`plan`, `up` and `down`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from stoker.cli.client import Client
from stoker.cli.errors import CommandFailed, NotFound
from stoker.cli.options import Invocation
from stoker.cli.plan_view import show_plan
from stoker.cli.progress import follow
from stoker.cli.reading import show_outputs
from stoker.cli.sources import Sources
from stoker.cli.terminal import Terminal, counted

Json = dict[str, Any]


def plan(
    invocation: Invocation, name: str, sources: Sources, options: Json, *, verbose: bool
) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        found = _plan(client, terminal, name, sources, options)
    if not terminal.as_json:
        show_plan(terminal, found, verbose=verbose)
    _stop_if_refused(found)
    terminal.document({"plan": found})


def up(
    invocation: Invocation, name: str, sources: Sources, options: Json, *, yes: bool, verbose: bool
) -> None:
    terminal = invocation.terminal
    options = {key: value for key, value in options.items() if value is not None}
    with Client(invocation.settings, terminal) as client:
        found = _plan(client, terminal, name, sources, options)
        stack_id, body = found["stack_id"], sources.request | options
        if found["under_way"]:
            _wait(client, terminal, found, stack_id, resumed=True)
        else:
            show_plan(terminal, found, verbose=verbose)
            _stop_if_refused(found)
            if not found["settled"]:
                if found["counts"] or found["supersedes"]:
                    _ask(terminal, f"{found['action'].capitalize()} {name}?", yes)
                with _resumable(client):
                    stack_id = _submit(client, name, stack_id, body)
                _wait(client, terminal, found, stack_id)
        stack = client.get("stacks", name, stack_id)["stack"]
        show_outputs(terminal, stack)
        if found["callers"] and not client.outlasts_command:
            terminal.say()
            terminal.say(("Its alarms and polling guests need `stoker serve` running.", "yellow"))
    terminal.document({"plan": found, "stack": stack})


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
        path = "stacks", stack["stack_name"], stack["id"]
        if not found["under_way"]:
            show_plan(terminal, found, verbose=verbose)
            _ask(terminal, f"Delete {stack['stack_name']}?", yes)
            with _resumable(client):
                client.send("DELETE", *path)
        _wait(client, terminal, found, stack["id"], resumed=found["under_way"])
        terminal.document({"plan": found, "stack": client.get(*path)["stack"]})


def _plan(client: Client, terminal: Terminal, name: str, sources: Sources, options: Json) -> Json:
    body = sources.request | options | {"stack_name": name}
    with terminal.busy("Planning"):
        found = sources.judged(lambda: client.send("POST", "plans", body=body)["plan"])
    terminal.problems(found["warnings"])
    return found


def _stop_if_refused(found: Json) -> None:
    if refused := found["counts"].get("refuse"):
        message = f"{counted(refused, 'resource')} would fail. Nothing was changed."
        raise CommandFailed(message, result={"plan": found})


def _ask(terminal: Terminal, question: str, yes: bool) -> None:
    if not yes and not terminal.confirm(question):
        raise CommandFailed("Nothing was changed.")


def _submit(client: Client, name: str, stack_id: str | None, body: Json) -> str:
    if stack_id is not None:
        client.send("PUT", "stacks", name, stack_id, body=body)
        return stack_id
    body = {key: value for key, value in body.items() if key != "converge"}
    return str(client.send("POST", "stacks", body=body | {"stack_name": name})["stack"]["id"])


def _wait(
    client: Client, terminal: Terminal, found: Json, stack_id: str, *, resumed: bool = False
) -> None:
    name, action = found["stack_name"], found["action"]
    with _resumable(client):
        if resumed:
            terminal.say(f"This {action} of {name} is already under way. Following it.")
        terminal.say()
        stack, seconds = follow(client, terminal, stack_id)
    status = stack["stack_status"]
    if status != f"{action.upper()}_COMPLETE":
        message = f"{name} is {status}: {stack['stack_status_reason']}"
        raise CommandFailed(message, result={"plan": found, "stack": stack})
    terminal.say()
    terminal.say((f"{action.capitalize()}d {name}", "bold green"), f" in {seconds:.1f} s.")


@contextmanager
def _resumable(client: Client) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        state = "The server carries on" if client.outlasts_command else "Nothing is lost"
        message = f"Interrupted. {state}: run the same command again to see it through."
        raise CommandFailed(message) from None
