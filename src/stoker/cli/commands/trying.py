"""The demo and the examples."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from stoker.cli.options import Invocation, with_options

app = typer.Typer()


@app.command()
@with_options({})
def demo(invocation: Invocation, context: typer.Context) -> None:
    """Change live stacks in a simulated cloud, and leave nothing behind."""
    from stoker.cli.demo.play import play

    program = context.find_root().command
    play(invocation.terminal, lambda words: program.main(words, standalone_mode=False) or 0)


@app.command()
@with_options({})
def examples(
    invocation: Invocation,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new or empty folder.")] = Path(
        "examples"
    ),
) -> None:
    """Copy the example templates to a folder."""
    from stoker.cli.samples import copy_examples

    copy_examples(folder)
    invocation.terminal.say(f"Copied the examples to {folder}. To try one:")
    template = shlex.quote(str(folder / "web" / "stack.yaml"))
    invocation.terminal.say(f"stoker up web -t {template}", indent=2)
