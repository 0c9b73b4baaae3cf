"""From a command's arguments to the part of a request that holds a template."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from stoker.app.bundle import RESOLVED, Bundle
from stoker.app.fetching import why_unread
from stoker.cli.errors import CommandFailed, WrongUsage
from stoker.cli.terminal import counted
from stoker.hot.problems import Problem

Json = dict[str, Any]


class Sources:
    def __init__(
        self,
        template: str,
        environments: Sequence[str] | None,
        parameters: Sequence[str] | None,
        parameter_files: Sequence[str] | None,
    ) -> None:
        values = parameter_values(parameters, parameter_files)
        self.name, bundle = _key(template), Bundle()
        readable = bundle.add_template(self.name)
        for environment in environments or ():
            bundle.add_environment(_key(environment))
        self._unread, self._problems = bundle.unread, list(map(_as_sent, bundle.problems))
        if not readable or not set(map(_key, environments or ())) <= bundle.files.keys():
            raise _invalid(self._problems)
        text = bundle.files[self.name]
        if self.name not in bundle.referred:  # nested stacks inherit files, and would see a change
            del bundle.files[self.name]
        self.request: Json = {
            "template": text,
            "template_name": self.name,
            "files": bundle.files,
            "environment_files": bundle.environment_files,
            "parameters": values,
            "parameters_win": True,
        }

    def judged(self, ask: Callable[[], Json]) -> Json:
        """The server's answer. What it finds wrong is listed with what was found here."""
        try:
            answer = ask()
        except CommandFailed as error:
            if not error.problems:
                raise
            raise _invalid([*self._problems, *filter(self._is_news, error.problems)]) from None
        problems = [*self._problems, *filter(self._is_news, answer["warnings"])]
        if not all(problem["warning"] for problem in problems):
            raise _invalid(problems)
        return answer | {"warnings": _in_order(problems)}

    def _is_news(self, problem: Any) -> bool:
        message = problem["message"]
        about_unread = "files" in message and any(name in message for name in self._unread)
        return not about_unread and not (problem["file"] or "").endswith(RESOLVED)


def parameter_values(
    parameters: Sequence[str] | None, parameter_files: Sequence[str] | None
) -> dict[str, str]:
    values = {key: _content(path) for key, path in _pairs(parameter_files, "--parameter-file")}
    return values | dict(_pairs(parameters, "-P"))


def _invalid(problems: Sequence[Any]) -> CommandFailed:
    errors = sum(not problem["warning"] for problem in problems)
    return CommandFailed(f"{counted(errors, 'error')}. Nothing was changed.", _in_order(problems))


def _in_order(problems: Sequence[Json]) -> list[Json]:
    """Errors come last, where the eye is. A warning that is also an error is left out."""
    kept = [it for it in problems if not it["warning"] or it | {"warning": False} not in problems]
    return sorted(kept, key=lambda it: (not it["warning"], it["file"] or "", it["line"] or 0))


def _as_sent(problem: Problem) -> Json:
    place = problem.place
    where = {"file": place.file, "line": place.line, "path": place.path}
    return {"message": problem.message, **where, "warning": problem.warning}


def _key(name: str) -> str:
    return name if "://" in name else os.path.relpath(name or os.curdir)


def _pairs(arguments: Sequence[str] | None, flag: str) -> Iterator[tuple[str, str]]:
    for argument in arguments or ():
        key, equals, value = argument.partition("=")
        if not (key and equals):  # it is not quoted, as it may be a password
            raise WrongUsage(f'Each {flag} needs a parameter\'s name, then "=".')
        yield key, value


def _content(path: str) -> str:
    try:
        return Path(path).expanduser().read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise CommandFailed(f"Cannot read {path}: {why_unread(error)}.") from None
