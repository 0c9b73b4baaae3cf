"""The arguments that several commands take."""

from dataclasses import dataclass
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


@dataclass(frozen=True, kw_only=True)
class Consent:
    """What the command's flags agree to in advance."""

    yes: Yes = False
    allow_data_loss: Annotated[
        bool, typer.Option("--allow-data-loss", help="Go ahead unasked even if data is lost.")
    ] = False
    force: Annotated[
        bool, typer.Option("--force", help="Go ahead even if the quota is too small.")
    ] = False
