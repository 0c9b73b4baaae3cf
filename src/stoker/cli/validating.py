"""`validate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stoker.app.settings import Settings
from stoker.app.state import find_holder
from stoker.cli.client import Client
from stoker.cli.options import Invocation
from stoker.cli.sources import Sources
from stoker.cli.terminal import Piece, Terminal, as_text, counted

Json = dict[str, Any]


def validate(invocation: Invocation, sources: Sources, *, offline: bool) -> None:
    settings, terminal = invocation.settings, invocation.terminal
    if unasked := offline or (settings.uses_sandbox and not settings.sandbox and not settings.url):
        terminal.say(("Cloud: ", "dim"), ("none", "bold"))
    body = sources.request | {"use_cloud": not unasked}
    with (
        _where(settings, unasked) as chosen,
        Client(chosen, None if unasked else terminal) as client,
    ):
        review = sources.judged(lambda: client.send("POST", "reviews", body=body)["review"])
    if terminal.as_json:
        terminal.document(review)
        return
    _show_parameters(terminal, review["parameters"])
    terminal.say()
    terminal.problems(review["warnings"])
    for what in review["skipped"]:
        terminal.say(("Not checked: ", "dim"), what, hang=13)
    warnings = len(review["warnings"])
    verdict = f"{sources.name} is valid" + (
        f", with {counted(warnings, 'warning')}" * bool(warnings)
    )
    terminal.say((f"{verdict}.", "bold green"))


@contextmanager
def _where(settings: Settings, unasked: bool) -> Iterator[Settings]:
    """A service that is started just to validate has no stacks, so it resumes none."""
    if not unasked and (settings.url or find_holder(settings.state_dir)):
        yield settings
        return
    with TemporaryDirectory(prefix="stoker-") as scratch:
        changes: Json = {"state_dir": Path(scratch), "database": None, "key_file": None}
        changes |= {"bind": (), "public_url": None}
        if unasked:
            changes |= {"sandbox": True, "os_cloud": None, "multi_tenant": False, "url": None}
        yield settings.model_copy(update=changes)


def _show_parameters(terminal: Terminal, parameters: dict[str, Json]) -> None:
    def value(parameter: Json) -> Piece:
        given = parameter.get("Value", parameter.get("Default"))
        return ("needs a value", "yellow") if given is None else as_text(given)

    if parameters:
        terminal.heading("Parameters")
        rows = ([name, (each["Type"], "dim"), value(each)] for name, each in parameters.items())
        terminal.columns(rows, indent=2)
