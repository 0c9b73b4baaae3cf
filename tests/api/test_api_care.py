"""The routes for drift, repair, healing and history: who may call them, and with what."""

import pytest
from support.templates import hot, port


@pytest.fixture
def url(api):
    return api.create(hot({"nic": port()}))


def delete_port(host, api, url):
    nic = api.get(f"{url}/resources/nic")["resource"]["physical_resource_id"]
    host.cloud("sandbox").api("network").delete(f"/ports/{nic}")


def test_the_last_drift_is_listed_until_a_repair_of_exactly_that_plan(host, api, url):
    def listed():
        return next(it for it in api.get("/drift")["stacks"] if url.endswith(it["stack_id"]))

    assert listed()["drifted"] is None
    stale = api.get(f"{url}/repair")["plan"]["digest"]
    delete_port(host, api, url)
    assert [it["kind"] for it in api.get(f"{url}/drift")["drift"]["findings"]] == ["missing"]
    assert listed()["counts"] == {"missing": 1}

    assert api.error("POST", f"{url}/repair", {"digest": stale})[:2] == (409, "PlanOutdated")
    api.call("POST", f"{url}/repair", {"digest": api.get(f"{url}/repair")["plan"]["digest"]}, 202)
    api.wait(url, "UPDATE_COMPLETE")
    assert listed()["drifted"] is None


def test_bad_input_changes_nothing(api, url):
    for body in ({}, {"every": 0}, {"every": "5"}, {"every": 5, "at_once": 0}, {"evry": 5}):
        assert api.error("PUT", f"{url}/healing", body)[0] == 400
    assert api.get(f"{url}/healing")["healing"]["state"] == "off"
    assert api.error("GET", f"{url}/rollback", revision="two")[0] == 400
    assert api.error("POST", f"{url}/rollback", {"revision": True})[0] == 400
    assert api.error("POST", f"{url}/rollback", {"revision": 0})[0] == 404
    assert len(api.get(f"{url}/history")["revisions"]) == 1


def test_a_reader_may_look_but_not_mend(host, url):
    reader = host.application("reader")
    for route in ("drift", "healing", "why", "history"):
        reader.get(f"{url}/{route}")
    for method, route in (("POST", "repair"), ("PUT", "healing"), ("POST", "rollback")):
        assert reader.error(method, f"{url}/{route}", {"every": 5})[0] == 403
