"""`drift`, `repair` and `heal`."""

from typing import Any

import typer

from stoker.cli.applying import approval, carry_out
from stoker.cli.client import Client
from stoker.cli.commands.arguments import Consent
from stoker.cli.errors import DIFFERS, CommandFailed
from stoker.cli.findings import show_drift
from stoker.cli.options import Invocation
from stoker.cli.terminal import Terminal, counted, local_time

Json = dict[str, Any]


def drift(invocation: Invocation, name: str) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        path = client.route(name)
        with terminal.busy("Looking at the cloud"):
            found = client.get(*path, "drift")
    if not terminal.as_json:
        show_drift(terminal, found["drift"])
    if found["drift"]["unknown"] and not found["drift"]["drifted"]:
        unknown = counted(len(found["drift"]["unknown"]), "object")
        raise CommandFailed(f"No drift was found, but {unknown} went unchecked.", result=found)
    terminal.document(found)
    if found["drift"]["drifted"]:
        raise typer.Exit(DIFFERS)


def repair(invocation: Invocation, name: str, consent: Consent, *, verbose: bool) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        path = client.route(name)
        with terminal.busy("Planning"):
            plan = client.get(*path, "repair")["plan"]

        def submit() -> None:
            client.send("POST", *path, "repair", body=approval(plan, consent))

        carry_out(client, terminal, plan, submit, consent, verbose=verbose)
        terminal.document({"plan": plan, "stack": client.get(*path)["stack"]})


def heal(invocation: Invocation, name: str, wish: Json | None, *, off: bool) -> None:
    """With neither a wish nor `off`, it only tells how things stand."""
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        path = *client.route(name), "healing"
        if wish or off:
            found = client.send("DELETE" if off else "PUT", *path, body=wish)
        else:
            found = client.get(*path)
        _show_healing(terminal, path[1], found["healing"])
        if found["healing"]["state"] == "on" and not client.outlasts_command:
            terminal.say(("It needs `stoker serve` running.", "yellow"))
    terminal.document(found)


def _show_healing(terminal: Terminal, name: str, healing: Json) -> None:
    if healing["state"] == "off":
        terminal.say(f"Self-healing of {name} is off.")
        return
    if healing["state"] == "stopped":
        terminal.paragraph(healing["note"], "red")
        terminal.say(f"To start it again: stoker heal {name} --every {healing['every']}")
        return
    pace = f"every {healing['every']} s, {counted(healing['at_once'], 'member')} at a time"
    terminal.say(f"Self-healing of {name} is ", ("on", "bold green"), f": {pace}.")
    rows = {
        "Groups": ", ".join(healing["groups"]) or "none, so there is nothing to heal yet",
        "Last round": healing["last_round_at"] and local_time(healing["last_round_at"]),
        "Replacing": ", ".join(healing["mending"]),
        "Note": healing["note"],
    }
    terminal.columns((((key, "dim"), text) for key, text in rows.items() if text), indent=2)
