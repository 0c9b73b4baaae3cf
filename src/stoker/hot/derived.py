"""Follows secrets through the functions that cut them up or spell them anew."""

import json
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import quote, quote_plus

SHORTEST = 4  # characters; a shorter secret counts only where it is the whole value


def texts(value: Any) -> Iterator[str]:
    """The strings in a value, each of which may travel on its own."""
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def spellings(secret: str) -> set[str]:
    """As make_url, JSON and Python's own messages write it."""
    raw = secret.encode(errors="replace")
    in_urls = {quote(raw), quote(raw, ""), quote_plus(raw, "/")}
    return {secret, json.dumps(secret)[1:-1], repr(secret)[1:-1], *in_urls}


def derived(secrets: Collection[str], source: Any, result: Any) -> set[str]:
    """The texts in `result` that may have been made from a secret in `source`.

    From "bob:SECRET", a split gives "bob", which the source holds openly, and that is no secret.
    """
    if not secrets:
        return set()
    public, touched = "\0".join(("", *texts(source), "")), False
    for secret in sorted(secrets, key=len, reverse=True):
        sought = secret if len(secret) >= SHORTEST else f"\0{secret}\0"
        if sought in public:
            public, touched = public.replace(sought, "\0"), True
    if not touched:
        return set()
    made = set(texts(result))
    # Past this, the search would take seconds.
    return made if len(made) * len(public) > 10**8 else {it for it in made if it not in public}
