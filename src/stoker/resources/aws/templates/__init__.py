"""Templates that come with Stoker."""

from functools import cache
from importlib.resources import files

# As in Heat, these names are only entries of the default environment, which a user may override.
REGISTRY = {
    "AWS::CloudWatch::Alarm": "stoker://templates/alarm.yaml",
    "AWS::RDS::DBInstance": "stoker://templates/database.yaml",
}


@cache
def template_text(stem: str) -> str:
    return files(__name__).joinpath(f"{stem}.yaml").read_text(encoding="utf-8")


def registry_files() -> dict[str, str]:
    stems = {name: name.rpartition("/")[2].removesuffix(".yaml") for name in REGISTRY.values()}
    return {name: template_text(stem) for name, stem in stems.items()}
