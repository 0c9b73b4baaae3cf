"""Planning, making, changing and deleting a stack."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stoker.cli.commands.arguments import (
    Consent,
    Converge,
    Environments,
    Name,
    ParameterFiles,
    Parameters,
    Verbose,
    Yes,
)
from stoker.cli.errors import DIFFERS, WrongUsage
from stoker.cli.options import CALLBACKS, CLIENT, Invocation, spread, with_options

if TYPE_CHECKING:
    from stoker.cli.sources import Sources

app = typer.Typer()


@dataclass(frozen=True)
class Wanted:
    """The options that say what a stack should become."""

    template: Annotated[
        str | None,
        typer.Option("-t", "--template", metavar="FILE", help="The template: a path or a URL."),
    ] = None
    environments: Environments = None
    parameters: Parameters = None
    parameter_files: ParameterFiles = None
    moves: Annotated[
        list[str] | None,
        typer.Option("--move", metavar="OLD=NEW", help="Keep a renamed resource. Repeatable."),
    ] = None
    converge: Converge = False
    rollback: Annotated[bool, typer.Option("--rollback", help="Undo it if it fails.")] = False
    timeout: Annotated[
        int | None, typer.Option(metavar="MINUTES", min=1, help="Default: as before, or 60.")
    ] = None

    def sources(self) -> "Sources":
        from stoker.cli.sources import Sources

        if self.template is None:
            raise WrongUsage("Missing option '-t' / '--template'.")
        return Sources(self.template, self.environments, self.parameters, self.parameter_files)

    def options(self) -> dict[str, Any]:
        moves: dict[str, str] = {}
        for move in self.moves or ():
            old, _, new = move.partition("=")
            if not (old and new):
                raise WrongUsage(f'--move {move}: give two paths, such as "db=data/db".')
            if moves.setdefault(old, new) != new:
                raise WrongUsage(f"--move: {old} cannot become both {moves[old]} and {new}.")
        return {
            "disable_rollback": not self.rollback,
            "timeout_mins": self.timeout,
            "converge": self.converge,
            "moves": moves or None,
        }


@app.command()
@with_options(CLIENT | CALLBACKS)
@spread("wanted", Wanted)
@spread("consent", Consent)
def up(
    invocation: Invocation,
    wanted: Wanted,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="The stack's name. --plan needs none.")
    ] = None,
    saved: Annotated[
        Path | None,
        typer.Option("--plan", metavar="FILE", help="Apply exactly this saved plan, unasked."),
    ] = None,
    *,
    consent: Consent,
    verbose: Verbose = False,
) -> None:
    """Show the plan, ask, and create or update a stack."""
    from stoker.cli import changes

    if saved is not None:
        if wanted != Wanted():
            raise WrongUsage(
                "A saved plan holds its whole request, so -t, -e, -P, --parameter-file, --move, "
                "--converge, --rollback and --timeout go to `stoker plan` instead."
            )
        changes.up_saved(invocation, name, saved, replace(consent, yes=True), verbose=verbose)
    elif name is None:
        raise WrongUsage("Missing argument 'NAME'. Give a name and -t FILE, or --plan FILE.")
    else:
        options = wanted.options()
        changes.up(invocation, name, wanted.sources(), options, verbose=verbose, **asdict(consent))


@app.command()
@with_options(CLIENT | CALLBACKS)
@spread("wanted", Wanted)
def plan(
    invocation: Invocation,
    wanted: Wanted,
    name: Name,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Save it, for `up --plan`.")
    ] = None,
    detailed_exitcode: Annotated[
        bool, typer.Option("--detailed-exitcode", help="Exit with 3 if there are changes.")
    ] = False,
    verbose: Verbose = False,
) -> None:
    """Show what `up` would do, and why."""
    from stoker.cli import changes

    options = wanted.options()
    differs = changes.plan(invocation, name, wanted.sources(), options, verbose=verbose, out=out)
    if differs and detailed_exitcode:
        raise typer.Exit(DIFFERS)


@app.command()
@with_options(CLIENT | CALLBACKS)
def down(invocation: Invocation, name: Name, yes: Yes = False, verbose: Verbose = False) -> None:
    """Show the plan, ask, and delete a stack."""
    from stoker.cli import changes

    changes.down(invocation, name, yes=yes, verbose=verbose)
