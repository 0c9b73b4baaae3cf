"""The `stoker` program."""

import gc
import io
import signal
import sys
from types import ModuleType
from typing import Annotated

import typer

from stoker.cli.commands import (
    admin,
    changing,
    looking,
    mending,
    moving_in,
    running,
    steering,
    trying,
)
from stoker.cli.commands.arguments import (
    Converge,
    Environments,
    Name,
    ParameterFiles,
    Parameters,
    Template,
    Verbose,
    Yes,
)
from stoker.cli.commands.changing import down, plan, up
from stoker.cli.commands.looking import events, list_stacks, show, types, validate
from stoker.cli.commands.running import sandbox, serve

# Programs import the first commands, and their arguments, from here too.
__all__ = ["app", "main", "stoker"]
__all__ += ["down", "events", "list_stacks", "plan", "sandbox", "serve", "show", "types", "up"]
__all__ += ["Converge", "Environments", "Name", "ParameterFiles", "Parameters", "Template"]
__all__ += ["Verbose", "Yes", "validate"]

PANELS = {
    "Try it": ("demo", "examples"),
    "Change a stack": ("plan", "up", "down", "rollback", "scale", "import"),
    "Look at stacks": ("list", "show", "events", "why", "history", "signals"),
    "Keep a stack well": ("drift", "repair", "heal", "protect", "unprotect"),
    "Write templates": ("validate", "types"),
    "Run Stoker": ("serve", "sandbox"),
}

app = typer.Typer(
    name="stoker",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print variables, which hold secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _add_in_panels(*families: ModuleType) -> None:
    """Help lists commands in the order in which they were added."""
    commands = {
        command.name or command.callback.__name__: command
        for family in families
        for command in family.app.registered_commands
        if command.callback
    }
    for panel, names in PANELS.items():
        for name in names:
            commands[name].rich_help_panel = panel
            app.registered_commands.append(commands.pop(name))
    app.registered_commands.extend(commands.values())


_add_in_panels(trying, changing, looking, mending, steering, moving_in, running)
app.add_typer(
    admin.app, name="admin", help=admin.__doc__, no_args_is_help=True, rich_help_panel="Run Stoker"
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"stoker {version('stoker')}")
        raise typer.Exit


@app.callback()
def stoker(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Runs OpenStack Heat templates, and makes changing a live stack safe.

    With no cloud configured it uses a simulated one, so every command is safe to try.
    """


def main() -> None:
    gc.set_threshold(200_000, 5, 5)  # above what imports make, none of which is garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores SIGINT
        signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="stoker")
    finally:
        gc.freeze()  # or the exit would look through everything once more
