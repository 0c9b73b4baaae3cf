"""Follows an operation: live on a terminal, and as plain lines anywhere else."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from stoker.cli.client import Client
from stoker.cli.terminal import Terminal, status_piece, styled

Json = dict[str, Any]

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.0  # seconds between polls
MOST_LIVE_ROWS = 12
ROUTINE = ("", "state changed")
_DOING = {"CREATE": "creating", "UPDATE": "updating", "DELETE": "deleting"}


def pages(
    client: Client, stack_id: str, *, latest: bool, marker: str | None = None
) -> Iterator[Json]:
    """Without end. `latest` starts at the newest operation, instead of the first event."""
    query: Json = {"latest": latest, "marker": marker}
    pause = SHORTEST_PAUSE
    while True:
        yield (page := client.get("progress", stack_id, **query))
        if page["events"]:
            query, pause = {"marker": page["events"][-1]["id"]}, SHORTEST_PAUSE
        if not page["more"]:
            time.sleep(pause)
            pause = min(pause * 1.3, LONGEST_PAUSE)


def follow(client: Client, terminal: Terminal, stack_id: str) -> tuple[Json, float]:
    """The stack once its operation has ended, and the seconds that the operation took."""
    board, times = Board(terminal), []
    live = terminal.console.is_terminal and not terminal.console.is_dumb_terminal
    with Live(board, console=terminal.console, transient=True, auto_refresh=live):
        for page in pages(client, stack_id, latest=True):
            for event in page["events"]:
                times.append(event["time"])
                if live:
                    board.take(event)
                elif not (event["own"] and event["path"]):  # its parent's resource says the same
                    show_event(terminal, event, page["stack"]["stack_name"])
            if not page["more"] and not page["stack"]["stack_status"].endswith("IN_PROGRESS"):
                break
    return page["stack"], times[-1] - times[0] if times else 0


def show_event(terminal: Terminal, event: Json, stack_name: str, *, dated: bool = False) -> None:
    when = datetime.fromtimestamp(event["time"]).strftime("%F %T" if dated else "%T")
    status, style = status_piece(f"{event['action']}_{event['status']}")
    reason = "" if event["reason"] in ROUTINE else f": {event['reason']}"
    name = "/".join(event["path"]) or stack_name
    pieces = (f"{when}  ", "dim"), (f"{status:<19} ", style), (name, "bold"), reason
    terminal.say(*pieces, hang=len(when) + 2)


class Board:
    """What has finished scrolls by, above the rows of what is still under way."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._running: dict[tuple[str, ...], tuple[Json, float]] = {}  # with when it was first seen
        self._finished = 0
        self._spinner = Spinner("dots")

    def take(self, event: Json) -> None:
        path, say = tuple(event["path"]), self._terminal.say
        name, action, reason = "/".join(path), event["action"], event["reason"]
        if event["own"]:
            if not path and (action, event["status"]) == ("ROLLBACK", "IN_PROGRESS"):
                say(("Rolling back.", "yellow"))
            return
        # A remark, such as a hook's pause, repeats the status that the resource already had.
        if remark := action == "SIGNAL" or (event["status"] != "FAILED" and reason not in ROUTINE):
            say(("· ", "dim"), name, (f"  {reason}", "dim"), indent=2, hang=2)
        if event["status"] == "IN_PROGRESS":
            self._running = {path: (event, time.monotonic())} | self._running
        elif not remark:
            self._finish(path, event)

    def _finish(self, path: tuple[str, ...], event: Json) -> None:
        first = self._running.get(path, (event,))[0]
        self._running = {key: row for key, row in self._running.items() if key != path}
        self._finished += 1
        name, action, say = "/".join(path), event["action"].lower(), self._terminal.say
        if event["status"] == "FAILED":
            say(("✗ ", "red"), (name, "bold"), (f"  {action} failed", "red"), indent=2)
            self._terminal.paragraph(event["reason"], indent=4)
        else:
            done = f"{action.removesuffix('e')}ed"
            say(
                ("✓ ", "green"),
                name,
                (f"  {done}, {event['time'] - first['time']:.1f} s", "dim"),
                indent=2,
            )

    def __rich__(self) -> Group:
        running, now = sorted(self._running.items(), key=lambda row: row[0]), time.monotonic()
        frame = str(self._spinner.render(now))
        rows = [
            styled(
                (f"  {frame} ", "yellow"),
                "/".join(path),
                (f"  {_DOING.get(event['action'], 'working')}, {now - since:.0f} s", "dim"),
            )
            for path, (event, since) in running[:MOST_LIVE_ROWS]
        ]
        rows.append(Text(f"  {self._finished} done, {len(running)} under way", "dim"))
        for row in rows:
            row.no_wrap, row.overflow = True, "ellipsis"
        return Group(*rows)
