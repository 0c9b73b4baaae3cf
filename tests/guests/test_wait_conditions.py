import json

import pytest
from support.templates import attr, hot, ref, resource
from support.world import eventually

from stoker.service.errors import Refusal


def template(handle=None, **properties):
    basics = {"handle": ref("handle"), "timeout": 60}
    resources = {
        "handle": handle or resource("OS::Heat::WaitConditionHandle"),
        "wait": resource("OS::Heat::WaitCondition", **basics | properties),
    }
    return hot(resources, {"data": attr("wait", "data")})


def waiting(world, given):
    stack = world.create(given, wait=False)
    eventually(lambda: stack.view.context_of("wait"))
    return stack


def test_it_counts_senders_and_keeps_their_latest_data(world):
    stack = waiting(world, template(count=3))
    assert "applied" in stack.signal("handle", {"id": 2, "data": "early"})
    assert "repeated" in stack.signal("handle", {"id": "2", "data": "late"})
    world.restart()
    stack.signal("handle")
    assert stack.state == "CREATE_IN_PROGRESS"
    stack.signal("handle", {"id": "b", "data": [1]})
    assert json.loads(stack.wait("CREATE_COMPLETE").output("data")) == {
        "2": "late",
        "3": None,
        "b": [1],
    }
    assert stack.metadata("handle")["b"]["status"] == "SUCCESS"

    stack.update(template(count=4), wait=False).signal("handle")
    assert len(json.loads(stack.wait("UPDATE_COMPLETE").output("data"))) == 4


def test_a_failure_fails_one_attempt_only(world):
    stack = waiting(world, template())
    stack.signal("handle", {"status": "FAILURE", "reason": "no such package"})
    assert "WaitConditionFailure: resources.wait: no such package" in stack.wait().reason
    stack.update(template(), wait=False).signal("handle")
    stack.wait("UPDATE_COMPLETE")


def test_a_timeout_says_how_many_were_received(world):
    stack = waiting(world, template(count=2, timeout=1))
    stack.signal("handle", {"reason": "up"})
    assert "1 of 2 received" in stack.wait("CREATE_FAILED").reason


def test_a_successor_keeps_the_signals_and_a_later_condition_starts_anew(world):
    stack = waiting(world, template())
    stack.signal("handle", {"id": "a", "data": 1})
    stack.wait("CREATE_COMPLETE").update(template(timeout=61))
    assert stack.output("data") == '{"a": 1}'
    stack.update(hot({"handle": template()["resources"]["handle"]}))
    assert stack.metadata("handle") == {}


@pytest.mark.parametrize(
    ("body", "cause"),
    [([], "JSON object"), ({"status": "OK"}, "SUCCESS or"), ({"Data": 1}, "Data")],
)
def test_a_malformed_signal_is_refused_with_the_cause(world, body, cause):
    stack = waiting(world, template())
    with pytest.raises(Refusal, match=cause):
        stack.signal("handle", body)
    assert stack.metadata("handle") == {}


def test_an_update_handle_waits_again_in_each_update(world):
    given = template(resource("OS::Heat::UpdateWaitConditionHandle"))
    body = {"Status": "SUCCESS", "Reason": "up", "UniqueId": "a"}
    stack = waiting(world, given)
    stack.signal("handle", body | {"Data": 1})
    first = stack.wait("CREATE_COMPLETE").id_of("wait")
    stack.update(given, wait=False)
    eventually(lambda: stack.id_of("wait") != first)
    stack.signal("handle", body | {"Data": 2})
    assert stack.wait("UPDATE_COMPLETE").output("data") == '{"a": 2}'


def test_no_signal_waits_for_nothing(world):
    silent = resource("OS::Heat::WaitConditionHandle", signal_transport="NO_SIGNAL")
    assert len(json.loads(world.create(template(silent, count=2)).output("data"))) == 2


def test_only_a_handle_can_be_waited_for(world):
    stack = world.create(template(resource("OS::Heat::SoftwareConfig")), expect="CREATE_FAILED")
    assert "handle is not a valid wait condition handle" in stack.reason


def test_a_handle_keeps_its_address_when_stoker_moves(world):
    stack = world.create(hot({"handle": resource("OS::Heat::WaitConditionHandle")}))
    command = stack.attribute("handle", "curl_cli")
    world.public_url = "http://127.0.0.1:1"
    world.restart()
    assert stack.attribute("handle", "curl_cli") == command
