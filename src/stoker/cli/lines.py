"""A line of output as styled spans, and how it is fitted to a terminal's width."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

Line = list[tuple[str, str]]  # each text with its style

NARROWEST_TEXT = 20


def wrapped(line: Line, width: int, hang: int) -> list[Line]:
    """Later lines are indented by `hang`. A word is never broken, so a URL can still be copied."""
    text, room = _plain(line), width - hang
    if room < NARROWEST_TEXT or cell_len(text) <= width:
        return [line]
    breaks, start = [], hang
    for index, word in enumerate(re.finditer(r"\S+", text[hang:])):
        if index and cell_len(text[start : hang + word.end()]) > room:
            breaks.append(start := hang + word.start())
    spans = zip([0, *breaks], [*breaks, len(text)], strict=True)
    first, *rest = (list(_between(line, *span)) for span in spans)
    return [first, *([(" " * hang, ""), *each] for each in rest)]


def indented(line: Line, indent: int) -> Line:
    """Without the spaces at its end."""
    return [(" " * indent, ""), *_between(line, 0, len(_plain(line).rstrip()))]


def _plain(line: Line) -> str:
    return "".join([text for text, _ in line])


def _between(line: Line, start: int, end: int) -> Iterator[tuple[str, str]]:
    for text, style in line:
        if part := text[max(start, 0) : max(end, 0)]:
            yield part, style
        start, end = start - len(text), end - len(text)
