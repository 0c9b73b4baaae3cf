"""Looking after the stored state."""

import typer

app = typer.Typer()
