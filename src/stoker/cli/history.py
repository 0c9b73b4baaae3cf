"""`why`, `history` and `rollback`."""

from collections.abc import Iterator
from typing import Any

from stoker.cli.applying import approval, carry_out
from stoker.cli.client import Client
from stoker.cli.commands.arguments import Consent
from stoker.cli.findings import show_why
from stoker.cli.options import Invocation
from stoker.cli.terminal import Terminal, counted, local_time, status_piece

Json = dict[str, Any]

LONGEST_VALUE = 60  # characters; --json has all of it


def why(invocation: Invocation, name: str) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        found = client.get(*client.route(name), "why")
    if not terminal.as_json:
        show_why(terminal, found["why"])
    terminal.document(found)


def history(invocation: Invocation, name: str, limit: int | None) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        found = client.get(*client.route(name), "history", limit=limit)
    width = max((len(str(entry["number"])) for entry in found["revisions"]), default=0)
    for entry in () if terminal.as_json else found["revisions"]:
        _show_entry(terminal, entry, width)
    terminal.document(found)


def rollback(
    invocation: Invocation, name: str, number: int | None, consent: Consent, *, verbose: bool
) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        path = client.route(name)
        with terminal.busy("Planning"):
            found = client.get(*path, "rollback", revision=number)
        plan, chosen = found["plan"], {"revision": found["revision"]}
        terminal.say(f"Going back to revision {found['revision']}.")

        def submit() -> None:
            client.send("POST", *path, "rollback", body=chosen | approval(plan, consent))

        carry_out(client, terminal, plan, submit, consent, verbose=verbose)
        terminal.document(found | {"stack": client.get(*path)["stack"]})


def _show_entry(terminal: Terminal, entry: Json, width: int) -> None:
    indent = width + 2
    terminal.say()
    terminal.say(
        (str(entry["number"]).rjust(width), "bold"),
        f"  {local_time(entry['created_at'])}  {entry['author'] or 'Stoker'}  ",
        status_piece(f"{entry['action']}_{entry['status']}")
        if entry["status"] != "SUPERSEDED"
        else (f"{entry['action']}, superseded", "dim"),
        ("  (present)" if entry["present"] else "", "bold"),
        hang=indent,
    )
    if entry["restores"]:
        terminal.say(f"back to revision {entry['restores']}", indent=indent)
    for line in list(_changes(entry)) or ["no change"]:
        terminal.say(line, indent=indent, hang=2)
    if entry["status"] == "FAILED":
        terminal.paragraph(entry["reason"], "red", indent=indent)
    if entry["good"] and entry["status"] != "COMPLETE":
        terminal.say("a repair completed it later", indent=indent)


def _changes(entry: Json) -> Iterator[str]:
    changes = entry["changes"]
    if entry["number"] == 1:
        sizes = {key: len(changes[f"{key}s"]) for key in ("resource", "parameter", "file")}
        yield ", ".join(counted(size, key) for key, size in sizes.items() if size) or "empty"
        return
    for noun in ("resource", "file"):
        for how in ("added", "changed", "removed"):
            if names := [it["name"] for it in changes[f"{noun}s"] if it["change"] == how]:
                yield f"{noun}{'s' * (len(names) > 1)} {how}: {', '.join(names)}"
    for each in changes["parameters"]:
        yield f"parameter {each['name']}: {_brief(each['before'])} → {_brief(each['after'])}"
    yield from changes["other"]


def _brief(value: str | None) -> str:
    if value is None:
        return "(none)"
    return value[: LONGEST_VALUE - 1] + "…" if len(value) > LONGEST_VALUE else value or '""'
