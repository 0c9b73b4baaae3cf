"""Sizes up a text before it is parsed, as a parser in C holds up every other thread."""

import io

import yaml

from stoker.hot import limits
from stoker.hot.problems import Place

_SHALLOW_ENOUGH = 2000  # open brackets; libyaml's time grows with the square of their depth


def json_exceeds(text: str, most: int) -> bool:
    """Whether it has more keys and values than that. An empty collection may count twice."""
    if len(text) <= most or _separators(text) <= most:
        return False
    plain = text.replace("\\\\", "").replace('\\"', "")
    if plain.count('"') > 2 * most:
        return True
    return _separators("".join(plain.split('"')[::2])) > most


def _separators(text: str) -> int:
    return sum(map(text.count, ",:[{"))


def check_yaml(text: str, name: str) -> None:
    """Reading the parser's events is far quicker than building nodes."""
    most, deepest = limits.active.template_values, limits.active.template_depth
    if len(text) <= most and text.count("[") + text.count("{") < _SHALLOW_ENOUGH:
        return
    values, depth = -4, 0  # the stream and the document each have a start and an end
    for event in iter(yaml.CSafeLoader(io.StringIO(text)).get_event, None):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
            continue
        depth += isinstance(event, yaml.CollectionStartEvent)
        values += 1
        if depth > deepest:
            raise limits.too_deep(
                Place(name, event.start_mark.line + 1 if event.start_mark else None)
            )
        if values > most:
            raise limits.too_many_values(Place(name))
