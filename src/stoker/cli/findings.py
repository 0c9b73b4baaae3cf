"""Shows what `drift` and `why` have found."""

import shlex
from collections.abc import Iterable
from typing import Any

from stoker.cli.terminal import Terminal, as_text, counted, file_and_line, local_time, status_piece

Json = dict[str, Any]

MOST_NAMED = 5  # of the resources that share one story
_STYLES = {"missing": "red", "error": "red", "detached": "yellow", "changed": "yellow"}
_LABEL = len("detached  ")


def show_drift(terminal: Terminal, drift: Json) -> None:
    name = drift["stack_name"]
    if drift["findings"]:
        terminal.heading(f"Drift of {name}")
    for finding in drift["findings"]:
        kind = finding["kind"]
        label = (kind.ljust(_LABEL), _STYLES[kind])
        terminal.say(label, (finding["path"], "bold"), _where(finding), indent=2, hang=_LABEL)
        if not finding["changes"]:
            terminal.paragraph(finding["message"], indent=2 + _LABEL)
        for change in finding["changes"]:
            actual, expected = _value(change["actual"]), _value(change["expected"])
            text = f"{change['property']} is {actual}, and should be {expected}"
            terminal.say(text, indent=2 + _LABEL, hang=2)
    if drift["unknown"]:
        terminal.heading("Could not tell (this is not drift)")
    for alike in _grouped(drift["unknown"], "message"):
        terminal.say((_named(alike), "bold"), indent=2)
        terminal.paragraph(alike[0]["message"], indent=4)
    if drift["findings"]:
        counts = ", ".join(
            f"{count} {'in ERROR' if kind == 'error' else kind}"
            for kind, count in drift["counts"].items()
        )
        terminal.say()
        terminal.say(f"{counts}. To mend it: stoker repair {name}")
    elif not drift["unknown"]:
        checked = counted(drift["checked"], "cloud object")
        terminal.say((f"No drift in {name}", "green"), f": {checked} checked.")


def show_why(terminal: Terminal, why: Json) -> None:
    name, status = why["stack_name"], why["stack_status"]
    terminal.say((name, "bold"), " is ", status_piece(status), ".")
    if why["failures"]:
        terminal.heading("Failed")
    for alike in _grouped(why["failures"], "file", "line", "message"):
        first = alike[0]
        terminal.say((_named(alike), "bold"), _where(first), indent=2, hang=2)
        terminal.say((f"{first['status']} at {local_time(first['time'])}", "dim"), indent=4)
        terminal.paragraph(first["message"], indent=4)
    if why["waiting"]:
        terminal.heading("Waiting")
    for alike in _grouped(why["waiting"], "file", "line", "waits_for", "detail"):
        first = alike[0]
        terminal.say((_named(alike), "bold"), _where(first), indent=2, hang=2)
        terminal.paragraph(f"for {first['waits_for']}", indent=4)
        terminal.say(f"since {local_time(first['since'])} ({_span(first['seconds'])})", indent=4)
        terminal.paragraph(first["detail"], indent=4)
        if hook := first["hook"]:
            command = f"openstack stack hook clear --{hook} {name} {shlex.quote(first['path'])}"
            terminal.say(("To clear it: ", "dim"), command, indent=4, hang=2)
    if why["healing_stopped"]:
        terminal.say()
        terminal.paragraph(why["healing_stopped"], "red")
    elif not (why["failures"] or why["waiting"]):
        if status.endswith("COMPLETE"):
            terminal.say(f"Nothing has failed. To look at the cloud: stoker drift {name}")
        else:
            terminal.paragraph(why["stack_status_reason"])


def _grouped(rows: Iterable[Json], *keys: str) -> Iterable[list[Json]]:
    groups: dict[tuple[Any, ...], list[Json]] = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return groups.values()


def _named(alike: list[Json]) -> str:
    more = f" and {len(alike) - MOST_NAMED} more" if len(alike) > MOST_NAMED else ""
    return ", ".join(row["path"] for row in alike[:MOST_NAMED]) + more


def _where(row: Json) -> tuple[str, str]:
    return "".join(f"  {part}" for part in (row["type"], file_and_line(row)) if part), "dim"


def _value(value: Any) -> str:
    if value is None:
        return "unset"
    return f'"{value}"' if isinstance(value, str) else as_text(value)


def _span(seconds: int) -> str:
    minutes, hours = seconds // 60, seconds // 3600
    if hours:
        return f"{hours} h {minutes % 60} min"
    return f"{minutes} min {seconds % 60} s" if minutes else f"{seconds} s"
