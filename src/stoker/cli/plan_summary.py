"""The end of a plan: how much changes, what that costs, and what to do about it."""

import shlex
from typing import Any

from stoker.cli.terminal import Terminal

Json = dict[str, Any]

COUNTED = ("create", "update", "replace", "move", "delete", "refuse")
DATA_LOSS = "lost data"
MOST_NAMED = 5


def show_summary(terminal: Terminal, plan: Json, *, verbose: bool) -> None:
    terminal.say((_totals(plan), "bold"))
    _show_disruption(terminal, plan)
    for need in plan["quota"]:
        if need["exceeded"] or verbose:
            heading = ("Over quota: ", "bold red") if need["exceeded"] else ("Quota: ", "bold")
            terminal.say(heading, f"{need['message']} ({need['used']} in use now).", hang=2)
    if plan["supersedes"]:
        name, status = plan["stack_name"], plan["stack_status"]
        terminal.say((f"{name} is {status}. This takes over from that.", "yellow"))
    if moves := plan["suggested_moves"]:
        terminal.say()
        those = "it" if len(moves) == 1 else "them"
        terminal.say(f"This deletes and creates the same thing. To keep {those} instead, add:")
        for move in moves:
            pair = shlex.quote(f"{move['from']}={move['to']}")
            terminal.say((f"--move {pair}", "bold cyan"), indent=2)


def _totals(plan: Json) -> str:
    counts, name = plan["counts"], plan["stack_name"]
    if plan["settled"]:
        return f"No changes: {name} is up to date."
    if not counts:
        if plan["action"] in ("create", "delete"):
            return f"{name} has no resources."
        return "No resource changes. Only the stack's own record is updated."
    parts = [
        f"{counts[verdict]} {'refused' if verdict == 'refuse' else f'to {verdict}'}"
        for verdict in COUNTED
        if verdict in counts
    ]
    if plan["unchanged"]:
        parts.append(f"{plan['unchanged']} unchanged")
    return ", ".join(parts) + "."


def _show_disruption(terminal: Terminal, plan: Json) -> None:
    harms = [f"{it} ({count})" for it, count in plan["disruptions"].items() if it != DATA_LOSS]
    if harms:
        terminal.say(("Disruption: ", "bold yellow"), ", ".join(harms) + ".", hang=2)
    if lost := plan["data_loss"]:
        more = f" and {len(lost) - MOST_NAMED} more" if len(lost) > MOST_NAMED else ""
        terminal.say(("Data loss: ", "bold red"), f"{', '.join(lost[:MOST_NAMED])}{more}.", hang=2)
    counts = plan["counts"].keys()
    if not plan["disruptions"] and "update" in counts and counts <= {"create", "update", "move"}:
        terminal.say(("Disruption: ", "bold"), "none.")
