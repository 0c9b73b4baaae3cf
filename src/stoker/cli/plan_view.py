"""A plan, for people: what changes and why, in 80 columns."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from stoker.cli.terminal import Piece, Terminal, counted, padded

Json = dict[str, Any]

MARKS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "replace": ("±", "magenta"),
    "delete": ("-", "red"),
    "refuse": ("!", "bold red"),
    "keep": ("=", "dim"),
}
UNKNOWN, VARIES = "(known later)", "(its own)"
WIDEST_NAME = 32
MOST_DIFF_LINES = 12
LONGEST_VALUE = 200
_SELF_EVIDENT = re.compile(r"it is new|it is no longer wanted|its content changed|[\w, ]+ changed")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHOWN = ("type", "verdict", "reason", "certain", "changes", "drift")


@dataclass(frozen=True)
class Line:
    row: Json
    label: str
    depth: int


def show_plan(terminal: Terminal, plan: Json, *, verbose: bool) -> None:
    name, lines = plan["stack_name"], list(_lines(plan["resources"], 0, verbose))
    if plan["counts"]:
        terminal.say()
        terminal.say((f"Plan to {plan['action']} {name}", "bold"))
    if lines:
        terminal.say()
        width = min(max(2 * line.depth + len(line.label) for line in lines), WIDEST_NAME)
        for line in lines:
            _show_line(terminal, line, width, verbose)
        terminal.say()
    terminal.say((_summary(plan), "bold"))
    if plan["supersedes"]:
        terminal.say((f"{name} is {plan['stack_status']}. This takes over from that.", "yellow"))


def _summary(plan: Json) -> str:
    counts, name = plan["counts"], plan["stack_name"]
    if plan["settled"]:
        return f"No changes: {name} is up to date."
    if not counts:
        if plan["action"] != "update":
            return f"{name} has no resources."
        return "No resource changes. Only the stack's own record is updated."
    parts = [
        f"{counts[verdict]} {'refused' if verdict == 'refuse' else f'to {verdict}'}"
        for verdict in MARKS
        if verdict in counts
    ]
    return (
        ", ".join([*parts, *([f"{plan['unchanged']} unchanged"] * bool(plan["unchanged"]))]) + "."
    )


def _lines(rows: Sequence[Json], depth: int, verbose: bool, fold: bool = False) -> Iterator[Line]:
    alike: dict[Any, list[Json]] = {}
    for index, row in enumerate(rows):
        if verbose or _is_notable(row):
            likeness = _ID.sub("", json.dumps(_outline(row))) if fold and not verbose else index
            alike.setdefault(likeness, []).append(row)
    for same in alike.values():
        row = same[0]
        if any(_outline(other) != _outline(row) for other in same):
            row = json.loads(_ID.sub(VARIES, json.dumps(row)))
        yield Line(row, _label([each["name"] for each in same]), depth)
        yield from _lines(row["children"] or (), depth + 1, verbose, row["group"])


def _is_notable(row: Json) -> bool:
    return row["verdict"] != "keep" or row["drift"] or any(map(_is_notable, row["children"] or ()))


def _outline(row: Json) -> list[Any]:
    children = sorted(row["children"] or (), key=lambda child: child["name"])
    inside = [[row["group"] or child["name"], _outline(child)] for child in children]
    return [*(row[key] for key in _SHOWN), inside]


def _label(names: Sequence[str]) -> str:
    if len(names) == 1:
        return names[0]
    if all(name.isdecimal() for name in names):
        numbers = sorted(map(int, names))
        if numbers[-1] - numbers[0] == len(numbers) - 1:
            return f"{numbers[0]}..{numbers[-1]} ({len(names)} alike)"
    return f"{len(names)} members alike"


def _show_line(terminal: Terminal, line: Line, width: int, verbose: bool) -> None:
    row, indent = line.row, 2 + 2 * line.depth
    mark, style = MARKS[row["verdict"]]
    verb = row["verdict"] + ("" if row["certain"] or row["verdict"] == "keep" else "?")
    label = padded(line.label, width - 2 * line.depth)
    terminal.say(
        (f"{mark} {verb:<9}", style), (label, "bold"), "  ", (row["type"], "dim"), indent=indent
    )
    indent += 13
    for note in _notes(row):
        terminal.say((note, style), indent=indent)
    for change in row["changes"]:
        _show_change(terminal, change, indent, verbose)
    for change in row["drift"]:
        kept = (" (changed by hand; --converge undoes it)", "cyan")
        values = _value(change["before"], verbose), " is now ", _value(change["after"], verbose)
        terminal.say(f"{change['path']}: ", *values, kept, indent=indent, hang=2)
    if verbose and row["verdict"] == "create" and row["children"] is None:
        for key, value in row["properties"].items():
            terminal.say(f"{key}: ", _value(value, verbose), indent=indent, hang=2)


def _notes(row: Json) -> Iterator[str]:
    reason = row["reason"]
    evident = _SELF_EVIDENT.fullmatch(reason) and reason not in (
        "its type changed",
        "its metadata changed",
    )
    if reason and not evident:
        yield reason
    if not row["certain"] and row["verdict"] == "delete":
        yield "the cloud seems not to have it, so it may only be forgotten"
    elif not row["certain"] and any(not change["known"] for change in row["changes"]):
        yield "only if the value turns out to differ"


def _show_change(terminal: Terminal, change: Json, indent: int, verbose: bool) -> None:
    path, before, after = change["path"], change["before"], change["after"]
    texts = isinstance(before, str) and isinstance(after, str) and change["known"]
    if texts and "\n" in before + after and before.splitlines() != after.splitlines():
        terminal.say(f"{path}:", indent=indent)
        _show_diff(terminal, before, after, indent + 2, verbose)
    elif before == after and change["known"]:
        terminal.say(f"{path}: ", ("(hidden, and changed)", "dim"), indent=indent)
    else:
        values = _value(before, verbose), (" → ", "dim"), _value(after, verbose)
        terminal.say(f"{path}: ", *values, indent=indent, hang=2)


def _show_diff(terminal: Terminal, before: str, after: str, indent: int, verbose: bool) -> None:
    diff = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=1))[3:]
    for line in diff if verbose else diff[:MOST_DIFF_LINES]:
        style = {"+": "green", "-": "red"}.get(line[0], "dim")
        text = "  ..." if line[0] == "@" else f"{line[0]} {line[1:].expandtabs(4)}"
        terminal.say((text, style), indent=indent, hang=2)
    if not verbose and (more := len(diff) - MOST_DIFF_LINES) > 0:
        terminal.say((f"and {counted(more, 'more line')}: see --verbose", "dim"), indent=indent)


def _value(value: Any, verbose: bool) -> Piece:
    if value in (None, UNKNOWN, VARIES):
        return value or "(none)", "italic dim"
    text = json.dumps(value, ensure_ascii=False).replace(f'"{UNKNOWN}"', UNKNOWN)
    return text if verbose or len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."
