"""Reading stacks, templates and types."""

from typing import Annotated

import typer

from stoker.cli.commands.arguments import (
    Environments,
    Name,
    ParameterFiles,
    Parameters,
)
from stoker.cli.options import (
    CLIENT,
    JSON,
    Invocation,
    with_options,
)

app = typer.Typer()


@app.command("list")
@with_options(CLIENT)
def list_stacks(invocation: Invocation) -> None:
    """List the stacks."""
    from stoker.cli import reading

    reading.list_stacks(invocation)


@app.command()
@with_options(CLIENT)
def show(
    invocation: Invocation,
    name: Name,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="KEY", help="Print just this output.")
    ] = None,
) -> None:
    """Show a stack's status, parameters, resources and outputs."""
    from stoker.cli import reading

    if output is None:
        reading.show(invocation, name)
    else:
        reading.show_output(invocation, name, output)


@app.command()
@with_options(CLIENT)
def events(
    invocation: Invocation,
    name: Name,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Go on until Ctrl-C.")] = False,
) -> None:
    """Show what happened to a stack and those nested in it."""
    from stoker.cli import reading

    reading.events(invocation, name, follow=follow)


@app.command()
@with_options(CLIENT)
def validate(
    invocation: Invocation,
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="The template: a path or a URL.")
    ] = None,
    template: Annotated[
        str | None, typer.Option("-t", "--template", metavar="FILE", help="The same as FILE.")
    ] = None,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Ask no cloud, even if one is configured.")
    ] = False,
) -> None:
    """Check a template. It needs no cloud and no parameter values."""
    from stoker.cli import validating
    from stoker.cli.sources import Sources

    if (file is None) == (template is None):
        raise typer.BadParameter("Name one template, as FILE or with -t.")
    sources = Sources(file or template or "", environments, parameters, parameter_files)
    validating.validate(invocation, sources, offline=offline)


@app.command()
@with_options(JSON)
def types(
    invocation: Invocation,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A type, or a part of some names.")
    ] = None,
) -> None:
    """List the resource types, or describe one."""
    from stoker.cli import catalogue

    catalogue.types(invocation.terminal, name or "")
