"""JSON in and out, and the small values that many answers share."""

import json
import math
import re
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NoReturn

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from stoker.hot import limits
from stoker.hot.bulk import json_exceeds
from stoker.hot.problems import Problem
from stoker.model.records import Json
from stoker.service.errors import Refusal

LEVELS_ABOVE_TEMPLATE = 10
DEEPEST_BODY = limits.NESTING_DEPTH + LEVELS_ABOVE_TEMPLATE  # by default
_ESCAPED_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


def bad_request(message: str) -> Refusal:
    return Refusal(message, "HTTPBadRequest")


async def read_body(request: Request, most: int, too_large: str, kind: str) -> bytes:
    """Beyond `most` bytes, it is refused with these words and this error type."""
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > most:
                raise Refusal(too_large, kind)
    except ClientDisconnect:
        raise bad_request("The body was cut short.") from None
    return bytes(content)


def decode(content: bytes, *, any_text: bool = False) -> Any:
    """With `any_text`, a lone surrogate becomes "?": a guest's output need not be valid Unicode."""
    try:
        text = content.decode("utf-8-sig")
        if json_exceeds(text, most := limits.active.template_values):
            message = limits.wording("values in the body", most, "template_values")
            raise Refusal(message, limits.EXCEEDED)
        value = json.loads(text, parse_constant=_refuse_number, parse_float=_finite)
        _refuse_depth(value)
        if _ESCAPED_SURROGATE.search(content):
            errors = "replace" if any_text else "strict"
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors=errors))
    except RecursionError:
        raise bad_request(f"The body is nested too deeply. {limits.too_deep()}") from None
    except UnicodeError:
        raise bad_request("The body is not valid Unicode.") from None
    except ValueError as error:
        raise bad_request(f"The body is not valid JSON: {error}") from None
    return value


def answer(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """A value that is not known yet goes out as null."""
    text = json.dumps(body, default=lambda unknown: None)
    if "NaN" in text or "Infinity" in text:  # YAML has these numbers, and JSON does not
        text = json.dumps(json.loads(text, parse_constant=str))
    return Response(text, status, headers, "application/json")


def moment(seconds: float | None) -> str | None:
    return None if seconds is None else _spelt(int(seconds))


@lru_cache(1024)
def _spelt(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def link(href: str, relation: str = "self") -> Json:
    return {"href": href, "rel": relation}


def show_problem(problem: Problem) -> Json:
    place = problem.place
    return {
        "message": problem.message,
        "file": place.file,
        "line": place.line,
        "path": place.path,
        "warning": problem.warning,
    }


def show_warnings(problems: list[Problem]) -> Json:
    """Absent when there are none, so that the answer is then exactly Heat's."""
    return {"warnings": list(map(show_problem, problems))} if problems else {}


def _refuse_number(text: str) -> NoReturn:
    raise ValueError(f"{text[:40]} is not a finite number")


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _refuse_number(text)


def _refuse_depth(value: Any) -> None:
    level = [value]
    for _ in range(limits.active.template_depth + LEVELS_ABOVE_TEMPLATE):
        level = [
            item
            for each in level
            if isinstance(each, dict | list)
            for item in (each.values() if isinstance(each, dict) else each)
        ]
        if not level:
            return
    raise RecursionError
