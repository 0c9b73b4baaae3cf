"""These need a real cloud, because the sandbox has no Swift."""

import json
import shlex

import pytest
import requests
from support.guests import deployment, inputs_of, machine, node, script
from support.templates import attr, hot, ref, resource
from support.world import eventually

from stoker.service import software


@pytest.fixture(autouse=True)
def no_container_is_left(world):
    if not world.cloud.offers("object-store"):
        pytest.skip("the cloud has no Swift")
    containers = []
    yield containers
    world.clean_up()
    for url in containers:
        assert world.cloud.api("object-store").read("/" + url.split("/")[-2]) is None


def put(url, body):
    requests.put(url, json=body, timeout=60).raise_for_status()


def polled_url(stack):
    def url():
        settings = stack.view.context_of("node") and stack.attribute("node", "os_collect_config")
        return settings and settings["request"]["metadata_url"]

    return eventually(url)


def poll(url):
    reply = requests.get(url, timeout=60)
    return reply.json() if reply.ok else {}


@pytest.mark.parametrize("host", [node, machine])
def test_a_guest_polls_and_answers_through_swift(world, host, no_container_is_left):
    def template(role):
        server = host(software_config_transport="POLL_TEMP_URL") | {"metadata": {"role": role}}
        apps = {name: deployment(signal_transport="TEMP_URL_SIGNAL") for name in "ab"}
        return hot(
            {"node": server, "script": script(), **apps}, {"said": attr("a", "deploy_stdout")}
        )

    url = polled_url(stack := world.create(template("web"), wait=False))
    eventually(lambda: len(poll(url).get("deployments", ())) == 2)
    answers = [inputs_of(config)["deploy_signal_id"] for config in poll(url)["deployments"]]
    for address in answers:
        put(address, {"deploy_status_code": 0, "deploy_stdout": "done"})
    no_container_is_left += [url, *answers]
    assert stack.wait("CREATE_COMPLETE").output("said") == "done"
    with world.recording() as writes:
        stack.update(template("web"))
    assert writes == []
    stack.update(template("db"))
    assert poll(url)["role"] == "db"


def test_a_deployment_made_through_the_api_uses_swift_too(world):
    given = {
        "node": machine(software_config_transport="POLL_TEMP_URL"),
        "box": resource("OS::Heat::SwiftSignalHandle"),
    }
    stack, service, caller = world.create(hot(given)), world.service, world.caller
    address = stack.attribute("box", "endpoint")
    values = {"deploy_signal_transport": "TEMP_URL_SIGNAL", "deploy_signal_id": address}
    inputs = [{"name": name, "value": value} for name, value in values.items()]
    config = software.create_config(service, caller, inputs, [])
    fields = {"server_id": stack.id_of("node"), "config_id": config.id, "status": "IN_PROGRESS"}
    made = software.create_deployment(service, caller, **fields)
    assert [each["id"] for each in poll(polled_url(stack))["deployments"]] == [config.id]
    put(address, {"deploy_status_code": 2})
    assert software.deployment(service, caller, made.id).status == "FAILED"


@pytest.mark.parametrize("kind", ["SwiftSignal", "WaitCondition"])
def test_a_condition_counts_senders_in_swift(world, kind, no_container_is_left):
    transport = {"signal_transport": "TEMP_URL_SIGNAL"} if kind == "WaitCondition" else {}
    given = {
        "handle": resource(f"OS::Heat::{kind}Handle", **transport),
        "wait": resource(f"OS::Heat::{kind}", handle=ref("handle"), timeout=60, count=2),
    }
    stack = world.create(hot(given, {"data": attr("wait", "data")}), wait=False)
    eventually(lambda: stack.view.context_of("wait"))
    if transport:
        url = json.loads(stack.attribute("handle", "signal"))["alarm_url"]
    else:
        url = shlex.split(stack.attribute("handle", "curl_cli"))[-1]
    no_container_is_left.append(url)
    for sender, data in (("a", 1), ("a", 2), ("b", 3)):
        put(url, {"id": sender, "data": data})
    assert json.loads(stack.wait("CREATE_COMPLETE").output("data")) == {"a": 2, "b": 3}
