"""All output goes through here, as text: nothing in a template can style or steer a terminal."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TextIO

from rich.cells import cell_len

from stoker.cli.errors import WrongUsage
from stoker.cli.lines import NARROWEST_TEXT as NARROWEST_TEXT
from stoker.cli.lines import Line, indented, wrapped

if TYPE_CHECKING:  # rich is slow to import, and output to a pipe does without it
    from rich.console import Console
    from rich.text import Text

Piece = str | tuple[str, str]  # text, or text and its style

# Control characters, line separators, direction overrides and lone surrogates.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STATUS_STYLES = {"COMPLETE": "green", "FAILED": "red", "PROGRESS": "yellow"}
_FORCING_VARIABLES = ("FORCE_COLOR", "TTY_COMPATIBLE")  # rich then takes a pipe for a terminal


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def styled(*pieces: Piece) -> "Text":
    from rich.text import Text

    return Text.assemble(*_line(pieces))


def status_piece(status: str) -> tuple[str, str]:
    return status, _STATUS_STYLES.get(status.rpartition("_")[2], "")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def local_time(moment: str) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%F %T")


def file_and_line(place: Mapping[str, Any]) -> str:
    return ":".join(str(part) for part in (place["file"], place["line"]) if part)


def padded(text: str, width: int) -> str:
    return text + " " * (width - cell_len(harmless(text)))


def _line(pieces: Iterable[Piece]) -> Line:
    pairs = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return [(harmless(text), style) for text, style in pairs]


class Terminal:
    def __init__(self, *, as_json: bool = False, to_stderr: bool = False) -> None:
        """With `as_json`, standard output holds one document, and the prose goes beside it."""
        self.as_json, self._to_stderr = as_json, as_json or to_stderr
        self._held: list[Line] | None = None

    @cached_property
    def console(self) -> "Console":
        from rich.console import Console

        return Console(stderr=self._to_stderr, markup=False, emoji=False, highlight=False)

    @cached_property
    def is_screen(self) -> bool:
        """Whether the output is styled and wrapped."""
        may_be = self._stream.isatty() or any(name in os.environ for name in _FORCING_VARIABLES)
        return may_be and self.console.is_terminal

    @property
    def _stream(self) -> TextIO:
        return sys.stderr if self._to_stderr else sys.stdout

    def aside(self) -> "Terminal":
        return Terminal(as_json=self.as_json, to_stderr=True)

    def say(self, *pieces: Piece, indent: int = 0, hang: int = 0) -> None:
        """One line. On a terminal it wraps, and what follows is indented by `hang` more."""
        line = _line(pieces)
        lines = wrapped(line, self.console.width - indent, hang) if self.is_screen else [line]
        self._write([indented(each, indent) for each in lines])

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """What is said meanwhile is written at the end, which is far quicker for many lines."""
        earlier, self._held = self._held, []
        try:
            yield
        finally:
            lines, self._held = self._held, earlier
            self._write(lines)

    def _write(self, lines: list[Line]) -> None:
        if self._held is not None:
            self._held += lines
            return
        spans = [span for line in lines for span in (*line, ("\n", ""))]
        if not self.is_screen:
            print("".join([text for text, _ in spans]), end="", file=self._stream, flush=True)
        elif spans:
            from rich.segment import Segment, Segments
            from rich.style import Style

            segments = (Segment(text, Style.parse(style)) for text, style in spans)
            self.console.print(Segments(segments), soft_wrap=True)

    def heading(self, title: str) -> None:
        self.say()
        self.say((title, "bold"))

    def busy(self, doing: str) -> AbstractContextManager[Any]:
        return self.console.status(doing) if self.is_screen else nullcontext()

    def paragraph(self, text: str, style: str = "", indent: int = 0) -> None:
        for line in text.rstrip().split("\n") if text else ():
            self.say((line.expandtabs(4), style), indent=indent)

    def columns(self, rows: Iterable[Sequence[Piece]], indent: int = 0) -> None:
        """The last column takes the width that is left."""
        table = list(map(_line, rows))
        columns = list(zip(*table, strict=True))[:-1]
        widths = [max(cell_len(text) for text, _ in column) + 2 for column in columns]
        with self.at_once():
            for row in table:
                cells = zip(row, widths, strict=False)
                start = [(padded(text, width), style) for (text, style), width in cells]
                self.say(*start, row[-1], indent=indent, hang=sum(widths))

    def problems(self, problems: Iterable[Mapping[str, Any]]) -> None:
        """Each starts with FILE:LINE, which editors can follow."""
        for problem in problems:
            kind = ("warning: ", "yellow") if problem["warning"] else ("error: ", "bold red")
            spot = file_and_line(problem)
            start = [(f"{spot}: " if spot else "", "bold"), kind]
            path, message = problem["path"], problem["message"]
            if self.is_screen and path:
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
