"""Sizes up a text before it is parsed, as a parser in C holds up every other thread."""

import io
from collections import Counter
from itertools import islice

import yaml

from stoker.hot import limits
from stoker.hot.problems import Place

_BATCH = 500  # events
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
    events = map(type, iter(yaml.CSafeLoader(io.StringIO(text)).get_event, None))
    while seen := Counter(islice(events, _BATCH)):  # the reader has the last word on depth
        ended = seen[yaml.SequenceEndEvent] + seen[yaml.MappingEndEvent]
        depth += seen[yaml.SequenceStartEvent] + seen[yaml.MappingStartEvent] - ended
        values += seen.total() - ended
        if depth > deepest:
            raise limits.too_deep(Place(name))
        if values > most:
            raise limits.too_many_values(Place(name))
