"""The services' limits on names, metadata and tags, so that a template fails before any write."""

import re
from collections.abc import Iterator
from typing import Any

from stoker.model.records import Json

LONGEST_TEXT = 255
MOST_TAGS = 50


def check_texts(properties: Json, service: str, *names: str) -> Iterator[str]:
    for name in names:
        if _is_longer(properties.get(name), LONGEST_TEXT):
            yield f'"{name}" is longer than the {LONGEST_TEXT} characters that {service} allows.'


def check_metadata(metadata: Any, service: str, punctuation: str) -> Iterator[str]:
    """A value is never quoted, as it may be a secret."""
    key_form = re.compile(rf"[a-zA-Z0-9 {re.escape(punctuation)}]{{1,{LONGEST_TEXT}}}")
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        shown = repr(str(key)[:40])
        if not key_form.fullmatch(str(key)):
            allowed = f'letters, digits, spaces and "{punctuation}"'
            yield f"{service} refuses the metadata key {shown}: use 1 to {LONGEST_TEXT} {allowed}."
        elif _is_longer(value, LONGEST_TEXT):
            limit = f"the {LONGEST_TEXT} characters that {service} allows"
            yield f"The value of the metadata key {shown} is longer than {limit}."


def check_tags(
    tags: Any, service: str, longest: int = LONGEST_TEXT, banned: str = ""
) -> Iterator[str]:
    known = {tag for tag in tags if isinstance(tag, str)} if isinstance(tags, list) else set()
    if len(known) > MOST_TAGS:
        yield f"{service} allows {MOST_TAGS} tags, and there are {len(known)}."
    if any(len(tag) > longest for tag in known):
        yield f"A tag is longer than the {longest} characters that {service} allows."
    for character in banned:
        if any(character in tag for tag in known):
            yield f'{service} allows no "{character}" in a tag.'


def _is_longer(value: Any, longest: int) -> bool:
    return isinstance(value, str) and len(value) > longest
