import pytest
from support.servers import unique
from support.templates import hot, ref, resource

from stoker.cloud.errors import Refused
from stoker.hot.problems import TemplateError


@pytest.fixture
def admin(admin_world):
    if admin_world.sandbox:
        pytest.skip("the sandbox's directory is read-only")
    return admin_world


def keystone(kind, **properties):
    return resource(f"OS::Keystone::{kind}", **properties)


def on_project(*roles):
    return [{"role": role, "project": ref("project")} for role in roles]


def roles_of(world, user):
    params = {"user.id": user, "include_names": True}
    listed = world.cloud.api("identity").list(
        "/role_assignments", "role_assignments", params=params
    )
    return sorted(item["role"]["name"] for item in listed)


def test_a_name_can_say_its_domain(admin_world):
    cloud = admin_world.cloud
    assert cloud.look_up("keystone.project", "admin{Default}") == cloud.project_id
    with pytest.raises(Refused, match='no domain "nowhere"'):
        cloud.look_up("keystone.project", "admin{nowhere}")


def test_a_member_can_look_up_only_its_own_project(world):
    assert world.cloud.look_up("keystone.project", world.cloud.project_id) == world.cloud.project_id
    with pytest.raises(Refused, match="does not let you"):
        world.cloud.look_up("keystone.project", "admin")


@pytest.mark.parametrize(
    ("scope", "complaint"),
    [({}, "Either project or domain"), ({"project": "admin", "domain": "default"}, "not both")],
)
def test_a_role_has_one_scope(admin_world, scope, complaint):
    with pytest.raises(TemplateError, match=complaint):
        admin_world.create(hot({"group": keystone("Group", roles=[{"role": "reader"} | scope])}))


def test_only_the_assignments_that_differ_are_written(admin):
    def template(name, *roles):
        grant = keystone("UserRoleAssignment", user=ref("user"), roles=on_project(*roles))
        return hot({"project": keystone("Project"), "user": keystone("User"), name: grant})

    stack, api = admin.create(template("grant", "reader", "member")), admin.cloud.api("identity")
    user = stack.id_of("user")

    def path(role):
        role_id = admin.cloud.look_up("keystone.role", role)
        return f"/projects/{stack.id_of('project')}/users/{user}/roles/{role_id}"

    api.put(path("service"))
    with admin.recording() as writes:
        stack.update(template("grant", "manager", "reader"))
    assert writes == [
        ("PUT", api.endpoint + path("manager")),
        ("DELETE", api.endpoint + path("member")),
    ]

    api.delete(path("reader"))
    stack.update(template("grant", "manager", "reader"))
    assert roles_of(admin, user) == ["manager", "reader", "service"]

    with admin.recording() as writes:
        stack.update(template("renamed", "reader"))
    assert writes == [("DELETE", api.endpoint + path("manager"))]


def test_a_unique_name_moves_to_a_successor_and_a_password_stays_secret(admin):
    user = keystone("User", name=unique("user"), password="correct horse")
    stack = admin.create(hot({"old": user}))
    stack.update(hot({"new": user}))
    assert stack.attribute("new", "name") == user["properties"]["name"]
    changed = keystone("User", **user["properties"] | {"password": "battery staple"})
    said = repr([stack.events(), stack.plan(hot({"new": changed}))])
    assert "correct horse" not in said and "battery staple" not in said


def test_a_domain_is_not_deleted_with_what_others_put_in_it(admin):
    stack, api = admin.create(hot({"domain": keystone("Domain")})), admin.cloud.api("identity")
    body = {"group": {"name": "theirs", "domain_id": stack.id_of("domain")}}
    group = api.post("/groups", body)["group"]["id"]
    stack.delete(expect="DELETE_FAILED")
    api.get(f"/groups/{group}")
    api.delete(f"/groups/{group}")
    assert "still has groups" in stack.reason


def test_many_users_are_observed_together(admin):
    user = keystone("User", groups=[ref("group")], roles=on_project("reader"))
    users = {f"user{number}": user for number in range(12)}
    template = hot({"project": keystone("Project"), "group": keystone("Group")} | users)
    stack, api = admin.create(template), admin.cloud.api("identity")
    membership = f"/groups/{stack.id_of('group')}/users/{stack.id_of('user7')}"
    api.delete(membership)
    with admin.recording() as writes:
        stack.update(template)
    assert writes == [("PUT", api.endpoint + membership)]
