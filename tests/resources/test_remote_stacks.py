"""OS::Heat::Stack. On the sandbox, the catalog leads back to the same Stoker."""

import json
from contextlib import ExitStack

import pytest
from support.http import serving
from support.servers import restore, take_snapshot
from support.templates import attr, dummy, hot, resource

from stoker.hot.problems import TemplateError
from stoker.model.records import Action
from stoker.sandbox.server import Sandbox

INNER = json.dumps(
    hot(
        {"steady": dummy(), "moody": dummy(fail={"get_param": "fail"}, value={"get_file": "note"})},
        {"note": attr("moody", "output")},
        parameters={"fail": {"type": "boolean", "default": False}},
    )
)
NOTE = {"files": {"note": "one"}}


def outer(**properties):
    remote = resource("OS::Heat::Stack", **{"template": INNER} | properties)
    return hot({"far away": remote}, {"note": attr("far away", "outputs", "note")})


@pytest.fixture
def heat(world):
    with ExitStack() as cleanup:
        if world.sandbox:
            world.sandbox.set_orchestration_url(cleanup.enter_context(serving(world.service)))
            for connection in (world.cloud, world.tenancy.connection):
                connection.session.invalidate()
        yield world.cloud.api("orchestration")


def state(heat, stack_id):
    return heat.get(f"/stacks/{stack_id}")["stack"]["stack_status"]


def test_it_is_made_once_and_written_only_when_something_changes(world, heat):
    world.lose_reply("POST", "/stacks$")
    stack = world.create(outer(), **NOTE)
    remote, name = stack.id_of("far away"), stack.attribute("far away", "stack_name")
    assert [it["id"] for it in heat.get("/stacks", params={"name": name})["stacks"]] == [remote]
    assert stack.output("note") == "one"

    with world.recording() as writes:
        stack.update(outer(context={"insecure": False}), **NOTE)
    assert writes == []

    stack.update(outer(), files={"note": "two"})
    assert (stack.id_of("far away"), stack.output("note")) == (remote, "two")
    stack.delete()
    assert state(heat, remote) == "DELETE_COMPLETE"


def test_actions_reach_it(world, heat):
    stack = world.create(outer(), **NOTE)
    for action in (Action.SUSPEND, Action.RESUME, Action.CHECK):
        stack.act(action)
        assert state(heat, stack.id_of("far away")) == f"{action}_COMPLETE"
    snapshot = take_snapshot(world, stack)
    stack.update(outer(), files={"note": "two"})
    restore(world, stack, snapshot)
    assert stack.output("note") == "one"


def test_a_failed_one_is_mended_in_place(world, heat):
    stack = world.create(outer(parameters={"fail": True}), expect="CREATE_FAILED", **NOTE)
    remote = stack.id_of("far away")
    assert "Went to status CREATE_FAILED" in stack.reason
    stack.update(outer(), **NOTE)
    assert (stack.id_of("far away"), state(heat, remote)) == (remote, "UPDATE_COMPLETE")


def test_a_bad_region_or_template_is_refused(world, heat):
    with pytest.raises(TemplateError, match='Heat endpoint at region "Nowhere"'):
        world.create(outer(context={"region_name": "Nowhere"}), **NOTE)
    with pytest.raises(TemplateError, match='"ERROR: The template section is invalid: resource"'):
        world.create(outer(template=INNER.replace("resources", "resource")), **NOTE)


def test_a_stored_credential_leads_to_another_project(world, admin_world, heat):
    if not world.cloud.offers("key-manager"):
        pytest.skip("this cloud has no Barbican")

    def template(auth_type, **other):
        auth = admin_world.cloud.settings.get_auth_args() | other
        login = {"auth_type": auth_type, "auth": auth}
        secret = resource(
            "OS::Barbican::Secret", payload=json.dumps(login), payload_content_type="text/plain"
        )
        found = outer(context={"credential_secret_id": {"get_resource": "login"}})
        return found | {"resources": found["resources"] | {"login": secret}}

    stack = world.create(template("password"), **NOTE)
    theirs = admin_world.cloud.api("orchestration").get("/stacks")["stacks"]
    assert stack.id_of("far away") in [each["id"] for each in theirs]
    assert stack.output("note") == "one"

    refused = world.create(template("v3tokenlessauth"), expect="CREATE_FAILED", **NOTE)
    assert "The credential must be JSON" in refused.reason

    with Sandbox() as unlisted:
        astray = template("password", auth_url=unlisted.cloud_config()["auth"]["auth_url"])
        refused = world.create(astray, expect="CREATE_FAILED", **NOTE)
        assert "not one that the operator has listed" in refused.reason
        assert unlisted.calls == []
