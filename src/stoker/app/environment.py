"""The environment beneath every stack's own: built-in defaults, and the operator's over them."""

from collections.abc import Mapping
from pathlib import Path

from stoker.app.bundle import Bundle
from stoker.app.errors import BadSettings
from stoker.hot.environment import Environment, merge_environments
from stoker.hot.problems import TemplateError
from stoker.hot.template import parse_template
from stoker.resources.aws.templates import REGISTRY, registry_files

_ALARMS = (
    "Alarm",
    "CombinationAlarm",
    "GnocchiResourcesAlarm",
    "GnocchiAggregationByMetricsAlarm",
    "GnocchiAggregationByResourcesAlarm",
)
OLD_NAMES = {
    "OS::Quantum*": "OS::Neutron*",
    "OS::Metering::Alarm": "OS::Aodh::Alarm",
    **{f"OS::Ceilometer::{name}": f"OS::Aodh::{name}" for name in _ALARMS},
}
_SUFFIXES = (".yaml", ".yml", ".json")
_NO_TEMPLATE = {"heat_template_version": "2013-05-23"}


def global_environment(folder: Path | None) -> tuple[Environment, Mapping[str, str]]:
    """With the files that its registry leads to. Environments apply in the order of their names."""
    environment, bundle = Environment(resource_registry=OLD_NAMES | REGISTRY), Bundle()
    for path in sorted(folder.absolute().iterdir()) if folder else ():
        if path.suffix in _SUFFIXES:
            bundle.add_environment(str(path))
    try:
        if errors := [problem for problem in bundle.problems if not problem.warning]:
            raise TemplateError(*errors)
        for name in bundle.environment_files:
            texts = [(name, bundle.files[name])]
            layer = merge_environments(parse_template(_NO_TEMPLATE), None, texts, {})
            if layer.parameters:
                message = "parameters would go to every stack. Use parameter_defaults."
                raise BadSettings(f"{name}: {message}")
            environment = layer.over(environment)
    except TemplateError as error:
        raise BadSettings(str(error)) from error
    own = set(bundle.environment_files)
    held = {name: text for name, text in bundle.files.items() if name not in own}
    return environment, registry_files() | held
