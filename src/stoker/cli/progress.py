"""Follows an operation: live on a terminal, and as plain lines anywhere else."""

import heapq
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from stoker.cli.client import Client
from stoker.cli.events import LONGEST_PAUSE as LONGEST_PAUSE
from stoker.cli.events import ROUTINE, pages, show_event
from stoker.cli.events import SHORTEST_PAUSE as SHORTEST_PAUSE
from stoker.cli.terminal import Terminal, styled

Json = dict[str, Any]

MOST_LIVE_ROWS = 12
_DOING = {"CREATE": "creating", "UPDATE": "updating", "DELETE": "deleting"}


def follow(client: Client, terminal: Terminal, stack_id: str) -> tuple[Json, float]:
    """The stack once its operation has ended, and the seconds that the operation took."""
    times = []
    with showing_events(terminal) as show:
        for page in pages(client, stack_id, latest=True):
            show(page["stack"]["stack_name"], page["events"])
            times += [event["time"] for event in page["events"]]
            if not page["more"] and not page["stack"]["stack_status"].endswith("IN_PROGRESS"):
                break
    return page["stack"], times[-1] - times[0] if times else 0


@contextmanager
def showing_events(terminal: Terminal) -> Iterator[Callable[[str, Iterable[Json]], None]]:
    """Gives a function that takes a stack's name and its further events."""
    board, live = Board(terminal), terminal.is_screen and not terminal.console.is_dumb_terminal

    def show(stack_name: str, events: Iterable[Json]) -> None:
        with terminal.at_once():  # or the board would be drawn again below every line
            for event in events:
                if live:
                    board.take(event)
                elif not (event["own"] and event["path"]):  # its parent's resource says the same
                    show_event(terminal, event, stack_name)

    with Live(board, console=terminal.console, transient=True) if live else nullcontext():
        yield show


class Board:
    """What has finished scrolls by, above the rows of what is still under way."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._running: dict[tuple[str, ...], tuple[Json, float]] = {}  # with when it was first seen
        self._finished = 0
        self._eventful: set[tuple[str, ...]] = set()  # paths at or below which a line was shown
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
            self._note(path)
        if event["status"] == "IN_PROGRESS":
            self._running.setdefault(path, (event, time.monotonic()))
        elif not remark:
            self._finish(path, event)

    def _finish(self, path: tuple[str, ...], event: Json) -> None:
        first = self._running.pop(path, (event,))[0]
        updated = (event["action"], event["status"]) == ("UPDATE", "COMPLETE")
        if updated and first is not event and path not in self._eventful:
            return  # a nested stack is announced even if nothing in it changes
        self._note(path)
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

    def _note(self, path: tuple[str, ...]) -> None:
        self._eventful.update(path[:end] for end in range(1, len(path) + 1))

    def __rich__(self) -> Group:
        running, now = self._running.copy(), time.monotonic()  # another thread draws
        frame = str(self._spinner.render(now))
        rows = [
            styled(
                (f"  {frame} ", "yellow"),
                "/".join(path),
                (f"  {_DOING.get(event['action'], 'working')}, {now - since:.0f} s", "dim"),
            )
            for path, (event, since) in heapq.nsmallest(MOST_LIVE_ROWS, running.items())
        ]
        rows.append(Text(f"  {self._finished} done, {len(running)} under way", "dim"))
        for row in rows:
            row.no_wrap, row.overflow = True, "ellipsis"
        return Group(*rows)
