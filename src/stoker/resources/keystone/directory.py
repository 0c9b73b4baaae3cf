"""Domains, projects and roles."""

from dataclasses import replace

from stoker.model.context import Context
from stoker.model.schema import Attribute, List, String
from stoker.model.steps import Failure, Steps
from stoker.resources.keystone.base import DESCRIPTION, DOMAIN, ENABLED, NAME, KeystoneType


class Domain(KeystoneType):
    """A namespace for projects, users and groups. It is deleted only if empty or disabled."""

    name = "OS::Keystone::Domain"
    key = "domain"
    name_limit = 64
    properties = {"name": NAME, "description": DESCRIPTION, "enabled": ENABLED}

    def delete(self, context: Context) -> Steps:
        """Keystone deletes only a disabled domain, and with it all that is inside."""
        api, inside = self.api(context), {"domain_id": context.id}
        if api.get(self.url(context.object))["domain"]["enabled"]:
            for kind in ("projects", "users", "groups"):
                if any(api.list(f"/{kind}", kind, params=inside)):
                    raise Failure(
                        f"The domain still has {kind}. To delete them with it, set enabled to false"
                    )
            self.send_update(context, {"enabled": False})
        yield from super().delete(context)


class Project(KeystoneType):
    """The owner of servers, networks and all other objects in a cloud."""

    name = "OS::Keystone::Project"
    key = "project"
    name_limit = 64
    properties = {
        "name": NAME,
        "domain": DOMAIN,
        "description": replace(DESCRIPTION, default=""),
        "enabled": ENABLED,
        "parent": String("The project above it.", custom="keystone.project", field="parent_id"),
        "tags": List("Its tags.", default=[], update=True, unordered=True),
    }
    attributes = {
        "name": Attribute("string", "Its name."),
        "parent_id": Attribute("string", "The id of the project or domain above it."),
        "domain_id": Attribute("string", "The id of its domain."),
        "enabled": Attribute("boolean", "Whether it can be used."),
        "is_domain": Attribute("boolean", "Whether it acts as a domain."),
    }

    def delete(self, context: Context) -> Steps:
        """Neutron gives every project a security group, and never removes it."""
        if context.cloud.offers("network"):
            neutron = context.cloud.api("network")
            default = {"project_id": context.id, "name": "default"}
            for group in list(neutron.list("/security-groups", "security_groups", params=default)):
                if default.items() <= group.items():
                    neutron.delete(f"/security-groups/{group['id']}")
        yield from super().delete(context)


class Role(KeystoneType):
    """A name that services' policies give rights to."""

    name = "OS::Keystone::Role"
    key = "role"
    properties = {
        "name": NAME,
        "domain": String(
            "The only domain that has it. By default it is global.",
            custom="keystone.domain",
            field="domain_id",
        ),
    }
