"""From the type that a template names to the implementation behind it."""

from contextlib import suppress
from dataclasses import replace

from stoker.cloud.services import SERVICES
from stoker.engine.view import StackView
from stoker.hot.blueprint import ResourceDefinition
from stoker.hot.environment import is_template_name
from stoker.hot.problems import Problem, TemplateError, did_you_mean
from stoker.hot.template import parse_template
from stoker.model.context import Cloud
from stoker.model.types import ResourceType
from stoker.resources.elsewhere import OTHER_TYPES, unsupported_service
from stoker.resources.heat.provider import ProviderType


def kind_of(view: StackView, definition: ResourceDefinition) -> ResourceType:
    """Raises TemplateError."""
    if view.blueprint.environment.resource_registry.get("resources"):  # the name may matter too
        return _find_kind(view, definition)
    if (key := (view.revision.id, definition.type)) not in view.kinds:
        view.kinds[key] = _find_kind(view, definition)
    return view.kinds[key]


def _find_kind(view: StackView, definition: ResourceDefinition) -> ResourceType:
    environment, types, files = view.blueprint.environment, view.runtime.types, view.files
    name = environment.resolve_type(definition.type, definition.name, view.runtime.knows_type)
    if name in types:
        return types[name]
    mapped = name != definition.type
    place = definition.place_of("type")
    if service := unsupported_service(name):
        message = f"The Resource Type ({name}) needs {service}, which Stoker does not support."
        raise TemplateError(Problem(message, place, "ResourceTypeUnavailable"))
    if not is_template_name(name) and name not in view.revision.files:
        shown = [*(key for key, kind in types.items() if kind.support != "HIDDEN"), *OTHER_TYPES]
        message = f"The Resource Type ({name}) could not be found.{did_you_mean(name, shown)}"
        raise TemplateError(Problem(message, place))
    path = name if mapped else files.full_name(name)
    if (text := files.exactly(path)) is None:
        message = (
            f'Could not fetch remote template "{name}": it is not among the files that were sent.'
            f"{did_you_mean(name, files)}"
        )
        raise TemplateError(Problem(message, place))
    used_type = definition.type if mapped else None
    return ProviderType(parse_template(text, path), text, environment.parameter_defaults, used_type)


def facade_of(view: StackView, definition: ResourceDefinition) -> ResourceType | None:
    """What the definition's type would be without the registry entry that overrides it."""
    environment, knows_type = view.blueprint.environment, view.runtime.knows_type
    own = environment.resolve_type(definition.type, definition.name, knows_type)
    if own != environment.resolve_type(definition.type, "", knows_type):
        with suppress(TemplateError):
            return kind_of(view, replace(definition, name=""))
    return view.runtime.types.get(definition.type)


def unavailable(kind: ResourceType, cloud: Cloud) -> str | None:
    """Why this cloud cannot make objects of the type, if it cannot."""
    service = kind.service or kind.needs_service
    if service is not None and not cloud.offers(service):
        lack = f"{SERVICES[service].title if service in SERVICES else service} ({service})"
    elif kind.extension is not None and not cloud.has_extension(kind.extension):
        lack = f"Neutron's {kind.extension} extension"
    else:
        return None
    return f"HEAT-E99001 The Resource Type ({kind.name}) needs {lack}, which this cloud lacks."
