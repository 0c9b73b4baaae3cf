"""Protections, scaling, signals and moves, over HTTP."""

import json

import pytest
import requests
from support.templates import attr, autoscaling, dummy, hot, port, resource, server
from support.world import eventually


def settled(api, url, group):
    def state():
        found = api.get(f"{url}/scale", group=group)["group"]
        return not found["resizing"] and found

    eventually(lambda: all(it["outcome"] for it in api.get(f"{url}/signals")["signals"]))
    return eventually(state)


def test_a_nested_group_is_scaled_and_loses_the_members_that_are_named(api):
    files = {"t.yaml": json.dumps(hot(autoscaling(port(), 3)))}
    url = api.create(hot({"tier": resource("t.yaml")}), files=files)
    first, second, third = settled(api, url, "tier/group")["members"]
    listed = api.get(f"{url}/resources", nested_depth=2, name=third)["resources"]

    body = {"group": "tier/group", "size": 2, "remove": [second, listed[0]["physical_resource_id"]]}
    api.call("POST", f"{url}/scale", body, 202)
    kept, new = settled(api, url, "tier/group")["members"]
    assert kept == first and new not in (second, third)
    api.update(url, hot({"tier": resource("t.yaml")}), files=files)
    assert settled(api, url, "tier/group")["members"] == [kept, new]

    (signal,) = api.get(f"{url}/signals")["signals"]
    assert (signal["kind"], signal["target"]) == ("scale", "tier/group")
    assert signal["outcome"] == f"Applied (3 to 2), removing {second}, {third}"


def test_bad_requests_to_scale_store_nothing_and_receipts_hold_no_bodies(api, host):
    fixed = resource("OS::Heat::ResourceGroup", resource_def=dummy())
    url = api.create(hot(autoscaling(dummy(), 1) | {"fixed": fixed}))
    for change, status, words in [
        ({"size": 13}, 400, "0 to 12 members, not 13"),
        ({"size": "2"}, 400, "size"),
        ({"group": "grop"}, 404, 'Did you mean "group"'),
        ({"group": "grow"}, 400, "no scaling group"),
        ({"group": "fixed"}, 400, "Update its count"),
        ({"remove": ["nobody"]}, 404, 'no member "nobody"'),
    ]:
        found = api.error("POST", f"{url}/scale", {"group": "group", "size": 2} | change)
        assert found[0] == status and words in found[2]
    reader = host.application("reader")
    for method, route in [("POST", "scale"), ("POST", "protections"), ("DELETE", "protections")]:
        assert reader.error(method, f"{url}/{route}")[0] == 403
    assert reader.get(f"{url}/signals")["signals"] == []

    for name in ("grow", "shrink"):
        api.call("POST", f"{url}/resources/{name}/signal", {"password": "hunter2"})
    newest = api.get(f"{url}/signals", limit=1)
    older = api.get(f"{url}/signals", marker=newest["next_marker"])
    assert [it["target"] for it in newest["signals"] + older["signals"]] == ["shrink", "grow"]
    assert "hunter2" not in json.dumps([newest, older])


@pytest.mark.slow
def test_an_instance_group_is_scaled_until_its_template_gives_another_size(api):
    def template(size):
        config = {"ImageId": "cirros", "InstanceType": "m1.nano"}
        group = {"LaunchConfigurationName": {"get_resource": "config"}, "Size": size}
        return hot(
            {
                "config": resource("AWS::AutoScaling::LaunchConfiguration", **config),
                "group": resource("OS::Heat::InstanceGroup", AvailabilityZones=["nova"], **group),
            }
        )

    url = api.create(template(0))
    api.call("POST", f"{url}/scale", {"group": "group", "size": 2}, 202)
    assert len(settled(api, url, "group")["members"]) == 2
    for size, expected in ((0, 2), (1, 1)):
        api.update(url, template(size))
        assert len(settled(api, url, "group")["members"]) == expected


def test_heats_routes_respect_a_protection(api):
    url = api.create(hot({"a": dummy()}))
    assert api.error("POST", f"{url}/protections", {"resorce": "a"})[0] == 400
    assert api.error("POST", f"{url}/protections", {"resource": ""})[0] == 404
    asked = [api.call("POST", f"{url}/protections", {"resource": "a"}) for _ in range(2)]
    assert [it["changed"] for it in asked] == [True, False]
    assert [it["resource"] for it in api.get(f"{url}/protections")["protections"]] == ["a"]
    for method in ("PUT", "PATCH", "DELETE"):
        found = api.error(method, url, {"template": hot({})})
        assert found[:2] == (400, "ResourceActionRestricted") and "a is protected" in found[2]
    assert api.call("DELETE", f"{url}/protections", resource="a")["protections"] == []
    api.delete(url)


@pytest.mark.slow
def test_a_restore_is_refused_if_it_would_harm_and_otherwise_undoes_moves(api):
    url = api.create(hot({"a": port()}))
    before = api.get(f"{url}/resources/a")["resource"]["physical_resource_id"]
    restore = f"{url}/snapshots/{api.call('POST', f'{url}/snapshots', {})['id']}/restore"
    api.wait(url, "SNAPSHOT_COMPLETE")
    api.update(url, hot({"b": port()}), moves={"a": "b"})
    api.update(url, hot({"c": port(), "new": dummy()}), moves={"b": "c"})
    api.call("POST", f"{url}/protections", {"resource": "new"})
    assert "new is protected" in api.error("POST", restore)[2]
    api.call("DELETE", f"{url}/protections", resource="new")
    api.call("POST", restore, expect=202)
    api.wait(url, "RESTORE_COMPLETE")
    assert api.get(f"{url}/resources/a")["resource"]["physical_resource_id"] == before


@pytest.mark.slow
def test_guests_and_alarms_reach_what_has_left_a_stack_that_is_gone(api):
    vm = server(user_data_format="SOFTWARE_CONFIG", software_config_transport="POLL_SERVER_HEAT")
    inner = autoscaling(dummy(), 0) | {"vm": vm}
    urls = {key: attr("grow", key) for key in ("alarm_url", "signal_url")}
    files = {"t.yaml": json.dumps(hot(inner, urls))}
    url = api.create(hot({"tier": resource("t.yaml")}), files=files)
    tier = api.get(f"{url}/resources/tier")["resource"]
    (nested,) = (it["href"] for it in tier["links"] if it["rel"] == "nested")
    polled = f"{nested}/resources/vm/metadata"
    login = api.get(polled)["metadata"]["os-collect-config"]["heat"]

    api.update(url, hot(inner), moves={f"tier/{name}": name for name in inner})
    user = {"id": login["user_id"], "password": login["password"]}
    proof = {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}}}
    with requests.Session() as guest:
        guest.trust_env = False
        token = guest.post(f"{login['auth_url']}/auth/tokens", json=proof).headers[
            "X-Subject-Token"
        ]
        assert (
            "deployments" in guest.get(polled, headers={"X-Auth-Token": token}).json()["metadata"]
        )
        assert guest.post(tier["attributes"]["alarm_url"]).status_code == 200
    api.call("POST", tier["attributes"]["signal_url"])
    assert len(settled(api, url, "group")["members"]) == 2
