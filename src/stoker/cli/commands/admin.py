"""Back up, restore, move, re-key or purge the stored state."""

from pathlib import Path
from typing import Annotated

import typer

from stoker.cli.options import DATABASE, JSON, STATE, Invocation, with_options

app = typer.Typer()

STORED = JSON | STATE | DATABASE
File = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command()
@with_options(STORED)
def backup(invocation: Invocation, file: File) -> None:
    """Copy the state to a file, while Stoker runs or not. The key is not in it."""
    from stoker.app import maintenance

    counts = maintenance.backup(invocation.settings, file)
    _report(invocation, f"Saved in {file}", counts, "Keep the key apart: the backup needs it.")


@app.command()
@with_options(STORED)
def restore(invocation: Invocation, file: File) -> None:
    """Fill an empty state directory or database from a backup."""
    from stoker.app import maintenance

    counts = maintenance.restore(invocation.settings, file)
    _report(invocation, "Restored", counts, "Run `stoker drift` on what has changed since.")


@app.command()
@with_options(JSON | STATE | {"key_file": DATABASE["key_file"]})
def move(
    invocation: Invocation,
    to: Annotated[str, typer.Option(metavar="URL", help="An empty PostgreSQL database.")],
) -> None:
    """Move the state from SQLite to PostgreSQL. Stoker must be stopped."""
    from stoker.app import maintenance

    counts = maintenance.move(invocation.settings, to)
    _report(invocation, "Moved", counts, "Give each node --database, and the same --key-file.")


@app.command("new-key")
@with_options(JSON)
def new_key(invocation: Invocation, file: File) -> None:
    """Make the encryption key for a new cluster."""
    from stoker.app import maintenance

    maintenance.new_key(file)
    invocation.terminal.say(f"Wrote {file}. Give each node a copy, as --key-file.")
    invocation.terminal.document({"key_file": str(file)})


@app.command("rotate-key")
@with_options(STORED)
def rotate_key(invocation: Invocation) -> None:
    """Encrypt the state with a new key, which replaces the key file. Stoker must be stopped."""
    from stoker.app import maintenance

    rows, retired = maintenance.rotate_key(invocation.settings)
    invocation.terminal.say(f"The state has a new key. Earlier backups need {retired}.")
    if invocation.settings.database:
        invocation.terminal.say(f"Copy {invocation.settings.key_file} to each node.")
    invocation.terminal.document({"rows": rows, "old_key_file": str(retired)})


@app.command()
@with_options(STORED)
def purge(
    invocation: Invocation,
    older_than: Annotated[
        float, typer.Option(metavar="DAYS", min=0, help="Stacks deleted before this.")
    ] = 30,
    events_older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", min=0, help="Also live stacks' events and signals."),
    ] = None,
) -> None:
    """Forget deleted stacks and old events, while Stoker runs or not."""
    from stoker.app import maintenance

    counts = maintenance.purge(invocation.settings, older_than, events_older_than)
    _report(invocation, "Purged", counts)


def _report(invocation: Invocation, done: str, counts: dict[str, int], advice: str = "") -> None:
    from stoker.cli.terminal import counted

    amounts = (counted(counts.get(f"{noun}s", 0), noun) for noun in ("stack", "event", "signal"))
    invocation.terminal.say(f"{done}: {', '.join(amounts)}.")
    if advice:
        invocation.terminal.say((advice, "dim"))
    invocation.terminal.document({"rows": counts})
