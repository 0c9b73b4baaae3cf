"""All output goes through here, as text: nothing in a template can style or steer a terminal."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from stoker.cli.errors import WrongUsage

Piece = str | tuple[str, str]  # text, or text and its style

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STATUS_STYLES = {"COMPLETE": "green", "FAILED": "red", "PROGRESS": "yellow"}
NARROWEST_TEXT = 20


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def styled(*pieces: Piece) -> Text:
    pairs = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Text.assemble(*((harmless(text), style) for text, style in pairs))


def status_piece(status: str) -> tuple[str, str]:
    return status, _STATUS_STYLES.get(status.rpartition("_")[2], "")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(harmless(text)))


def _wrapped(text: Text, width: int) -> list[Text]:
    """A word is never broken, so that a URL can still be copied."""
    breaks, start = [], 0
    for index, word in enumerate(re.finditer(r"\S+", text.plain)):
        if index and cell_len(text.plain[start : word.end()]) > width:
            breaks.append(start := word.start())
    return list(text.divide(breaks))


class Terminal:
    def __init__(self, *, as_json: bool = False, to_stderr: bool = False) -> None:
        """With `as_json`, standard output holds one document, and the prose goes beside it."""
        self.as_json, self._to_stderr = as_json, as_json or to_stderr
        self.console = Console(stderr=self._to_stderr, markup=False, emoji=False, highlight=False)

    def aside(self) -> "Terminal":
        return Terminal(as_json=self.as_json, to_stderr=True)

    def say(self, *pieces: Piece, indent: int = 0, hang: int = 0) -> None:
        """One line. On a terminal it wraps, and what follows is indented by `hang` more."""
        text, console = styled(*pieces), self.console
        lines, room = [text], console.width - indent
        if console.is_terminal and text.cell_len > room and room - hang >= NARROWEST_TEXT:
            rest = _wrapped(text[hang:], room - hang)
            lines = [text[:hang] + rest[0], *(Text(" " * hang) + line for line in rest[1:])]
        for line in lines:
            line.rstrip()
            console.print(Text(" " * indent) + line, soft_wrap=True)

    def heading(self, title: str) -> None:
        self.say()
        self.say((title, "bold"))

    def busy(self, doing: str) -> AbstractContextManager[Any]:
        return self.console.status(doing) if self.console.is_terminal else nullcontext()

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        for line in text.rstrip().split("\n") if text else ():
            self.say((line.expandtabs(4), style), indent=indent)

    def columns(self, rows: Iterable[Sequence[Piece]], indent: int = 0) -> None:
        """The last column takes the width that is left."""
        table = [[(it, "") if isinstance(it, str) else it for it in row] for row in rows]
        columns = list(zip(*table, strict=True))[:-1]
        widths = [max(cell_len(harmless(text)) for text, _ in column) + 2 for column in columns]
        for row in table:
            cells = zip(row, widths, strict=False)
            start = [(padded(text, width), style) for (text, style), width in cells]
            self.say(*start, row[-1], indent=indent, hang=sum(widths))

    def problems(self, problems: Iterable[Mapping[str, Any]]) -> None:
        """Each starts with FILE:LINE, which editors can follow."""
        for problem in problems:
            kind = ("warning: ", "yellow") if problem["warning"] else ("error: ", "bold red")
            spot = ":".join(str(part) for part in (problem["file"], problem["line"]) if part)
            start = [(f"{spot}: " if spot else "", "bold"), kind]
            path, message = problem["path"], problem["message"]
            if self.console.is_terminal and path:
                self.say(*start, (path, "dim"))
                self.paragraph(message, indent=2)
            else:
                self.say(*start, f"{path}: " if path else "", message)

    def document(self, value: Any) -> None:
        if self.as_json:
            print(json.dumps(value, indent=2), flush=True)

    def confirm(self, question: str) -> bool:
        if not sys.stdin.isatty():
            raise WrongUsage("There is no terminal to ask on, so nothing was changed. Give --yes.")
        self.console.print(styled((question, "bold"), " [y/N] "), end="")
        return sys.stdin.readline().strip().lower() in ("y", "yes")
