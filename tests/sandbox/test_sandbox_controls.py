import queue
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests
from keystoneauth1.exceptions import ClientException, ConnectFailure

from stoker.sandbox.server import Fault

NETWORK = {"network": {"name": "made"}}


def made(sandbox):
    return [each for each in sandbox.objects("networks") if each["name"] == "made"]


def test_an_error_does_not_act_and_a_lost_reply_does(sandbox, demo):
    sandbox.inject(Fault("POST", "/networks$", skip=1))
    demo.neutron("POST", "/networks", NETWORK, 201)
    demo.neutron("POST", "/networks", NETWORK, 503)
    sandbox.inject(Fault("POST", "/networks$", "lost_reply"))
    demo.neutron("POST", "/networks", NETWORK, 504)
    sandbox.inject(Fault("POST", "/networks$", "lost_reply", drop=True))
    with pytest.raises(ConnectFailure):
        demo.neutron("POST", "/networks", NETWORK)
    ids = [id for call in sandbox.writes() for id in call.ids]
    assert [each["id"] for each in made(sandbox)] == ids
    assert [call.status for call in sandbox.writes()] == [201, 503, 201, 201]


def test_a_held_reply_has_acted_and_blocks_nobody_else(sandbox, demo):
    fault = sandbox.inject(Fault("POST", "/networks$", "hold"))
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(demo.neutron, "POST", "/networks", NETWORK)
        assert fault.reached.wait(10)
        listed = demo.neutron("GET", "/networks?name=made")["networks"]
        assert not reply.done()
        fault.release()
        assert listed == [reply.result()["network"]]


def test_lag_delays_the_reply(sandbox, demo):
    sandbox.inject(Fault(path="/ports", kind="lag", seconds=0.2))
    started = time.monotonic()
    demo.ports("")
    assert time.monotonic() - started >= 0.2


def test_a_seed_repeats_its_faults():
    faults = [Fault(times=None, probability=0.5, seed=7) for _ in range(2)]
    first, second = ([fault.strikes("GET", "/") for _ in range(40)] for fault in faults)
    assert first == second
    assert 0 < sum(first) < 40


def test_a_refused_bulk_create_leaves_nothing(sandbox, demo):
    sandbox.set_quota(network=2)
    demo.neutron("POST", "/networks", {"networks": [NETWORK["network"]] * 2}, 409)
    assert not made(sandbox)


def test_only_a_server_that_builds_is_announced(sandbox, demo):
    booted = queue.Queue()
    sandbox.on_server_active(booted.put)
    sandbox.fail_builds()
    assert demo.boot(status="ERROR")["fault"]["message"].startswith("No valid host")
    server = demo.boot(networks="auto", user_data="aGk=")
    assert list(server["addresses"]) == ["private"]
    guest = booted.get(timeout=10)
    assert (guest.id, guest.user_data) == (server["id"], b"hi")


def test_clients_follow_forced_pages_and_log_in_again(sandbox, demo):
    sandbox.page_size = 1
    sandbox.expire_tokens()
    cloud = demo.connection
    listings = (cloud.network.networks(), cloud.compute.flavors(), cloud.image.images())
    assert [len(list(listing)) for listing in listings] == [2, 4, 3]
    assert 401 in [call.status for call in sandbox.calls]


def test_the_catalog_names_the_orchestration_service(sandbox, connect):
    sandbox.set_orchestration_url(f"{sandbox.url}/heat/")
    session = connect(sandbox.cloud_config()).connection.session
    catalog = session.auth.get_access(session).service_catalog
    assert catalog.url_for("orchestration") == f"{sandbox.url}/heat/v1/{sandbox.project_id()}"


def test_the_controls_work_over_http(sandbox, demo):
    def control(method, path, /, **body):
        return requests.request(method, f"{sandbox.url}/sandbox{path}", json=body, timeout=10)

    assert control("PUT", "/knobs", build_seconds=0).json()["build_seconds"] == 0
    fault = control("POST", "/faults", path="/ports", status=500).json()
    demo.neutron("GET", "/ports", expect=500)
    assert control("GET", f"/faults/{fault['id']}").json()["reached"]
    assert control("GET", "/objects/routers").json()[0]["name"] == "router"
    for bad in ({"kind": "fire"}, {"path": "("}, {"colour": 1}, {"skip": "two"}):
        assert control("POST", "/faults", **bad).status_code == 400
    assert control("PUT", "/quotas/demo", colour=1).status_code == 400


def test_a_misbehaving_cloud_strikes_its_share_in_every_way(sandbox, demo):
    sandbox.misbehave(0.5, seed=3, lag=0, retry_after="7")
    sandbox.clear_calls()
    replies = []
    for _ in range(80):
        with suppress(ClientException):
            replies.append(demo.connection.network.get("/subnets", connect_retries=0))
    calls = [call for call in sandbox.calls if call.service == "network"]
    assert 0.35 < sum(bool(call.fault) for call in calls) / len(calls) < 0.65
    assert {call.fault for call in calls} == {None, "lag", "error", "lost_reply", "expired_token"}
    assert {call.status for call in calls} == {200, 401, 429, 500, 502, 503}
    assert {it.headers.get("Retry-After") for it in replies if it.status_code in (429, 503)} == {
        "7"
    }
    assert all("subnets_links" in it.json() for it in replies if it.ok)
