"""A plan, for people: what changes and why, in 80 columns."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from stoker.cli.plan_summary import DATA_LOSS, show_summary
from stoker.cli.terminal import Piece, Terminal, counted, file_and_line, padded

Json = dict[str, Any]

MARKS = {
    "create": ("+", "green"),
    "update": ("~", "yellow"),
    "replace": ("±", "magenta"),
    "move": (">", "cyan"),
    "delete": ("-", "red"),
    "refuse": ("!", "bold red"),
    "keep": ("=", "dim"),
}
UNKNOWN, VARIES = "(known later)", "(its own)"
WIDEST_NAME = 32
MOST_DIFF_LINES = 12
MOST_LINKS = 5
LONGEST_VALUE = 200
_SELF_EVIDENT = re.compile(r"it is new|it is no longer wanted|its content changed|[\w, ]+ changed")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHOWN = ("type", "verdict", "reason", "certain", "changes", "drift", "causes", "disruptions")


@dataclass(frozen=True)
class Line:
    row: Json
    label: str
    depth: int
    explained: bool = False  # its causes are those of what it is in


def show_plan(terminal: Terminal, plan: Json, *, verbose: bool) -> None:
    name, new = plan["stack_name"], plan["action"] == "create"
    lines = list(_lines(plan["resources"], 0, verbose, explained=new))
    if plan["counts"]:
        terminal.say()
        verb = "roll back" if plan["action"] == "rollback" else plan["action"]
        terminal.say((f"Plan to {verb} {name}", "bold"))
    if lines:
        terminal.say()
        width = min(max(2 * line.depth + len(line.label) for line in lines), WIDEST_NAME)
        with terminal.at_once():
            for line in lines:
                _show_line(terminal, line, width, verbose)
        terminal.say()
    show_summary(terminal, plan, verbose=verbose)


def _lines(
    rows: Sequence[Json], depth: int, verbose: bool, fold: bool = False, explained: bool = False
) -> Iterator[Line]:
    alike: dict[Any, list[Json]] = {}
    for index, row in enumerate(rows):
        if verbose or _is_notable(row):
            likeness = _ID.sub("", json.dumps(_outline(row))) if fold and not verbose else index
            alike.setdefault(likeness, []).append(row)
    for same in alike.values():
        row = same[0]
        if any(_outline(other) != _outline(row) for other in same[1:]):
            row = json.loads(_ID.sub(VARIES, json.dumps(row)))
        yield Line(row, _label([each["name"] for each in same]), depth, explained)
        whole = row["verdict"] in ("create", "replace", "delete")
        yield from _lines(row["children"] or (), depth + 1, verbose, row["group"], whole)


def _is_notable(row: Json) -> bool:
    own = row["verdict"] != "keep" or row["drift"] or row["moved_from"]
    return bool(own) or any(map(_is_notable, row["children"] or ()))


def _outline(row: Json) -> list[Any]:
    children = sorted(row["children"] or (), key=lambda child: child["name"])
    inside = [[row["group"] or child["name"], _outline(child)] for child in children]
    former_name = (row["moved_from"] or "").rpartition("/")[2]
    return [*(row[key] for key in _SHOWN), former_name, inside]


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
    verb = "move" if row["moved_from"] and row["verdict"] == "keep" else row["verdict"]
    mark, style = MARKS[verb]
    verb += "" if row["certain"] or row["verdict"] == "keep" else "?"
    label = padded(line.label, width - 2 * line.depth)
    terminal.say(
        (f"{mark} {verb:<9}", style), (label, "bold"), "  ", (row["type"], "dim"), indent=indent
    )
    indent += 13
    for note in _notes(row):
        terminal.say((note, style), indent=indent)
    if harms := row["disruptions"]:
        alarm = "bold red" if DATA_LOSS in harms else "bold yellow"
        terminal.say((f"disruption: {', '.join(harms)}", alarm), indent=indent, hang=2)
    # A change is explained once: where it takes effect, or where a whole nested stack has it.
    passed_on = row["verdict"] == "update" and any(
        it["verdict"] != "keep" for it in row["children"] or ()
    )
    causes = () if line.explained or passed_on else row["causes"]
    for name in dict.fromkeys([None, *(it["property"] for it in (*causes, *row["changes"]))]):
        changes = [change for change in row["changes"] if change["property"] == name]
        for change in changes:
            _show_change(terminal, change, indent, verbose)
        chains = [cause["chain"] for cause in causes if cause["property"] == name]
        if name and chains and not changes:
            terminal.say(f"{name}: ", ("(applied again)", "dim"), indent=indent)
        for index, chain in enumerate(chains):
            if len(chain) > MOST_LINKS and not verbose:
                gap = {"text": "further steps: see --verbose", "file": None, "line": None}
                chain = [chain[0], gap, *chain[2 - MOST_LINKS :]]
            _show_chain(terminal, chain, indent + 2 * bool(name), "and from" if index else "from")
    for change in row["drift"]:
        kept = (" (changed by hand; --converge undoes it)", "cyan")
        values = _value(change["before"], verbose), " is now ", _value(change["after"], verbose)
        terminal.say(f"{change['path']}: ", *values, kept, indent=indent, hang=2)
    if verbose and row["verdict"] == "create" and row["children"] is None:
        for key, value in row["properties"].items():
            terminal.say(f"{key}: ", _value(value, verbose), indent=indent, hang=2)


def _show_chain(terminal: Terminal, chain: Sequence[Json], indent: int, word: str) -> None:
    for link in chain:
        place = f" ({spot})" if (spot := file_and_line(link)) else ""
        terminal.say((f"{word} ", "dim"), link["text"], (place, "dim"), indent=indent, hang=2)
        word = "from"


def _notes(row: Json) -> Iterator[str]:
    if row["moved_from"]:
        yield f"moved from {row['moved_from']}"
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
