"""Taking over from Heat."""

from typing import Annotated

import typer

from stoker.cli.commands.arguments import Environments, ParameterFiles, Parameters
from stoker.cli.errors import WrongUsage
from stoker.cli.options import CALLBACKS, CLIENT, Invocation, with_options

app = typer.Typer()


def _flag(name: str, text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(name, help=text)
    return option


@app.command("import")
@with_options(CLIENT | CALLBACKS)
def import_(
    invocation: Invocation,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The stack's name.")] = None,
    heat: Annotated[
        str | None, typer.Option("--from-heat", metavar="URL", help="Heat's address.")
    ] = None,
    every: Annotated[bool, _flag("--all", "Every stack of the project. Can be run again.")] = False,
    everywhere: Annotated[bool, _flag("--all-projects", "Every stack of the cloud.")] = False,
    template: Annotated[
        str | None,
        typer.Option("-t", "--template", metavar="FILE", help="For objects made by hand."),
    ] = None,
    ids: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="RESOURCE=ID", help="Repeatable. Nested: tier/db=ID."),
    ] = None,
    partial: Annotated[bool, _flag("--partial", "Leave what has no id to the next `up`.")] = False,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    dry_run: Annotated[bool, _flag("--dry-run", "Only say what would be found.")] = False,
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="List every resource.")] = False,
) -> None:
    """Take over a stack from Heat, or objects made by hand. It writes nothing to the cloud."""
    from stoker.cli import importing
    from stoker.cli.sources import Sources, parameter_values

    if heat is None:
        if every or everywhere:
            raise WrongUsage("--all and --all-projects need --from-heat URL.")
        if name is None or template is None:
            raise WrongUsage("Give NAME and either --from-heat URL or -t FILE with --id.")
        options = {"stack_name": name, "ids": _ids(ids or []), "partial": partial}
        sources = Sources(template, environments, parameters, parameter_files)
        importing.by_hand(invocation, sources, options | {"dry_run": dry_run}, verbose=verbose)
        return
    if template or ids or partial or environments:
        raise WrongUsage("-t, -e, --id and --partial do not go with --from-heat.")
    if (name is None) != (every or everywhere):
        raise WrongUsage("Give either NAME or --all.")
    values = parameter_values(parameters, parameter_files)
    moving = importing.FromHeat(invocation, heat, values, dry_run)
    if name is None:
        moving.all(everywhere=everywhere, verbose=verbose)
    else:
        moving.one(name, verbose=verbose)


def _ids(arguments: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for argument in arguments:
        path, _, physical_id = argument.partition("=")
        if not (path and physical_id):
            raise WrongUsage(f'--id needs RESOURCE=ID, but was given "{argument}".')
        if found.setdefault(path, physical_id) != physical_id:
            raise WrongUsage(f"--id gives {path} two ids.")
    return found
