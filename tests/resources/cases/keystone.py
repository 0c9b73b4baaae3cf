from functools import partial

from support.lifecycle import Case
from support.servers import unique
from support.templates import ref, resource

AdminCase = partial(Case, admin=True, sandbox=False)


def some(kind, *names, **properties):
    return {name: resource(f"OS::Keystone::{kind}", **properties) for name in names}


def is_granted(actor, cloud, record):
    params = {f"{actor}.id": record.properties[actor]}
    return any(cloud.api("identity").list("/role_assignments", "role_assignments", params=params))


PROJECT = some("Project", "project")
READER = {"role": "reader", "project": ref("project")}
MEMBER = {"role": "member", "project": ref("project")}
IN_DOMAIN = {"role": "reader", "domain": "Default"}

CASES = [
    AdminCase(
        "OS::Keystone::Domain",
        {"name": unique("domain"), "description": "one"},
        update={"name": None, "description": None, "enabled": False},
    ),
    AdminCase(
        "OS::Keystone::Project",
        {"name": unique("project"), "tags": ["b", "a"]},
        update={"description": "two", "tags": None, "enabled": False},
        replace={"parent": ref("project")},
        others=PROJECT,
    ),
    AdminCase(
        "OS::Keystone::Role",
        {},
        update={"name": unique("role")},
        replace={"domain": "default"},
    ),
    AdminCase(
        "OS::Keystone::Group",
        {"roles": [READER]},
        update={"name": unique("group"), "description": "two", "roles": [MEMBER, IN_DOMAIN]},
        others=PROJECT,
    ),
    AdminCase(
        "OS::Keystone::User",
        {
            "name": unique("user"),
            "password": "first secret",
            "email": "user@example.org",
            "default_project": ref("project"),
            "groups": [ref("one")],
            "roles": [READER],
        },
        update={
            "password": None,
            "email": None,
            "default_project": None,
            "groups": [ref("two")],
            "roles": None,
        },
        others=PROJECT | some("Group", "one", "two"),
    ),
    *(
        AdminCase(
            f"OS::Keystone::{actor.title()}RoleAssignment",
            {actor: ref("one"), "roles": [READER]},
            update={actor: ref("two"), "roles": [READER, IN_DOMAIN]},
            others=PROJECT | some(actor.title(), "one", "two"),
            present=partial(is_granted, actor),
        )
        for actor in ("user", "group")
    ),
    AdminCase(
        "OS::Keystone::Region",
        {"description": "one", "parent_region": ref("above")},
        update={"description": None, "parent_region": None, "enabled": False},
        replace={"id": unique("far away")},
        others=some("Region", "above"),
    ),
    AdminCase(
        "OS::Keystone::Service",
        {"type": "example", "description": "one"},
        update={"name": unique("service"), "type": "other", "description": None, "enabled": False},
    ),
    AdminCase(
        "OS::Keystone::Endpoint",
        {
            "service": ref("service"),
            "region": ref("region"),
            "interface": "public",
            "url": "http://example.invalid/one",
        },
        update={"region": None, "interface": "admin", "url": "http://example.invalid/two"},
        others=some("Service", "service", type="example") | some("Region", "region"),
    ),
]
