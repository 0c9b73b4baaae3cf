"""The arguments that several commands take."""

from typing import Annotated

import typer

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
