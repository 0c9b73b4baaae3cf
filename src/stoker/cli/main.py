"""The `stoker` program."""

import gc
import io
import signal
import sys
from typing import Annotated

import typer

from stoker.cli.commands import admin, changing, looking, mending, moving_in, running, steering

app = typer.Typer(
    name="stoker",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print variables, which hold secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)

for family in (changing, looking, mending, steering, moving_in, running):
    app.add_typer(family.app)
app.add_typer(admin.app, name="admin", help=admin.__doc__, no_args_is_help=True)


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

    With no cloud configured it uses a simulated one, so this is safe to try:

    stoker up web -t examples/web/stack.yaml
    """


def main() -> None:
    gc.set_threshold(50_000, 10, 10)  # by default, collecting takes a fifth of the time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores SIGINT
        signal.signal(stop, signal.default_int_handler)
    try:
        app()
    finally:
        gc.freeze()  # or the exit would look through everything once more
