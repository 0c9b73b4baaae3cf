"""Protection, scaling and signals."""

from typing import Annotated

import typer

from stoker.cli.commands.arguments import Name
from stoker.cli.options import CALLBACKS, CLIENT, Invocation, with_options

app = typer.Typer()

ResourcePath = Annotated[
    str | None,
    typer.Argument(metavar="[RESOURCE]", help="A name, or a path: tier/db. Default: the stack."),
]


@app.command()
@with_options(CLIENT)
def protect(
    invocation: Invocation,
    name: Name,
    resource: ResourcePath = None,
    only_list: Annotated[bool, typer.Option("--list", help="Show what is protected.")] = False,
) -> None:
    """Let nothing change, replace or delete a resource or a stack."""
    from stoker.cli import steering

    if not only_list:
        steering.set_protection(invocation, name, resource, wanted=True)
    elif resource is None:
        steering.list_protections(invocation, name)
    else:
        raise typer.BadParameter("--list takes only the stack's name.")


@app.command()
@with_options(CLIENT)
def unprotect(invocation: Invocation, name: Name, resource: ResourcePath = None) -> None:
    """Lift a protection."""
    from stoker.cli import steering

    steering.set_protection(invocation, name, resource, wanted=False)


@app.command()
@with_options(CLIENT | CALLBACKS)
def scale(
    invocation: Invocation,
    name: Name,
    group: Annotated[str, typer.Argument(metavar="GROUP", help="A name, or a path: tier/web.")],
    size: Annotated[int, typer.Argument(metavar="N", min=0, help="How many it is to have.")],
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="MEMBER", help="One that must leave, by name or id. Repeatable."),
    ] = None,
    no_wait: Annotated[bool, typer.Option("--no-wait", help="Do not follow it.")] = False,
) -> None:
    """Give an autoscaling group a size."""
    from stoker.cli import steering

    steering.scale(invocation, name, group, size, remove or (), wait=not no_wait)


@app.command()
@with_options(CLIENT)
def signals(
    invocation: Invocation,
    name: Name,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Show the last N.")] = 100,
) -> None:
    """List the signals to a stack, and what became of each."""
    from stoker.cli import steering

    steering.signals(invocation, name, limit)
