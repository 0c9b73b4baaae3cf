"""Protection, scaling and signals."""

import typer

app = typer.Typer()
