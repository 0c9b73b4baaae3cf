"""Running the service, and the sandbox."""

from typing import Annotated

import typer

from stoker.cli.options import (
    GUESTS,
    SERVER,
    STATE,
    Invocation,
    with_options,
)

app = typer.Typer()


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
