"""A project's limits in Nova, and what they share with those in Cinder."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from stoker.cloud.api import segment
from stoker.cloud.errors import Absent, Refused
from stoker.hot.constraints import Range
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Integer, Schema, String
from stoker.model.steps import Steps
from stoker.resources.nova.settings import Setting, unique_name


def quota_properties(**limits: str) -> Schema:
    return {
        "project": String("The project to limit.", required=True, custom="keystone.project"),
        **{
            name: Integer(f"{what} -1 is no limit.", constraints=[Range(min=-1)], update=True)
            for name, what in limits.items()
        },
    }


class QuotaSet(Setting):
    """A project always has one, so nothing is made: limits are set, and reset on delete."""

    admin_only = True

    def options(self) -> Json:
        """Of every request."""
        return {}

    def vet(self, context: Context, limits: Json) -> None:
        """Raise Failure if these limits must not be set."""

    def check(self, properties: Json) -> Iterator[str]:
        if not _limits(properties):
            yield f"Give at least one of {', '.join(sorted(_limits(self.properties)))}."

    def wants(self, properties: Json) -> Collection[str]:
        return unique_name(f"quota/{self.service}", properties.get("project"))

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        limits, seen = _limits(recorded.properties), recorded.seen
        return {name: seen[name] for name in limits if seen.get(name, limits[name]) != limits[name]}

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        """Limits that are all back at their defaults were deleted, rather than changed."""
        seen = recorded.seen
        reset = all(seen.get(name) == value for name, value in seen["defaults"].items())
        return self.drift(recorded).keys() if reset else ()

    def read(self, cloud: Cloud, recorded: Object) -> Json | None:
        project = recorded.properties.get("project") or str(recorded.physical_id)
        api, url = cloud.api(self.service), _url(project)
        try:
            reply = api.get(url, **self.options())
        except Refused as error:  # Nova answers 400 for a project that is gone
            if isinstance(error, Absent) or "is not a valid project" in str(error):
                return None
            raise
        defaults = api.get(f"{url}/defaults", **self.options())["quota_set"]
        return {**reply["quota_set"], "defaults": defaults}

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        api, url = context.cloud.api(self.service), _url(context.properties["project"])
        changed = [name for name in changed if name != "project"]
        limits = {name: context.properties[name] for name in changed if name in context.properties}
        self.vet(context, limits)
        if dropped := [name for name in changed if name not in limits]:
            defaults = context.seen["defaults"]
            limits |= {name: defaults[name] for name in dropped if name in defaults}
        if limits:
            api.put(url, {"quota_set": limits}, **self.options())
        yield from ()

    def delete(self, context: Context) -> Steps:
        context.cloud.api(self.service).delete(_url(context.object.properties["project"]))
        yield self.let_go()


class Quota(QuotaSet):
    """A project's limits in Nova. Deleting it restores all the defaults."""

    name = "OS::Nova::Quota"
    service = "compute"
    properties = quota_properties(
        instances="Servers.",
        cores="Virtual CPUs.",
        ram="Memory, in MiB.",
        key_pairs="Key pairs for each user.",
        metadata_items="Metadata keys on each server.",
        server_groups="Server groups.",
        server_group_members="Servers in each group.",
        injected_files="Personality files in each server.",
        injected_file_content_bytes="Bytes in each personality file.",
        injected_file_path_bytes="Bytes in a personality file's path.",
        fixed_ips="Fixed addresses, on clouds without Neutron.",
        floating_ips="Floating addresses, on clouds without Neutron.",
        security_groups="Security groups, on clouds without Neutron.",
        security_group_rules="Rules in each security group, on clouds without Neutron.",
    )

    def options(self) -> Json:
        return {"microversion": "2.35"}  # the last one that knows every limit


def _url(project: str) -> str:
    return f"/os-quota-sets/{segment(project)}"


def _limits(properties: Mapping[str, Any]) -> Json:
    return {name: value for name, value in properties.items() if name != "project"}
