"""What a user's access key and password reach."""

from xml.etree import ElementTree

import pytest
from support.http import serving
from support.templates import attr, dummy, hot, ref, resource

from stoker.hot.problems import TemplateError
from stoker.model.records import Action
from stoker.sandbox.guest_link import Link, Refusal

PASSWORD = "open sesame"


def template(allowed=("open",), policies=("policy",)):
    resources = {
        "open": dummy() | {"metadata": {"greeting": "hello"}},
        "shut": dummy(),
        "policy": resource("OS::Heat::AccessPolicy", AllowedResources=list(allowed)),
        "user": resource(
            "AWS::IAM::User", Policies=list(policies), LoginProfile={"Password": PASSWORD}
        ),
        "key": resource("AWS::IAM::AccessKey", UserName=ref("user")),
    }
    return hot(resources, {"id": ref("key"), "secret": attr("key", "SecretAccessKey")})


@pytest.fixture
def link(world):
    with serving(world.service) as url:
        yield Link(url, world.public_url)


def reader(link, stack):
    """Gives a resource's metadata as text, or None if the stack's present key is refused."""
    key = {"access_key_id": stack.output("id"), "secret_access_key": stack.output("secret")}

    def read(name, within=stack, **forged):
        where = {"metadata_url": f"{stack.world.public_url}/v1/", "stack_name": within.name}
        try:
            reply = link.describe_resource(key | where | {"path": name} | forged)
        except Refusal:
            return None
        return ElementTree.fromstring(reply).findtext(".//Metadata")

    return read


def test_a_key_reads_what_the_policy_allows_and_nothing_else(world, link):
    stack, other = world.create(template()), world.create(template())
    read = reader(link, stack)
    assert read("open") == '{"greeting": "hello"}'
    assert read("shut") is read("nothing") is read("open", other) is None
    assert read("open", secret_access_key=other.output("secret")) is None

    stack.update(template(allowed=["shut"]))
    assert (read("open"), read("shut")) == (None, "{}")
    stack.act(Action.SUSPEND)
    assert read("shut") is None
    stack.act(Action.RESUME)
    assert read("shut") == "{}"
    stack.delete()
    assert read("shut") is None


def test_a_user_without_policies_reads_its_own_stack_only(world, link):
    stack, other = world.create(template(policies=())), world.create(template())
    read = reader(link, stack)
    assert (read("shut"), read("shut", other)) == ("{}", None)


def test_the_password_lets_a_user_read_but_not_signal(world, link):
    stack = world.create(template())
    login = {
        "auth_url": f"{world.public_url}/guests/v3",
        "user_id": stack.id_of("user"),
        "project_id": world.cloud.project_id,
    }
    token, url = link.log_in(login | {"password": PASSWORD})
    resources = f"{url}/stacks/{stack.name}/{stack.id}/resources"
    assert b"hello" in link.send("GET", f"{resources}/open/metadata", token)
    for method, path in (("GET", "shut/metadata"), ("POST", "open/signal")):
        with pytest.raises(Refusal):
            link.send(method, f"{resources}/{path}", token)
    with pytest.raises(Refusal):
        link.log_in(login | {"password": "guess"})


def test_policies_must_name_what_is_there(world):
    with pytest.raises(TemplateError, match="AccessPolicy resource opne not in stack"):
        world.create(template(allowed=["opne"]))
    with pytest.raises(TemplateError, match='no resource "polcy"'):
        world.create(template(policies=["polcy"]))
