"""Keeps secrets out of events, plans and errors, wherever their values have flowed."""

from collections.abc import Iterator, Mapping
from typing import Any

from stoker.engine.view import StackView
from stoker.hot.problems import TemplateError
from stoker.model.schema import Property, Schema
from stoker.model.steps import Failure

MASK = "******"
SHORTEST_INSIDE_TEXT = 4  # a shorter secret is masked only where it is the whole value


class Secrets:
    """Those that can reach one stack: its own, its ancestors', and all that were generated."""

    def __init__(self, view: StackView) -> None:
        self._values = sorted(filter(None, set(_secrets(view))), key=len, reverse=True)

    def scrub(self, text: str) -> str:
        for secret in self._values:
            if len(secret) >= SHORTEST_INSIDE_TEXT or secret == text:
                text = text.replace(secret, MASK).replace(repr(secret)[1:-1], MASK)
        return text

    def mask(self, value: Any, declared: Property | Schema | None = None) -> Any:
        if isinstance(declared, Property):
            return MASK if declared.secret else self.mask(value, _inside(declared, value))
        if isinstance(value, Mapping):
            return {key: self.mask(item, (declared or {}).get(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask(item, (declared or {}).get("*")) for item in value]
        if isinstance(value, str):
            return self.scrub(value)
        return MASK if isinstance(value, int | float) and str(value) in self._values else value


def _inside(declared: Property, value: Any) -> Schema | None:
    if isinstance(declared.of, Property):
        return dict.fromkeys(value if isinstance(value, Mapping) else "*", declared.of)
    return declared.of


def _secrets(view: StackView) -> Iterator[str]:
    stack_id: str | None = view.stack_id
    while stack_id is not None:
        yield from _hidden_parameters(view.of(stack_id))
        stack_id = view.tree.stack(stack_id).parent_id
    for item in view.tree.loaded_objects():
        try:
            yield from view.kind(item).secrets(item)
        except Failure:
            continue


def _hidden_parameters(view: StackView) -> Iterator[str]:
    """Also of the revision before, whose values the objects may still have."""
    try:
        yield from view.blueprint.secrets
        if (good := view.stack.good_revision_id) not in (None, view.stack.revision_id):
            yield from view.bound(view.tree.revision(str(good))).secrets
    except TemplateError:
        return
