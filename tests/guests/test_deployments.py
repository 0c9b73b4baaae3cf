import time
from dataclasses import replace

import pytest
from support.guests import Agent, deployment, inputs_of, machine, node, script
from support.templates import attr, hot, port, resource
from support.world import eventually

from stoker.hot.problems import TemplateError
from stoker.model.records import Action, Stack
from stoker.service import guests, signals, software

EVERY_ACTION = ["CREATE", "UPDATE", "SUSPEND", "RESUME", "DELETE"]


def template(config=None, outputs=None, **properties):
    resources = {"node": machine(), "script": config or script(), "app": deployment(**properties)}
    return hot(resources, outputs)


def deployed(world, given, **answer):
    stack = world.create(given, wait=False)
    agent = Agent(stack)
    agent.run(**answer)
    return stack.wait("CREATE_COMPLETE"), agent


def test_inputs_reach_the_guest_and_its_outputs_become_attributes(world):
    inputs = [{"name": "word"}, {"name": "size", "type": "Number", "default": "3"}]
    config = script(inputs=inputs, outputs=[{"name": "result"}])
    outputs = {"said": attr("app", "result", "a"), "all": attr("app")}
    stack = world.create(template(config, outputs, input_values={"word": "ö", "x": 1}), wait=False)
    agent = Agent(stack)
    given = inputs_of(offer := agent.next())
    assert (given["word"], given["size"], given["x"]) == ("ö", 3, 1)
    assert given["deploy_server_id"] == stack.id_of("node")

    assert "applied" in agent.answer(offer, result={"a": 7}, deploy_stdout="hi", undeclared=1)
    assert stack.wait("CREATE_COMPLETE").output("said") == 7
    standard = {"deploy_stdout": "hi", "deploy_stderr": None, "deploy_status_code": 0}
    assert stack.output("all") == standard | {"result": {"a": 7}}
    with pytest.raises(TemplateError, match='Did you mean "result"'):
        stack.attribute("app", "resul")


def test_each_of_the_five_actions_runs_once(world):
    stack, agent = deployed(world, template(actions=EVERY_ACTION))
    stack.update(template(actions=EVERY_ACTION[::-1], input_values={}))
    stack.update(template(actions=EVERY_ACTION, input_values={"v": 2}), wait=False)
    assert agent.run() == "UPDATE"
    stack.wait("UPDATE_COMPLETE")
    for action in (Action.SUSPEND, Action.RESUME) * 2:
        stack.act(action, wait=False)
        assert agent.run() == action
        stack.wait(f"{action}_COMPLETE")
    stack.delete(wait=False)
    assert agent.run() == "DELETE"
    stack.wait("DELETE_COMPLETE")
    assert software.deployments(world.service, world.caller, None) == []
    with pytest.raises(guests.Denied):
        agent.offered()


def test_an_earlier_runs_answer_never_completes_a_later_one(world):
    stack = world.create(template(), wait=False)
    agent = Agent(stack)
    agent.answer(first := agent.next())
    assert "repeated" in agent.answer(first, deploy_status_code=1)
    stack.wait("CREATE_COMPLETE").update(template(input_values={"v": 2}), wait=False)
    second = agent.next()
    assert "stale" in agent.answer(first)
    assert stack.state == "UPDATE_IN_PROGRESS"
    agent.answer(second)
    stack.wait("UPDATE_COMPLETE")


@pytest.mark.parametrize("action", ["CREATE", "UPDATE"])
def test_a_run_outlasts_a_restart_and_an_overtaking_update(world, action):
    wanted = template(input_values={"v": 2})
    if action == "CREATE":
        agent = Agent(stack := world.create(wanted, wait=False))
    else:
        stack, agent = deployed(world, template())
        stack.update(wanted, wait=False)
    offer = agent.next()
    world.restart()
    wanted["resources"]["other"] = deployment(signal_transport="NO_SIGNAL")
    stack.update(wanted, wait=False)
    assert inputs_of(agent.next())["deploy_resource_name"] == "other"
    assert "applied" in agent.answer(offer)
    stack.wait("UPDATE_COMPLETE")
    assert offer in agent.offered()


def test_a_failure_shows_its_status_and_stderr_and_the_same_template_retries_it(world):
    agent = Agent(stack := world.create(template(), wait=False))
    password = inputs_of(offer := agent.next())["deploy_password"]
    stderr = "noise\n" * 1000 + f"+ password={password}\ndisk full\n"
    agent.answer(offer, deploy_status_code=3, deploy_stderr=stderr)
    reason = stack.wait("CREATE_FAILED").reason
    assert "non-zero status code: 3" in reason and reason.endswith("disk full")
    assert password not in reason and len(reason) < 700

    stack.update(template(), wait=False)
    assert agent.run() == "CREATE"
    stack.wait("UPDATE_COMPLETE")
    assert len(agent.offered()) == 1


def test_an_error_output_fails_the_deployment(world):
    config = script(outputs=[{"name": "trouble", "error_output": True}])
    Agent(stack := world.create(template(config), wait=False)).run(trouble="no licence")
    assert "trouble : no licence" in stack.wait("CREATE_FAILED").reason


@pytest.mark.parametrize("fetches", [True, False])
def test_a_timeout_says_whether_the_guest_fetched_the_deployment(world, fetches):
    stack = world.create(template(), wait=False)
    eventually(lambda: stack.view.context_of("app") and stack.metadata("node")["deployments"])
    if fetches:
        Agent(stack).next()
    soon = replace(stack.record.operation, deadline=time.time() + 1)  # the API's least is a minute
    with world.service.store.write() as transaction:
        transaction.put(replace(transaction.one(Stack, id=stack.id), operation=soon))
    world.restart()
    stack.wait("CREATE_FAILED")
    assert ("has not answered" if fetches else "never fetched") in stack.reason


def test_a_cancel_marks_the_deployment_failed(world):
    Agent(stack := world.create(template(), wait=False)).next()
    signals.cancel(world.service, stack.record, roll_back=False)
    assert stack.wait("CREATE_FAILED").attribute("app", "show", "status") == "FAILED"


def test_an_input_that_replaces_on_change_does_so_in_the_plan_too(world):
    def pinned(**values):
        inputs = [{"name": "disk", "replace_on_change": True}, {"name": "other"}]
        return template(script(inputs=inputs), input_values=values, actions=EVERY_ACTION)

    stack, agent = deployed(world, pinned(disk="a", other=1))
    assert stack.plan(pinned(disk="a", other=2))["app"].verdict == "update"
    row = stack.plan(pinned(disk="b", other=1))["app"]
    assert (row.verdict, row.reason) == ("replace", "input disk cannot change in place")
    stack.update(pinned(disk="b", other=1), wait=False)
    assert [agent.run(), agent.run()] == ["CREATE", "DELETE"]
    stack.wait("UPDATE_COMPLETE")


def test_a_replaced_server_runs_its_delete_script_while_it_still_has_its_port(world):
    def wired(text):
        drain = deployment(actions=["DELETE"])
        return hot(
            {"nic": port(), "node": node("nic", user_data=text), "script": script(), "app": drain}
        )

    agent = Agent(stack := world.create(wired("one")))
    old, nic = stack.id_of("node"), f"/ports/{stack.id_of('nic')}"
    stack.update(wired("two"), wait=False)
    offer = agent.next()
    assert world.cloud.api("network").get(nic)["port"]["device_id"] == old
    agent.answer(offer)
    agent = Agent(stack.wait("UPDATE_COMPLETE"))
    assert world.cloud.api("network").get(nic)["port"]["device_id"] == stack.id_of("node") != old
    stack.delete(wait=False)
    agent.run()
    stack.wait("DELETE_COMPLETE")


def test_a_delete_script_is_skipped_once_its_server_is_gone(world):
    stack = world.create(
        hot({"node": node(), "script": script(), "app": deployment(actions=["DELETE"])})
    )
    world.cloud.api("compute").delete(f"/servers/{stack.id_of('node')}")
    assert any("was skipped" in event.reason for event in stack.delete().events())


def test_a_server_without_agents_is_refused(world):
    resources = {"node": node(user_data_format="RAW"), "script": script(), "app": deployment()}
    assert "SOFTWARE_CONFIG" in world.create(hot(resources), expect="CREATE_FAILED").reason


def test_deployments_are_offered_in_the_order_of_their_names(world):
    silent = {name: deployment(name=name, signal_transport="NO_SIGNAL") for name in "cab"}
    stack = world.create(hot({"node": machine(), "script": script(), **silent}))
    assert [each["name"] for each in Agent(stack).offered()] == ["a", "b", "c"]


def test_a_components_own_actions_decide_when_it_runs(world):
    configs = [{"actions": [action], "tool": "script"} for action in ("CREATE", "DELETE")]
    component = resource("OS::Heat::SoftwareComponent", configs=configs)
    stack, agent = deployed(world, template(component))
    stack.update(template(component, input_values={"v": 2})).delete(wait=False)
    assert agent.run() == "DELETE"
    stack.wait("DELETE_COMPLETE")
    with pytest.raises(TemplateError, match="same action"):
        world.create(template(resource("OS::Heat::SoftwareComponent", configs=configs * 2)))


def test_a_structured_deployment_puts_its_inputs_into_the_config(world):
    content = {"a": [{"get_input": "x"}], "b": {"get_input": "y"}}
    config = resource("OS::Heat::StructuredConfig", config=content)
    given = {"kind": "Structured", "input_values": {"x": 1}, "signal_transport": "NO_SIGNAL"}
    assert Agent(world.create(template(config, **given))).next()["config"] == {"a": [1], "b": None}
    strict = template(config, input_values_validate="STRICT", **given)
    assert "(y) was not provided" in world.create(strict, expect="CREATE_FAILED").reason


def test_a_deployment_of_another_stack_reaches_the_server_and_can_be_completed_by_hand(world):
    agent = Agent(first := world.create(hot({"node": machine()})))
    stack = world.create(
        hot({"app": deployment(server=first.id_of("node"), config=None)}), wait=False
    )
    agent.next()
    software.update_deployment(world.service, world.caller, stack.id_of("app"), status="COMPLETE")
    stack.wait("CREATE_COMPLETE")


@pytest.mark.parametrize(
    "definition",
    [
        machine(software_config_transport="ZAQAR_MESSAGE"),
        deployment(signal_transport="ZAQAR_SIGNAL", server="s", config=None),
        resource("OS::Heat::WaitConditionHandle", signal_transport="ZAQAR_SIGNAL"),
    ],
)
def test_zaqar_is_refused(world, definition):
    with pytest.raises(TemplateError, match=r"ZAQAR_\w+ is not supported"):
        world.create(hot({"it": definition}))
