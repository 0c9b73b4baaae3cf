"""The resource types that a caller can use, the operator's own names among them."""

from collections.abc import Iterator
from contextlib import suppress

from stoker.engine.kinds import unavailable
from stoker.hot.problems import TemplateError
from stoker.hot.template import parse_template
from stoker.model.caller import Caller
from stoker.model.types import ResourceType
from stoker.resources.elsewhere import HIDDEN, is_admin_only, unsupported_service
from stoker.resources.heat.provider import ProviderType
from stoker.service.core import Service
from stoker.service.errors import Refusal, not_found


def usable_types(service: Service, caller: Caller, pattern: str | None) -> dict[str, ResourceType]:
    """Those whose names start with a match of the regular expression."""
    cloud, lacks = service.tenancy.for_caller(caller), {}
    usable = {}
    for name, kind in sorted(_known(service).items()):
        if kind.support != "HIDDEN" and caller.may_use(name, kind.admin_only):
            needs = (kind.service or kind.needs_service, kind.extension)
            if needs not in lacks:
                lacks[needs] = unavailable(kind, cloud)
            if not lacks[needs]:
                usable[name] = kind
    if pattern is None:
        return usable
    matches = service.runtime.runner.matches
    try:
        return {name: kind for name, kind in usable.items() if matches(f"(?:{pattern}).*", name)}
    except ValueError:
        return {}


def permitted_type(service: Service, caller: Caller, name: str) -> ResourceType:
    kind, other = _known(service).get(name), unsupported_service(name)
    if kind is None and other is None:
        raise not_found("Resource Type", name)
    if not caller.may_use(name, kind.admin_only if kind else is_admin_only(name)):
        raise Refusal(f"You are not authorized to use {name}.", "Forbidden")
    if kind.support == "HIDDEN" if kind else name in HIDDEN:
        raise Refusal(f"{name} is not supported.")
    if kind is None:
        message = f"The Resource Type ({name}) needs {other}, which Stoker does not support."
        raise Refusal(message, "ResourceTypeUnavailable")
    return kind


def usable_type(service: Service, caller: Caller, name: str) -> ResourceType:
    kind = permitted_type(service, caller, name)
    if why := unavailable(kind, service.tenancy.for_caller(caller)):
        raise Refusal(why, "ResourceTypeUnavailable")
    return kind


def _known(service: Service) -> dict[str, ResourceType]:
    return {**service.runtime.types, **dict(_of_the_operator(service))}


def _of_the_operator(service: Service) -> Iterator[tuple[str, ResourceType]]:
    runtime = service.runtime
    if (environment := runtime.environment) is None:
        return
    for name, target in environment.resource_registry.items():
        with suppress(TemplateError):
            if isinstance(target, str) and "*" not in name:
                end = environment.resolve_type(name)
                if end in runtime.types:
                    yield name, runtime.types[end]
                elif (text := runtime.fetch(end)) is not None:
                    defaults = environment.parameter_defaults
                    yield name, ProviderType(parse_template(text, end), text, defaults, name)
