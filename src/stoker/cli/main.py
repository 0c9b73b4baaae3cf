"""The commands and their arguments. Each imports its code when it runs, so that help is quick."""

import io
import signal
import sys
from typing import Annotated

import typer

from stoker.cli.options import (
    CALLBACKS,
    CLIENT,
    GUESTS,
    JSON,
    SERVER,
    STATE,
    Invocation,
    with_options,
)

app = typer.Typer(
    name="stoker",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print variables, which hold secrets
    context_settings={"help_option_names": ["-h", "--help"]},
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The stack's name.")]
Template = Annotated[
    str, typer.Option("-t", "--template", metavar="FILE", help="The template: a path or a URL.")
]
Environments = Annotated[
    list[str] | None,
    typer.Option("-e", "--environment", metavar="FILE", help="Repeatable: the last one wins."),
]
Parameters = Annotated[
    list[str] | None,
    typer.Option("-P", "--parameter", metavar="KEY=VALUE", help="Repeatable. It wins over -e."),
]
ParameterFiles = Annotated[
    list[str] | None,
    typer.Option("--parameter-file", metavar="KEY=FILE", help="As -P, with a file's content."),
]
Converge = Annotated[bool, typer.Option("--converge", help="Also undo what was changed by hand.")]
Verbose = Annotated[
    bool, typer.Option("-v", "--verbose", help="Show every resource and property of the plan.")
]
Yes = Annotated[bool, typer.Option("-y", "--yes", help="Do not ask.")]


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


@app.command()
@with_options(SERVER)
def serve(invocation: Invocation) -> None:
    """Serve Heat's API, for its clients, guests and alarms."""
    from stoker.cli import serving

    serving.serve(invocation)


@app.command()
@with_options(STATE | GUESTS)
def sandbox(
    invocation: Invocation,
    port: Annotated[
        int, typer.Option(min=0, max=65535, show_default=False, help="Default: as last time.")
    ] = 0,
    orchestration_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The Stoker that its catalog names and its guests call."),
    ] = None,
) -> None:
    """Run the simulated cloud alone, and write a clouds.yaml for it."""
    from stoker.cli import serving

    serving.sandbox(invocation, port, orchestration_url)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    for stop in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores SIGINT
        signal.signal(stop, signal.default_int_handler)
    app()
