"""Taking over from Heat."""

import typer

app = typer.Typer()
