import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests


@pytest.fixture
def hook():
    """A URL on loopback, and the requests that it has had."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            heard.append((self.path, self.headers, body))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


def make_alarm(sandbox, api, **values):
    rule = {"query": "load", "threshold": 5, "comparison_operator": "gt"}
    alarm = {"name": "busy", "type": "prometheus", "prometheus_rule": rule, **values}
    reply = api.connection.session.post(f"{sandbox.url}/alarming/v2/alarms", json=alarm)
    return reply.json()["alarm_id"]


def test_a_metric_moves_an_alarm_which_repeats_only_if_asked(sandbox, demo, hook):
    url, heard = hook
    make_alarm(sandbox, demo, alarm_actions=[f"{url}/up?a=b"], ok_actions=[f"{url}/down"])
    assert [sandbox.set_metric("load", value) for value in (9, 9, 1)] == [[200], [], [200]]
    assert [(path, body["current"]) for path, _, body in heard] == [
        ("/up?a=b", "alarm"),
        ("/down", "ok"),
    ]
    assert len({headers["x-openstack-request-id"] for _, headers, _ in heard}) == 2

    make_alarm(sandbox, demo, ok_actions=[url], repeat_actions=True)
    make_alarm(sandbox, demo, ok_actions=[url], enabled=False)
    assert [sandbox.set_metric("load", 1) for _ in range(2)] == [[200], [200]]
    assert sandbox.set_metric("other", 1) == []


def test_a_trusted_action_carries_the_owners_token(sandbox, demo, hook):
    url, heard = hook
    id = make_alarm(sandbox, demo, alarm_actions=[f"trust+{url}"])
    requests.post(f"{sandbox.url}/sandbox/alarms/{id}/fire").raise_for_status()
    ((_, headers, _),) = demo.eventually(lambda: heard)
    token = {"X-Auth-Token": headers["X-Auth-Token"]}
    (alarm,) = requests.get(f"{sandbox.url}/alarming/v2/alarms", headers=token).json()
    assert alarm["state"] == "alarm"


def test_only_plain_http_to_a_loopback_address_is_called(sandbox, demo, hook):
    url, heard = hook
    # The system's resolver would take this name to the same server.
    unspelled = url.replace("127.0.0.1", "127.1")
    id = make_alarm(sandbox, demo, alarm_actions=[unspelled, url.replace("http", "https"), url])
    assert sandbox.fire_alarm(id) == [None, None, 200]
    assert len(heard) == 1
