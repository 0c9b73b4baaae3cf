"""The options that several commands share, and what is done around every command."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from stoker.app.errors import BadSettings, CannotStart
from stoker.cli.errors import FAILURE, WRONG_USAGE, CommandFailed

if TYPE_CHECKING:
    from stoker.app.settings import Settings
    from stoker.cli.terminal import Terminal

Command = Callable[..., None]


@dataclass(frozen=True)
class Invocation:
    settings: "Settings"
    terminal: "Terminal"


def _setting(kind: Any, flag: str, metavar: str | None, text: str) -> Any:
    panel = "Settings (also STOKER_* variables, or in --config)"
    return Annotated[
        kind | None, typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel)
    ]


STATE = {
    "state_dir": _setting(Path, "--state-dir", "DIR", "Default: the user's data directory."),
    "config": _setting(Path, "--config", "FILE", "Settings in TOML."),
}
DATABASE = {
    "database": _setting(str, "--database", "URL", "PostgreSQL, for any number of nodes."),
    "key_file": _setting(Path, "--key-file", "FILE", "The encryption key that they share."),
}
GUESTS = {
    "sandbox_guests": _setting(str, "--sandbox-guests", "on|off", "Simulate guests. Default: on."),
}
CLOUD = {
    "os_cloud": _setting(str, "--os-cloud", "NAME", "A cloud from clouds.yaml."),
    "sandbox": _setting(bool, "--sandbox", None, "The simulated cloud. Default without OS_*."),
    **STATE,
}
CALLBACKS = {
    "public_url": _setting(str, "--public-url", "URL", "The address for guests and alarms."),
    "bind": _setting(list[str], "--bind", "HOST:PORT", "Repeatable. Default: 127.0.0.1:8004."),
    **GUESTS,
}
JSON = {"as_json": Annotated[bool | None, typer.Option("--json", help="Print the result as JSON.")]}
CLIENT = {**JSON, "url": _setting(str, "--url", "URL", "A running Stoker to use."), **CLOUD}
SERVER = {
    **CLOUD,
    **DATABASE,
    "multi_tenant": _setting(bool, "--multi-tenant", None, "Serve all projects, through trusts."),
    **CALLBACKS,
    "tls_cert": _setting(Path, "--tls-cert", "FILE", "Serve HTTPS with this PEM chain."),
    "tls_key": _setting(Path, "--tls-key", "FILE", "Its key, unless that is in the same file."),
    "trusted_proxies": _setting(
        list[str], "--trusted-proxies", "CIDR", "Believe X-Forwarded-* from here. Repeatable."
    ),
    "policy_file": _setting(Path, "--policy-file", "FILE", "Who may call which route."),
    "max_stacks_per_project": _setting(int, "--max-stacks-per-project", "N", "Default: no limit."),
    "hidden_tags": _setting(
        list[str], "--hidden-tags", "TAG", "Leave such stacks out of listings. Repeatable."
    ),
    "console_hosts": _setting(
        list[str], "--console-host", "NAME", "A further host name of the console. Repeatable."
    ),
    "max_request_bytes": _setting(int, "--max-request-bytes", "N", "Default: 32 MiB."),
    "limits": _setting(list[str], "--limit", "NAME=N", "Such as nesting=20. Repeatable."),
    "log_format": _setting(str, "--log-format", "json|text", "Default: text only on a terminal."),
    "log_level": _setting(str, "--log-level", "LEVEL", "debug, info (default), warning or error."),
    "environment_dir": _setting(Path, "--environment-dir", "DIR", "Environments for all stacks."),
    "fetch_from": _setting(
        list[str], "--fetch-from", "URL|DIR", "Where templates may be fetched. Repeatable."
    ),
}


def with_options(shared: dict[str, Any]) -> Callable[[Command], Command]:
    """Adds the options to a command, whose first argument is then the Invocation."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in shared}
            _run(lambda invocation: command(invocation, **arguments), flags)

        own = list(inspect.signature(command).parameters.values())[1:]
        keyword = inspect.Parameter.KEYWORD_ONLY
        more = [
            inspect.Parameter(name, keyword, default=None, annotation=annotation)
            for name, annotation in shared.items()
        ]
        run.__signature__ = inspect.Signature([*own, *more])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in (*own, *more)}
        return run

    return decorate


def spread(name: str, group: type) -> Callable[[Command], Command]:
    """Puts the fields of a dataclass, as options, in the place of the command's argument."""
    fields = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(invocation: Invocation, **arguments: Any) -> None:
            arguments[name] = group(**{field: arguments.pop(field) for field in fields})
            command(invocation, **arguments)

        invocation, *own = inspect.signature(command).parameters.values()
        named = [
            each.replace(kind=each.KEYWORD_ONLY)
            for argument in own
            for each in (fields.values() if argument.name == name else [argument])
        ]
        run.__signature__ = inspect.Signature([invocation, *named])  # type: ignore[attr-defined]
        return run

    return decorate


def _run(command: Callable[[Invocation], None], flags: dict[str, Any]) -> None:
    from stoker.app.limits import limits_of
    from stoker.app.settings import read_settings
    from stoker.cli.terminal import Terminal
    from stoker.hot.limits import in_force
    from stoker.resources.errors import BrokenPlugin

    terminal = Terminal(as_json=bool(flags.pop("as_json", False)))
    try:
        settings = read_settings(flags)
        with in_force(limits_of(settings)):
            return command(Invocation(settings, terminal))
    except CommandFailed as error:
        failure, status = error, error.exit_status
    except (CannotStart, BrokenPlugin) as error:
        failure = CommandFailed(str(error))
        status = WRONG_USAGE if isinstance(error, BadSettings) else FAILURE
    except KeyboardInterrupt:
        failure, status = CommandFailed("Interrupted."), FAILURE
    terminal.aside().problems(failure.problems)
    terminal.aside().paragraph(str(failure), "bold red")
    terminal.document(failure.document())
    raise typer.Exit(status)
