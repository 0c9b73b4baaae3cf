"""Keeps secrets out of events, plans and errors, wherever their values have flowed."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from stoker.engine.view import StackView
from stoker.hot.problems import TemplateError
from stoker.hot.values import MASK
from stoker.model.credentials import TOKEN_PREFIX
from stoker.model.records import Object, Revision
from stoker.model.schema import Property, Schema
from stoker.model.steps import Failure

STEM = 4  # characters; a shorter secret is masked only where it is the whole value
CREDENTIALS = re.compile(rf"(Signature=|temp_url_sig=|{re.escape(TOKEN_PREFIX)})[\w.%+/=-]+")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----.*?(?:KEY-----|\Z)", re.DOTALL)


class Secrets:
    """Those that can reach one stack: its hidden parameters, its ancestors', and all objects'."""

    def __init__(self, view: StackView) -> None:
        self._view = view
        self._by_stem: dict[str, set[str]] = defaultdict(set)  # as there may be thousands
        for secret in filter(None, _held_by(view, view.tree.loaded_objects())):
            self._by_stem[secret[:STEM]].add(secret)

    def within(self, view: StackView) -> "Secrets":
        """For another stack of the same tree."""
        other = copy.copy(self)
        other._view = view
        return other

    def scrub(self, text: str) -> str:
        stems = {text[at : at + STEM] for at in range(len(text))} & self._by_stem.keys()
        # Asked each time, as functions derive further secrets while a plan is being made.
        suspects = hidden_parameters(self._view).union(*(self._by_stem[stem] for stem in stems))
        for secret in sorted(suspects, key=len, reverse=True):
            if len(secret) >= STEM or secret == text:
                text = text.replace(secret, MASK).replace(repr(secret)[1:-1], MASK)
        return without_credentials(text)

    def mask(self, value: Any, declared: Property | Schema | None = None) -> Any:
        if isinstance(declared, Property):
            return MASK if declared.secret else self.mask(value, _inside(declared, value))
        if isinstance(value, Mapping):
            return {key: self.mask(item, (declared or {}).get(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.mask(item, (declared or {}).get("*")) for item in value]
        if isinstance(value, str):
            return self.scrub(value)
        return MASK if isinstance(value, int | float) and self.scrub(str(value)) == MASK else value


def without_credentials(text: str) -> str:
    """Masks what is a secret by its form alone."""
    return _PRIVATE_KEY.sub(MASK, CREDENTIALS.sub(rf"\1{MASK}", text))


def hidden_parameters(view: StackView) -> frozenset[str]:
    """The values, as text, of the stack's and of its ancestors', and what was made of them."""
    try:
        own = view.blueprint.secrets_so_far - {""}
    except TemplateError:
        own = frozenset()
    if (parent_id := view.stack.parent_id) is None:
        return own
    return own.union(view.revision.hidden or (), hidden_parameters(view.of(parent_id)))


def handed_down(home: StackView, requires: Iterable[str], content: Any) -> frozenset[str]:
    """The secrets in what a resource of `home` gives to its nested stack."""
    sources = [item for name in requires for item in home.tree.objects(home.stack_id, name)]
    for item in sources:  # it grows, as a nested stack's outputs can give what is inside it
        sources += home.tree.objects(item.id) if home.tree.child(item) else ()
    return occurring(hidden_parameters(home).union(filter(None, _held_by(home, sources))), content)


def inherited_secrets(old: Revision, present: Revision) -> frozenset[str]:
    """Of a nested stack's revision. Unless it says, any value that has gone since may be one."""
    if old.hidden is not None:
        return old.hidden

    def values(revision: Revision) -> frozenset[str]:
        generated = revision.template if isinstance(revision.template, dict) else {}
        members = (generated.get("resources") or {}).values()
        given = [each.get("properties") or {} for each in members]
        return frozenset(_texts([revision.environment.get("parameters") or {}, given]))

    return values(old) - values(present) - {""}


def occurring(secrets: Iterable[str], value: Any) -> frozenset[str]:
    text = "\n".join(_texts(value)) if secrets else ""
    return frozenset(secret for secret in secrets if secret in text)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    else:
        yield str(value)


def _inside(declared: Property, value: Any) -> Schema | None:
    if isinstance(declared.of, Property):
        return dict.fromkeys(value if isinstance(value, Mapping) else "*", declared.of)
    return declared.of


def _held_by(view: StackView, items: Iterable[Object]) -> Iterator[str]:
    for item in items:
        yield from item.hidden
        try:
            yield from view.kind(item).secrets(item)
        except Failure:
            continue
