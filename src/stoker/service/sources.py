"""What a stack was made from, and the details of one of its resources."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from stoker.engine.view import StackView
from stoker.hot.environment import Environment
from stoker.hot.problems import TemplateError
from stoker.hot.template import Template, parse_template
from stoker.hot.values import MASK
from stoker.model.records import Json
from stoker.service import reading


def masked_environment(view: StackView) -> Json:
    """A default is masked if any of the stack's templates hides a parameter of that name."""
    environment = Environment.from_dict(view.revision.environment).as_dict()
    templates = [view.blueprint.template]
    if environment["parameter_defaults"]:
        templates += _templates_among(view.revision.files)
    for section, among in ("parameters", templates[:1]), ("parameter_defaults", templates):
        hidden = {name for each in among for name, it in each.parameters.items() if it.hidden}
        environment[section] |= dict.fromkeys(hidden & environment[section].keys(), MASK)
    return environment


def description(view: StackView, name: str) -> str:
    definition = view.blueprint.resources.get(name)
    return definition.description if definition else ""


def shown_attributes(view: StackView, name: str, also: Sequence[str] = ()) -> Json:
    """As in Heat: all that the cloud says of the object, or else its declared attributes."""
    shown = _attribute(view, name, "show")
    if not isinstance(shown, dict):
        return reading.attributes(view, name, also)
    return shown | {key: _attribute(view, name, key) for key in also if key not in shown}


def _attribute(view: StackView, name: str, attribute: str) -> object:
    with suppress(TemplateError):
        return view.attribute(name, attribute, ())
    return None


def _templates_among(files: Mapping[str, str]) -> Iterator[Template]:
    for name, text in files.items():
        with suppress(TemplateError):
            yield parse_template(text, name)
