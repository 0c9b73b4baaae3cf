"""Functions that build and take apart text."""

import hashlib
import json
from dataclasses import dataclass
from math import inf
from operator import itemgetter
from types import NoneType
from typing import Any

from stoker.hot.expressions import Call, Evaluation, Function
from stoker.hot.functions.arguments import expect, list_of, map_with, usage
from stoker.hot.problems import did_you_mean
from stoker.hot.unknown import UNKNOWN, is_known

SEARCHED_PER_BYTE = 32  # characters searched for a placeholder that count as one byte of output


@dataclass(frozen=True, slots=True)
class Replacer:
    """Substitutes longer placeholders first, and never inside what it has substituted."""

    takes_collections: bool = True
    refuses_unused: bool = False
    refuses_empty: bool = False

    def __call__(self, arguments: dict[str, Any], evaluation: Evaluation) -> Any:
        template, params = arguments["template"], arguments["params"]
        expect(template, "The template", str)
        expect(params, "The params", dict)
        if params is UNKNOWN:
            return UNKNOWN
        texts = {key: self._as_text(key, value) for key, value in params.items()}
        if template is UNKNOWN:
            return UNKNOWN
        evaluation.spend(len(texts) * len(template) // SEARCHED_PER_BYTE)
        # Even positions hold what is left of the template, odd ones the placeholders found.
        pieces = [template]
        for key in sorted(texts, key=lambda key: (-len(key), key)):
            if key in template:
                pieces = _split_on(key, pieces, evaluation)
        if self.refuses_unused and (unused := sorted(texts.keys() - set(pieces[1::2]))):
            raise ValueError(f"These params were not found in the template: {', '.join(unused)}.")
        pieces[1::2] = [texts[key] for key in pieces[1::2]]
        return _join("", pieces, evaluation)

    def _as_text(self, key: Any, value: Any) -> Any:
        if not key or not isinstance(key, str):
            raise ValueError("Each placeholder must be a string that is not empty.")
        if not self.takes_collections:
            expect(value, f'In this template version, param "{key}"', str, int, float, NoneType)
        if self.refuses_empty and value in (None, "", [], {}):
            raise ValueError(f'The param "{key}" must not be null or empty.')
        return _as_text(value)


def _split_on(placeholder: str, pieces: list[str], evaluation: Evaluation) -> list[str]:
    evaluation.spend(8 * len(pieces))
    result = []
    for position, piece in enumerate(pieces):
        if position % 2 or placeholder not in piece:
            result.append(piece)
            continue
        evaluation.spend(16 * piece.count(placeholder))  # two list slots each
        parts = piece.split(placeholder)
        interleaved = [placeholder] * (2 * len(parts) - 1)
        interleaved[::2] = parts
        result += interleaved
    return result


def _as_text(value: Any) -> Any:
    if not is_known(value):
        return UNKNOWN
    if isinstance(value, dict | list):
        return json.dumps(value, sort_keys=True)
    return "" if value is None else str(value)


def _join(delimiter: Any, texts: list[Any], evaluation: Evaluation) -> Any:
    expect(delimiter, "The delimiter", str)
    if delimiter is UNKNOWN or UNKNOWN in texts:
        return UNKNOWN
    evaluation.spend(sum(map(len, texts)) + len(delimiter) * len(texts))
    return delimiter.join(texts)


def _join_strings(arguments: list[Any], evaluation: Evaluation) -> Any:
    delimiter, items = arguments
    expect(items, "What is joined", list, NoneType)
    items = [UNKNOWN] if items is UNKNOWN else items or []
    for item in items:
        expect(item, "Each item to join", str, NoneType)
    return _join(delimiter, list(map(_as_text, items)), evaluation)


def _join_lists(arguments: list[Any], evaluation: Evaluation) -> Any:
    delimiter, *lists = arguments
    texts = []
    for items in filter(None, lists):
        expect(items, "What is joined", list)
        for item in [UNKNOWN] if items is UNKNOWN else items:
            expect(item, "Each item to join", str, dict, list, NoneType)
            texts.append(_as_text(item))
    return _join(delimiter, texts, evaluation)


def split(delimiter: Any, text: Any, evaluation: Evaluation) -> Any:
    expect(text, "What is split", str)
    if delimiter == "":
        raise ValueError("The delimiter must not be empty.")
    if UNKNOWN in (delimiter, text):
        return UNKNOWN
    parts = len(text) // 2 if delimiter is None else text.count(delimiter)
    evaluation.spend(len(text) + 8 * parts)  # before they are made
    return evaluation.fresh(text.split(delimiter))


_SPLIT_FORM = "[delimiter, text] or [delimiter, text, index]"


def _check_split(arguments: Any) -> None:
    if isinstance(arguments, str | dict):
        raise usage(_SPLIT_FORM)


def _str_split(arguments: Any, evaluation: Evaluation) -> Any:
    list_of(_SPLIT_FORM, 2, inf)(arguments)
    delimiter, text, *rest = arguments
    if text is None:
        return None
    expect(delimiter, "The delimiter", str, NoneType)
    parts = split(delimiter, text, evaluation)
    if not rest:
        return parts
    if rest[0] is UNKNOWN:
        return UNKNOWN
    try:
        index = int(rest[0])
    except (TypeError, ValueError):
        raise ValueError("The index must be a whole number.") from None
    if parts is UNKNOWN:
        return UNKNOWN
    if not -len(parts) <= index < len(parts):
        raise ValueError(f"The index must be between 0 and {len(parts) - 1}.")
    return parts[index]


def _digest(arguments: Any, evaluation: Evaluation) -> Any:
    list_of("[algorithm, text]", 2)(arguments)
    algorithm, text = arguments
    expect(algorithm, "The algorithm", str)
    expect(text, "What is digested", str)
    if algorithm is not UNKNOWN and algorithm.lower() not in hashlib.algorithms_available:
        hint = did_you_mean(algorithm.lower(), hashlib.algorithms_available)
        raise ValueError(f'There is no digest algorithm "{algorithm}".{hint}')
    if UNKNOWN in arguments:
        return UNKNOWN
    try:
        data = text.encode("latin-1")  # as Heat does: UTF-8 would change users' digests
    except UnicodeEncodeError:
        raise ValueError("Only Latin-1 text can be digested.") from None
    return hashlib.new(algorithm.lower(), data).hexdigest()


def _check_replace(arguments: Any) -> None:
    map_with("{template: text, params: map}", "template", "params")(arguments)
    expect(arguments["params"], "The params", dict, Call)


def _replacing(description: str, replacer: Replacer) -> Function:
    return Function(
        description, replacer, _check_replace, positional=True, recasts=itemgetter("template")
    )


_REPLACE = "Text with its placeholders filled in."

STR_REPLACE_SCALARS = _replacing(_REPLACE, Replacer(takes_collections=False))
STR_REPLACE = _replacing(_REPLACE, Replacer())
STR_REPLACE_STRICT = _replacing(
    "Like str_replace, but every placeholder must occur.", Replacer(refuses_unused=True)
)
STR_REPLACE_VSTRICT = _replacing(
    "Like str_replace_strict, and no value may be empty.",
    Replacer(refuses_unused=True, refuses_empty=True),
)
JOIN_STRINGS = Function(
    "The strings of a list, with a delimiter between them.",
    _join_strings,
    list_of("[delimiter, list]", 2),
    positional=True,
)
LIST_JOIN = Function(
    "The items of one or more lists, with a delimiter between them.",
    _join_lists,
    list_of("[delimiter, list, ...]", 2, inf),
    positional=True,
)
STR_SPLIT = Function(
    "Text cut at a delimiter, or one of the parts.", _str_split, _check_split, recasts=itemgetter(1)
)
DIGEST = Function("The hash of some text, in hexadecimal.", _digest, recasts=itemgetter(1))
