"""Planning, making, changing and deleting a stack."""

from typing import Annotated

import typer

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
from stoker.cli.options import (
    CALLBACKS,
    CLIENT,
    Invocation,
    with_options,
)

app = typer.Typer()

AllowDataLoss = Annotated[
    bool, typer.Option("--allow-data-loss", help="With --yes: go ahead even if data is lost.")
]
Force = Annotated[bool, typer.Option("--force", help="Go ahead even if the quota is too small.")]


@app.command()
@with_options(CLIENT | CALLBACKS)
def up(
    invocation: Invocation,
    name: Name,
    template: Template,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    yes: Yes = False,
    rollback: Annotated[bool, typer.Option("--rollback", help="Undo it if it fails.")] = False,
    timeout: Annotated[
        int | None, typer.Option(metavar="MINUTES", min=1, help="Default: as before, or 60.")
    ] = None,
    converge: Converge = False,
    verbose: Verbose = False,
) -> None:
    """Show the plan, ask, and create or update a stack."""
    from stoker.cli import changes
    from stoker.cli.sources import Sources

    sources = Sources(template, environments, parameters, parameter_files)
    options = {"disable_rollback": not rollback, "timeout_mins": timeout, "converge": converge}
    changes.up(invocation, name, sources, options, yes=yes, verbose=verbose)


@app.command()
@with_options(CLIENT | CALLBACKS)
def plan(
    invocation: Invocation,
    name: Name,
    template: Template,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    converge: Converge = False,
    verbose: Verbose = False,
) -> None:
    """Show what `up` would do, and why."""
    from stoker.cli import changes
    from stoker.cli.sources import Sources

    sources = Sources(template, environments, parameters, parameter_files)
    changes.plan(invocation, name, sources, {"converge": converge}, verbose=verbose)


@app.command()
@with_options(CLIENT | CALLBACKS)
def down(invocation: Invocation, name: Name, yes: Yes = False, verbose: Verbose = False) -> None:
    """Show the plan, ask, and delete a stack."""
    from stoker.cli import changes

    changes.down(invocation, name, yes=yes, verbose=verbose)
