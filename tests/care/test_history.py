"""Why a stack failed or waits, what its revisions were, and going back to one."""

import json
from dataclasses import replace

import pytest
from support.commands import HEADER
from support.members import member_files
from support.templates import dummy, hot, port, resource
from support.world import eventually

from stoker.service import history, rollback, why
from stoker.service.errors import Refusal
from stoker.service.revision_changes import Comparer

GROUP = f"""{HEADER}resources:
  first: {{type: OS::Heat::None}}
  tier:
    type: OS::Heat::ResourceGroup
    properties:
      count: 1
      resource_def: MEMBER
"""
FAILING = "{type: OS::Heat::TestResource, properties: {fail: true}}"
MEMBER = f"{HEADER}resources:\n  fine: {{type: OS::Heat::None}}\n  broken: {FAILING}\n"


def explain(stack):
    return why.explain(stack.world.service, stack.record)


def story(stack):
    known = history.entries(stack.world.service, stack.record)
    return [(each.number, each.action, each.status, each.restores) for each in known]


def roll_back(stack, number=None):
    target = rollback.roll_back(stack.world.service, stack.world.caller, stack.record, number)
    stack.wait("UPDATE_COMPLETE")
    return target.number


@pytest.mark.parametrize("rolled_back", [False, True])
@pytest.mark.parametrize(
    ("member", "path", "file", "line"),
    [
        ("{type: member.yaml}", ("tier", "0", "broken"), "member.yaml", 4),
        (FAILING, ("tier", "0"), "top.yaml", 8),
    ],
)
def test_the_innermost_failure_is_named_in_the_users_own_file(
    world, rolled_back, member, path, file, line
):
    stack = world.create(
        GROUP.replace("MEMBER", member),
        template_name="top.yaml",
        files={"member.yaml": MEMBER},
        disable_rollback=not rolled_back,
        wait=False,
    )
    eventually(lambda: stack.state == ("ROLLBACK_COMPLETE" if rolled_back else "CREATE_FAILED"))
    (failure,) = explain(stack).failures
    assert (failure.path, failure.place.file, failure.place.line) == (path, file, line)
    assert "Test Resource failed" in failure.message
    assert "resources." not in failure.message


@pytest.mark.slow
def test_waits_and_hooks_are_told_and_outlast_a_restart(world):
    hooks = {"resource_registry": {"resources": {"held": {"hooks": "pre-create"}}}}
    delay = resource("OS::Heat::Delay", min_wait=600)
    stack = world.create(hot({"held": dummy(), "slow": delay}), environment=hooks, wait=False)

    def waits():
        found = {each.path[0]: each for each in explain(stack).waiting}
        return "seconds" in getattr(found.get("slow"), "waits_for", "") and found

    before = eventually(waits)
    assert before["held"].waits_for == "its pre-create hook to be cleared"
    world.restart()
    assert eventually(waits)["slow"].since == before["slow"].since
    stack.update(hot({"slow": dummy()}))
    assert explain(stack).waiting == []
    assert not any(item.waits_for for item in stack.view.objects)


def test_a_rollback_goes_to_the_last_good_revision_and_keeps_its_objects(world):
    stack = world.create(hot({"nic": port(name="one")}))
    nic = stack.id_of("nic")
    with pytest.raises(Refusal, match="no earlier revision"):
        roll_back(stack)
    stack.update(hot({"nic": port(name="two")}))
    broken = hot({"nic": port(name="three"), "bad": dummy(fail=True) | {"depends_on": "nic"}})
    stack.update(broken, expect="UPDATE_FAILED")

    assert roll_back(stack) == 2
    assert (stack.id_of("nic"), stack.attribute("nic", "name")) == (nic, "two")
    assert roll_back(stack) == 1  # revision 2 is what it is already
    assert stack.attribute("nic", "name") == "one"
    with pytest.raises(Refusal, match=r"no revision 9: .* 1 to 5"):
        roll_back(stack, 9)
    assert story(stack) == [
        (1, "CREATE", "COMPLETE", None),
        (2, "UPDATE", "COMPLETE", None),
        (3, "UPDATE", "FAILED", None),
        (4, "UPDATE", "COMPLETE", 2),
        (5, "UPDATE", "COMPLETE", 1),
    ]


def test_history_tells_of_overtaken_updates_and_automatic_rollbacks(world):
    stack = world.create(hot({}))
    stack.update(hot({"slow": resource("OS::Heat::Delay", min_wait=600)}), wait=False)
    stack.update(hot({"bad": dummy(fail=True)}), disable_rollback=False, wait=False)
    eventually(lambda: stack.state == "ROLLBACK_COMPLETE")
    assert story(stack)[1:] == [
        (2, "UPDATE", "SUPERSEDED", None),
        (3, "UPDATE", "FAILED", None),
        (4, "ROLLBACK", "COMPLETE", 1),
    ]


@pytest.mark.slow
def test_a_rollback_takes_a_rename_back_without_destroying(world):
    stack = world.create(hot({"old": port()}))
    nic = stack.id_of("old")
    stack.update(hot({"new": port()}), moves={"old": "new"})
    roll_back(stack)
    assert stack.id_of("old") == nic


@pytest.mark.slow
def test_a_silent_guest_is_told_from_one_that_fails(world):
    stack = world.create(hot({"node": resource("member.yaml")}), files=member_files(), wait=False)
    wait = eventually(lambda: next((it for it in explain(stack).waiting if it.detail), None))
    assert (wait.path, "not been seen to fetch" in wait.detail) == (("node", "join"), True)
    stack.child("node").signal("join", {"deploy_status_code": 1, "deploy_stderr": "disk is full"})
    (failure,) = explain(stack.wait("CREATE_FAILED")).failures
    assert (failure.path, "disk is full" in failure.message) == (("node", "join"), True)


def test_a_nested_revision_that_does_not_name_its_secrets_shows_no_former_value(world):
    files = {"k.yaml": json.dumps(hot({}, parameters={"p": {"type": "string"}}))}
    stack = world.create(hot({"k": resource("k.yaml", p="first")}), files=files)
    stack.update(hot({"k": resource("k.yaml", p="second")}), files=files)
    inner = stack.child("k")
    stored = [
        world.service.store.revision(it.id) for it in history.entries(world.service, inner.record)
    ]
    older = [replace(each, hidden=None) for each in stored]
    assert Comparer(inner.view, stored).between(*stored).parameters == {"p": ("first", "second")}
    assert Comparer(inner.view, older).between(*older).parameters == {"p": ("******", "******")}
