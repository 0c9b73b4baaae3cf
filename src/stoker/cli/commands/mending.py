"""Drift, repair, self-healing, causes and history."""

from typing import Annotated

import typer

from stoker.cli.commands.arguments import Consent, Name, Verbose
from stoker.cli.errors import WrongUsage
from stoker.cli.options import CALLBACKS, CLIENT, Invocation, spread, with_options

app = typer.Typer()


@app.command()
@with_options(CLIENT)
def drift(invocation: Invocation, name: Name) -> None:
    """List what is missing, detached, changed or in ERROR. Exits 3 if anything is."""
    from stoker.cli import mending

    mending.drift(invocation, name)


@app.command()
@with_options(CLIENT | CALLBACKS)
@spread("consent", Consent)
def repair(invocation: Invocation, name: Name, consent: Consent, verbose: Verbose = False) -> None:
    """Show the plan, ask, and mend a stack's drift."""
    from stoker.cli import mending

    mending.repair(invocation, name, consent, verbose=verbose)


@app.command()
@with_options(CLIENT)
def heal(
    invocation: Invocation,
    name: Name,
    every: Annotated[
        int | None, typer.Option(metavar="SECONDS", min=1, help="Turn it on, to look this often.")
    ] = None,
    at_once: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Members to replace at once. Default: 1.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Turn it off.")] = False,
) -> None:
    """Have a stack replace its groups' dead members by itself, or show whether it does."""
    from stoker.cli import mending

    if off and (every or at_once):
        raise WrongUsage("--off goes with neither --every nor --at-once.")
    if at_once and not every:
        raise WrongUsage("--at-once needs --every.")
    wish = {"every": every, "at_once": at_once or 1} if every else None
    mending.heal(invocation, name, wish, off=off)


@app.command()
@with_options(CLIENT)
def why(invocation: Invocation, name: Name) -> None:
    """Say what made a stack fail, or what it is waiting for."""
    from stoker.cli import history

    history.why(invocation, name)


@app.command("history")
@with_options(CLIENT)
def show_history(
    invocation: Invocation,
    name: Name,
    limit: Annotated[
        int | None, typer.Option("-n", "--limit", metavar="N", min=1, help="Only the newest N.")
    ] = None,
) -> None:
    """List a stack's revisions: who changed what, when, and how it ended."""
    from stoker.cli import history

    history.history(invocation, name, limit)


@app.command()
@with_options(CLIENT | CALLBACKS)
@spread("consent", Consent)
def rollback(
    invocation: Invocation,
    name: Name,
    revision: Annotated[
        int | None,
        typer.Argument(
            metavar="REVISION",
            min=1,
            help="Its number in `stoker history`. Default: the last good one before the present.",
        ),
    ] = None,
    *,
    consent: Consent,
    verbose: Verbose = False,
) -> None:
    """Show the plan, ask, and take a stack back to an earlier revision."""
    from stoker.cli import history

    history.rollback(invocation, name, revision, consent, verbose=verbose)
