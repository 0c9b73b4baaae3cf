"""Drift, repair, self-healing, causes and history."""

import typer

app = typer.Typer()
