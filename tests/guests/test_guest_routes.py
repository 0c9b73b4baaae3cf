"""The routes that guests use, over HTTP, and the sandbox's simulated guest on top of them."""

import json
from urllib.parse import urlsplit

import pytest
import requests
from keystoneauth1 import exceptions, session
from keystoneauth1.identity import v3
from support.guests import deployment, inputs_of, machine, node, script
from support.templates import attr, hot, ref, resource, server

from stoker.api.app import create_app
from stoker.app.listening import address_of, open_socket, serving
from stoker.app.settings import Address, Settings
from stoker.model.caller import Caller
from stoker.sandbox.guest_link import Link, Refusal
from stoker.service import software

CFN_HANDLE = resource("AWS::CloudFormation::WaitConditionHandle")
HANDLE = resource("OS::Heat::WaitConditionHandle")
SUCCESS = {"Status": "SUCCESS", "Reason": "up", "UniqueId": "a", "Data": "x=1&y=2"}


@pytest.fixture(autouse=True)
def url(world):
    with open_socket(Address("127.0.0.1", 0)) as listening:
        world.public_url = f"http://{address_of(listening)}"
        world.restart()
        with serving(create_app(world.service), [listening], Settings(), tls=False):
            yield world.public_url


def send(method, url, body=None, token=None):
    content = body if isinstance(body, bytes | None) else json.dumps(body)
    headers = {"X-Auth-Token": token} if token else {}
    return requests.request(method, url, data=content, headers=headers, timeout=60)


def test_a_signed_url_works_until_its_resource_is_gone_and_not_once_altered(world):
    stack = world.create(hot({"ü 1%": CFN_HANDLE, "other": CFN_HANDLE}))
    good, other = stack.view.reference("ü 1%"), stack.view.reference("other")
    for altered in (
        other.partition("?")[0] + "?" + urlsplit(good).query,
        good.replace("Signature=", "Signature=A"),
        good.replace("AWSAccessKeyId=", "AWSAccessKeyId=%00"),
        good.replace("?", "?Signature=x&"),
        good.partition("&Signature=")[0],
        good.partition("?")[0],
        good + "&more=1",
    ):
        assert send("PUT", altered, SUCCESS).status_code == 403, altered
    assert send("POST", good.replace("waitcondition", "signal"), SUCCESS).status_code == 403
    assert stack.metadata("ü 1%") == stack.metadata("other") == {}

    assert send("PUT", good, SUCCESS).status_code == 200
    assert stack.metadata("ü 1%")["a"]["Data"] == "x=1&y=2"
    stack.update(hot({"other": CFN_HANDLE}))
    assert send("PUT", good, SUCCESS).status_code == 403


def test_a_malformed_body_gets_400_with_the_cause(world):
    stack = world.create(hot({"handle": CFN_HANDLE}))
    for body, cause in ((b"{", "not valid JSON"), ({"Status": "SUCCESS"}, "lacks Reason")):
        reply = send("PUT", stack.view.reference("handle"), body)
        assert reply.status_code == 400 and cause in reply.text
    assert stack.metadata("handle") == {}


def test_a_large_answer_in_broken_unicode_is_kept(world):
    app = deployment(signal_transport="CFN_SIGNAL")
    stack = world.create(hot({"node": machine(), "script": script(), "app": app}), wait=False)

    def answer():
        for config in (
            stack.metadata("node")["deployments"] if stack.view.context_of("node") else ()
        ):
            body = {"deploy_stdout": "x" * 950_000 + "\udcff"}
            assert send("POST", inputs_of(config)["deploy_signal_id"], body).status_code == 200

    assert len(stack.wait("CREATE_COMPLETE", answer).attribute("app", "deploy_stdout")) > 950_000


def test_a_handles_token_reaches_that_handle_alone(world):
    stack = world.create(hot({"handle": HANDLE, "other": HANDLE}))
    token, endpoint = stack.attribute("handle", "token"), stack.attribute("handle", "endpoint")
    assert send("POST", stack.attribute("other", "endpoint"), token=token).status_code == 403
    assert send("POST", endpoint, token=token[:-1]).status_code == 403
    assert send("GET", endpoint.partition("/resources")[0], token=token).status_code == 403
    assert send("POST", endpoint, token=token).status_code == 200
    assert list(stack.metadata("handle")) == ["1"]
    assert not any(token in event.reason for event in stack.events())


def test_a_guest_logs_in_as_it_would_to_keystone(world):
    stack = world.create(hot({"node": machine() | {"metadata": {"role": "web"}}}))
    given = stack.attribute("node", "os_collect_config", "heat")

    def poll(**changed):
        login = {key: given[key] for key in ("auth_url", "user_id", "password", "project_id")}
        service = {"service_type": "orchestration", "region_name": given["region_name"]}
        guest = session.Session(auth=v3.Password(**login | changed))
        path = f"/stacks/{given['stack_id']}/resources/node/metadata"
        return guest.get(path, endpoint_filter=service).json()["metadata"]

    assert poll()["role"] == "web"
    for wrong in ({"password": "ü"}, {"project_id": "other"}, {"user_id": given["user_id"] + "_x"}):
        with pytest.raises(exceptions.Unauthorized):
            poll(**wrong)


def test_an_access_key_describes_its_own_resource_alone(world, url):
    polling = machine(software_config_transport="POLL_SERVER_CFN")
    stack = world.create(hot({"node.1": polling, "other": polling}))
    given, link = stack.attribute("node.1", "os_collect_config", "cfn"), Link(url, url)
    assert b"<LogicalResourceId>node.1<" in link.describe_resource(given)
    for wrong in ({"path": "other.Metadata"}, {"stack_name": "x"}, {"secret_access_key": "x"}):
        with pytest.raises(Refusal):
            link.describe_resource(given | wrong)


def test_configs_and_deployments_can_be_managed_by_their_own_project_alone(world, url):
    def call(method, path, body=None, expect=200):
        address = f"{url}/v1/{world.cloud.project_id}/software_{path}"
        reply = send(method, address, body, world.cloud.session.get_token())
        assert reply.status_code == expect, reply.text
        return next(iter(reply.json().values())) if expect == 200 else None

    theirs = software.create_config(world.service, stranger := Caller(project_id="other"), [], [])
    foreign = software.create_deployment(
        world.service, stranger, server_id="s", config_id=theirs.id
    )
    for path in (f"configs/{theirs.id}", f"deployments/{foreign.id}"):
        call("GET", path, expect=404)
        call("DELETE", path, expect=404)
    call("POST", "deployments", {"server_id": "s", "config_id": theirs.id}, expect=404)
    call("POST", "configs", {"inputs": [{"name": "a", "type": "Colour"}]}, expect=400)

    config = call("POST", "configs", {"name": "c", "inputs": [{"name": "a", "value": 1}]})
    assert config["inputs"] == [{"name": "a", "type": "String", "value": 1}]
    assert [each["id"] for each in call("GET", "configs")] == [config["id"]]
    made = call("POST", "deployments", {"server_id": "s", "config_id": config["id"]})
    assert call("GET", "deployments/metadata/s") == [config]
    done = call("PUT", f"deployments/{made['id']}", {"status": "FAILED", "status_reason": "no"})
    assert (done["status"], done["status_reason"]) == ("FAILED", "no")
    assert call("GET", "deployments?server_id=s") == [done]
    call("DELETE", f"configs/{config['id']}", expect=400)
    call("DELETE", f"deployments/{made['id']}", expect=204)
    call("DELETE", f"configs/{config['id']}", expect=204)


@pytest.fixture
def simulating(world, url):
    if world.sandbox is None:
        pytest.skip("only the sandbox simulates guests")
    world.sandbox.start_guests(url)
    yield world.sandbox
    world.sandbox.stop_guests()


@pytest.mark.parametrize(
    ("poll", "answer"), [("POLL_SERVER_CFN", "CFN_SIGNAL"), ("POLL_SERVER_HEAT", "HEAT_SIGNAL")]
)
def test_the_simulated_guest_answers_deployments(world, simulating, url, poll, answer):
    app = deployment(signal_transport=answer, actions=["CREATE", "DELETE"])
    stack = world.create(
        hot({"node": node(software_config_transport=poll), "script": script(), "app": app})
    )
    assert "Simulated" in stack.attribute("app", "deploy_stdout")
    simulating.start_guests(url)  # as after a restart
    stack.delete()


def test_the_simulated_guest_signals_each_handle_in_its_boot_data(world, simulating):
    params = {"NATIVE": attr("handle", "curl_cli"), "URL": ref("cfn")}
    text = {"template": "#!/bin/sh\nNATIVE\nNATIVE -d '{}'\ncfn-signal \"URL\"\n", "params": params}
    resources = {
        "handle": HANDLE,
        "cfn": CFN_HANDLE,
        "node": server(user_data={"str_replace": text}),
        "wait": resource("OS::Heat::WaitCondition", handle=ref("handle"), timeout=30, count=2),
        "ready": resource("AWS::CloudFormation::WaitCondition", Handle=ref("cfn"), Timeout=30),
    }
    assert "Simulated" in world.create(hot(resources)).attribute("ready", "Data")


def test_a_simulated_guest_reaches_nothing_but_stoker(url):
    with pytest.raises(Refusal):
        Link(url, f"{url}/elsewhere").send("GET", f"{url}/")
    with pytest.raises(ValueError, match="loopback"):
        Link("http://0.0.0.0:1", url)
