import itertools
import uuid
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

RULE = "gnocchi_aggregation_by_resources_threshold"


@pytest.fixture
def call(api):
    api.endpoint("load-balancer")
    return partial(api.call, "load_balancer")


def test_a_load_balancer_has_a_port_and_takes_one_change_at_a_time(api, call, subnet):
    octavia = api.connection.load_balancer
    wanted = {"vip_subnet_id": subnet["id"], "vip_address": "10.77.0.9", "tags": [api.name()]}
    made = call("POST", "/lbaas/loadbalancers", {"loadbalancer": wanted}, 201)["loadbalancer"]
    path = f"/lbaas/loadbalancers/{made['id']}"

    def remove():
        api.eventually(lambda: octavia.delete(f"{path}?cascade=true").status_code == 404, 300)

    def settled():
        api.eventually(
            lambda: call("GET", path)["loadbalancer"]["provisioning_status"] == "ACTIVE", 300
        )

    def add(collection, key, expect=201, **values):
        settled()
        return call("POST", f"/lbaas/{collection}", {key: values}, expect)

    api.undo.append(remove)
    assert made["provisioning_status"] == "PENDING_CREATE"
    listener = {"loadbalancer_id": made["id"], "protocol": "HTTP", "protocol_port": 80}

    def listen(port):
        return octavia.post(
            "/lbaas/listeners", json={"listener": listener | {"protocol_port": port}}
        )

    def refusals():
        """Two changes at once. They can miss each other, so it may take another try."""
        with ThreadPoolExecutor() as threads:
            replies = threads.map(listen, (next(ports), next(ports)))
            return [it.json()["faultstring"] for it in replies if it.status_code == 409]

    ports = itertools.count(1000)
    assert "is immutable" in api.eventually(refusals)[0]
    assert api.port(made["vip_port_id"])["fixed_ips"][0]["ip_address"] == "10.77.0.9"
    listed = call("GET", f"/lbaas/loadbalancers?tags={wanted['tags'][0]}")["loadbalancers"]
    assert [each["id"] for each in listed] == [made["id"]]

    listener_id = add("listeners", "listener", **listener)["listener"]["id"]
    twin = add("listeners", "listener", 409, **listener | {"protocol": "TCP"})
    assert "already using" in twin["faultstring"]
    pool = {"listener_id": listener_id, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
    members = f"pools/{add('pools', 'pool', **pool)['pool']['id']}/members"
    assert "already has a default pool" in add("pools", "pool", 409, **pool)["faultstring"]
    member = {"address": "10.77.0.20", "protocol_port": 80}
    assert add(members, "member", **member)["member"]["weight"] == 1
    assert "already using" in add(members, "member", 409, **member)["faultstring"]
    call("PUT", f"/lbaas/listeners/{listener_id}", {"listener": {"protocol_port": 81}}, 400)
    assert "has children" in call("DELETE", path, expect=400)["faultstring"]

    remove()
    call("GET", f"/lbaas/{members}", expect=404)
    assert api.ports(f"id={made['vip_port_id']}") == []


def test_only_operators_make_flavors(api, call):
    profile = {"name": api.name(), "provider_name": "amphora", "flavor_data": "{}"}
    call("POST", "/lbaas/flavorprofiles", {"flavorprofile": profile}, 403)
    assert "not found" in call("GET", f"/lbaas/pools/{uuid.uuid4()}", expect=404)["faultstring"]


def test_an_alarm_gets_defaults_and_is_replaced_whole(api):
    root, session = api.endpoint("alarming"), api.connection.session

    def call(method, path, body=None, expect=200):
        reply = session.request(f"{root}/v2/alarms{path}", method, json=body, raise_exc=False)
        assert reply.status_code == expect, reply.text
        return reply.json() if reply.text else None

    def alarm(**changes):
        rule = {"metric": name, "resource_type": "instance", "aggregation_method": "mean"}
        rule |= {"threshold": 1, "query": '{"=": {"a": "b"}}', **changes}
        return {"name": name, "type": RULE, "enabled": False, f"{RULE}_rule": rule}

    name = api.name()
    for wrong in (
        alarm(comparison_operator=None),
        alarm(query="not JSON"),
        alarm(aggregation_method="guess"),
        alarm() | {"type": "threshold"},
        alarm() | {"alarm_actions": ["gopher://webhook.invalid"]},
    ):
        assert "faultstring" in call("POST", "", wrong, 400)["error_message"]
    made = call("POST", "", alarm(granularity=None) | {"severity": "critical"}, 201)
    path, rule = f"/{made['alarm_id']}", made[f"{RULE}_rule"]
    api.undo.append(lambda: call("DELETE", path, expect=204))
    assert (rule["comparison_operator"], rule["evaluation_periods"]) == ("eq", 1)
    assert rule.get("granularity") is None
    assert api.project_id in rule["query"]
    (found,) = call("GET", f"?q.field=name&q.op=eq&q.value={name}")
    assert found["alarm_id"] == made["alarm_id"]

    assert call("PUT", f"{path}/state", "ok") == "ok"
    replaced = call("PUT", path, alarm())
    assert (replaced["state"], replaced["severity"]) == ("insufficient data", "low")
    call("GET", f"/{uuid.uuid4()}", expect=404)
