"""A stack's events: reading them as they come, and showing one as a plain line."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from stoker.cli.client import Client
from stoker.cli.terminal import Terminal, status_piece

Json = dict[str, Any]

SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 1.0  # seconds between polls
ROUTINE = ("", "state changed")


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


def show_event(terminal: Terminal, event: Json, stack_name: str, *, dated: bool = False) -> None:
    when = datetime.fromtimestamp(event["time"]).strftime("%F %T" if dated else "%T")
    status, style = status_piece(f"{event['action']}_{event['status']}")
    reason = "" if event["reason"] in ROUTINE else f": {event['reason']}"
    name = "/".join(event["path"]) or stack_name
    pieces = (f"{when}  ", "dim"), (f"{status:<19} ", style), (name, "bold"), reason
    terminal.say(*pieces, hang=len(when) + 2)
