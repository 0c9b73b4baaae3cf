"""What other projects may use, and how much a project may have."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from stoker.cloud.api import segment
from stoker.hot.constraints import Range
from stoker.model.context import Cloud, Context
from stoker.model.records import Json, Object
from stoker.model.schema import Integer, String
from stoker.model.steps import Steps
from stoker.model.types import Created
from stoker.resources.neutron import declare, keys
from stoker.resources.neutron.base import NeutronType, neutron
from stoker.resources.neutron.link import LinkType

SHAREABLE = ("network", "qos_policy", "security_group", "address_scope", "subnetpool")
LIMITED = {
    "network": "networks",
    "subnet": "subnets",
    "subnetpool": "subnet pools",
    "port": "ports",
    "router": "routers",
    "floatingip": "floating addresses",
    "security_group": "security groups",
    "security_group_rule": "security group rules",
    "rbac_policy": "RBAC policies",
}


class RBACPolicy(NeutronType):
    """Lets another project use a network or a similar object."""

    name = "OS::Neutron::RBACPolicy"
    quota = "network/rbac_policy"
    path, key, list_key = "/rbac-policies", "rbac_policy", "rbac_policies"
    extension = "rbac-policies"
    unique = ("object_type", "object_id", "action", "target_tenant")
    properties = {
        "object_type": String("The kind of object.", required=True, choices=SHAREABLE),
        "object_id": String("The object, by name or id.", required=True),
        "action": String(
            "What it may be used as.",
            required=True,
            choices=("access_as_shared", "access_as_external"),
        ),
        "target_tenant": String(
            'The id of the project, or "*" for all.', required=True, update=True
        ),
        "tenant_id": declare.TENANT,
    }

    def check(self, properties: Json) -> Iterable[str]:
        kind = properties.get("object_type")
        if properties.get("action") == "access_as_external" and kind in SHAREABLE[1:]:
            yield f'Only a network can be shared with "access_as_external", not a {kind}'

    def holds(self, recorded: Object) -> Collection[str]:
        return {*super().holds(recorded), *self.wants(recorded.seen)}  # by name and by id

    def outgoing(self, context: Context, fields: Json) -> Json:
        if "object_id" not in fields:
            return fields
        kind = f"neutron.{fields['object_type']}"
        return fields | {"object_id": context.cloud.look_up(kind, fields["object_id"])}


class Quota(LinkType):
    """A project's limits in Neutron. Deleting it brings back the cloud's defaults."""

    name = "OS::Neutron::Quota"
    extension = "quotas"
    admin_only = True
    properties = {
        "project": String("The project.", required=True, custom="keystone.project"),
        **{
            name: Integer(f"The most {noun}, or -1.", update=True, constraints=[Range(min=-1)])
            for name, noun in LIMITED.items()
        },
    }

    def check(self, properties: Json) -> Iterable[str]:
        if not _limits(properties):
            yield f"Give at least one of {', '.join(sorted(LIMITED))}"

    def wants(self, properties: Json) -> Collection[str]:
        return keys.holding("network-quota", properties.get("project"))

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen, wanted = recorded.seen, _limits(recorded.properties)
        return {name: seen.get(name) for name in wanted if seen.get(name) != wanted[name]}

    def link_id(self, context: Context) -> str:
        return context.object.name

    def read(self, cloud: Cloud, recorded: Object) -> Json:
        project = str(recorded.properties.get("project", recorded.physical_id))
        return dict(cloud.api("network").get(_quota_url(project))["quota"])

    def find(self, context: Context) -> Sequence[str]:
        seen = neutron(context).get(_quota_url(context.properties["project"]))["quota"]
        return (
            [self.link_id(context)] if _limits(context.properties).items() <= seen.items() else []
        )

    def create(self, context: Context) -> Created:
        url, limits = _quota_url(context.properties["project"]), _limits(context.properties)
        return Created(self.link_id(context), neutron(context).put(url, {"quota": limits})["quota"])

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        url, limits = _quota_url(context.properties["project"]), _limits(context.properties)
        if omitted := (LIMITED.keys() - limits.keys()) & set(changed):
            defaults = neutron(context).get(f"{url}/default")["quota"]
            limits |= {name: defaults[name] for name in omitted}
        if not limits.items() <= context.seen.items():
            neutron(context).put(url, {"quota": limits})
        yield from ()

    def delete(self, context: Context) -> Steps:
        neutron(context).delete(_quota_url(context.object.properties["project"]))
        yield self.let_go()


def _quota_url(project: str) -> str:
    return f"/quotas/{segment(project)}"


def _limits(properties: Json) -> Json:
    return {name: properties[name] for name in LIMITED if name in properties}
