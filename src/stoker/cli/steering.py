"""`protect`, `unprotect`, `scale` and `signals`."""

from collections.abc import Sequence
from typing import Any

from stoker.cli.applying import resumable
from stoker.cli.client import Client, route_of
from stoker.cli.errors import CommandFailed
from stoker.cli.events import pages
from stoker.cli.options import Invocation
from stoker.cli.progress import showing_events
from stoker.cli.terminal import Piece, Terminal, counted, local_time

Json = dict[str, Any]

WHOLE_STACK = "(the stack)"


def set_protection(invocation: Invocation, name: str, path: str | None, *, wanted: bool) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        method, route = "POST" if wanted else "DELETE", (*client.route(name), "protections")
        found = client.send(method, *route, body={"resource": path})
    if terminal.as_json:
        terminal.document(found)
        return
    called = path or f"the stack {name}"
    if found["changed"]:
        terminal.say(("Protected" if wanted else "Unprotected", "bold green"), f" {called}.")
    else:
        terminal.say(f"No change: {called} is {'already' if wanted else 'not'} protected.")
    if found["protections"]:
        terminal.say()
        _show_protections(terminal, found["protections"])


def list_protections(invocation: Invocation, name: str) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        found = client.get(*client.route(name), "protections")
    if terminal.as_json:
        terminal.document(found)
    elif found["protections"]:
        _show_protections(terminal, found["protections"])
    else:
        terminal.say(f"Nothing in {name} is protected.")


def scale(
    invocation: Invocation, name: str, path: str, size: int, remove: Sequence[str], *, wait: bool
) -> None:
    terminal = invocation.terminal
    with Client(invocation.settings, terminal) as client:
        route = route_of(stack := client.stack(name))
        body = {"group": path, "size": size, "remove": list(remove)}
        accepted = client.send("POST", *route, "scale", body=body)
        if wait:
            with resumable(client, "the new size is stored"):
                result = _follow(client, terminal, stack, accepted)
        else:
            result = {"signal": accepted["signal"]} | client.get(*route, "scale", group=path)
    outcome, group = result["signal"]["outcome"], result["group"]
    if not wait:
        terminal.say(f"{outcome or 'Stored, and yet to be dealt with'}.")
        if not client.outlasts_command:
            terminal.say(("The resize goes on only while `stoker serve` runs.", "yellow"))
    elif group["failure"]:
        raise CommandFailed(f"Could not scale {path}: {group['failure']}", result=result)
    elif len(group["members"]) != size or not outcome.startswith(("Applied", "Already")):
        why = outcome if group["target"] != size else "The rest have failed: see `stoker why`"
        message = f"{path} has {counted(len(group['members']), 'member')} in service. {why}."
        raise CommandFailed(message, result=result)
    else:
        terminal.say()
        terminal.say((f"{path} has {counted(size, 'member')}", "bold green"), ".")
    terminal.document(result)


def signals(invocation: Invocation, name: str, limit: int) -> None:
    terminal, found = invocation.terminal, list[Json]()
    with Client(invocation.settings, terminal) as client:
        route, marker = client.route(name), None
        while len(found) < limit:
            page = client.get(*route, "signals", limit=limit - len(found), marker=marker)
            found += page["signals"]
            if (marker := page["next_marker"]) is None:
                break
    found.reverse()
    if terminal.as_json:
        terminal.document({"signals": found})
    elif not found:
        terminal.say(f"{name} has had no signals.")
    else:
        rows: list[list[Piece]] = [[(title, "dim") for title in ("TIME", "TARGET", "OUTCOME")]]
        for each in found:
            target = each["target"] or WHOLE_STACK
            rows.append([local_time(each["time"]), (target, "bold"), _outcome(each)])
        terminal.columns(rows)
        if marker:
            terminal.aside().say((f"These are the last {limit}. --limit shows more.", "dim"))


def _follow(client: Client, terminal: Terminal, stack: Json, accepted: Json) -> Json:
    """The signal and the group, once the resize has ended."""
    route, signal = route_of(stack), accepted["signal"]
    path, ended, failure = signal["target"], False, None
    with showing_events(terminal) as show:
        for page in pages(client, stack["id"], latest=False, marker=accepted["marker"]):
            events = [event for event in page["events"] if _is_within(event, path)]
            show(stack["stack_name"], events)
            for event in events:
                if event["status"] == "FAILED" and "/".join(event["path"]) == path:
                    failure = event["reason"]
            if ended and not page["more"]:  # a page that was read after the end has all its events
                break
            if signal["outcome"] is None:
                signal = client.get(*route, "signals", signal["id"])["signal"]
            group = client.get(*route, "scale", group=path)["group"]
            ended = signal["outcome"] is not None and not group["resizing"]
    return {"signal": signal, "group": group | {"failure": group["failure"] or failure}}


def _is_within(event: Json, path: str) -> bool:
    return not event["own"] and "/".join((*event["path"], "")).startswith(f"{path}/")


def _show_protections(terminal: Terminal, protections: Sequence[Json]) -> None:
    rows: list[list[Piece]] = [[(title, "dim") for title in ("PROTECTED", "SINCE", "BY")]]
    for each in protections:
        rows.append(
            [(each["resource"] or WHOLE_STACK, "bold"), local_time(each["time"]), each["author"]]
        )
    terminal.columns(rows)


def _outcome(signal: Json) -> Piece:
    if signal["outcome"] is None:
        return "Pending", "yellow"
    return f"{'By hand: ' if signal['kind'] == 'scale' else ''}{signal['outcome']}"
