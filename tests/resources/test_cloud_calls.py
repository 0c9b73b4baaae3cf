"""How calls to a cloud's services are bounded, held off and counted."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from email.utils import formatdate

import pytest
from support.world import eventually

from stoker.cloud.connection import Connection, load_settings
from stoker.cloud.errors import Busy, Refused, Unavailable
from stoker.cloud.gate import CALLS_PER_SERVICE, LONGEST_HOLD, seconds_to_wait, without_lingering
from stoker.cloud.tally import NO_ANSWER, Tally, tallies
from stoker.sandbox.server import Fault, Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


def connect(sandbox, name="sandbox"):
    return Connection(load_settings(**sandbox.cloud_config(name)))


def networks(cloud):
    return without_lingering(lambda: cloud.api("network").get("/networks"))


def sent(sandbox):
    return sum(call.path.endswith("/networks") for call in sandbox.calls)


def test_a_stuck_service_takes_only_its_share_of_threads_from_all_projects(sandbox):
    clouds = [connect(sandbox), connect(sandbox, "sandbox-alt")]
    stuck = sandbox.inject(Fault("GET", "/networks$", "hold", times=None))
    with ThreadPoolExecutor(32) as pool:
        calls = [pool.submit(networks, clouds[at % 2]) for at in range(100)]
        try:
            other = pool.submit(lambda: clouds[0].api("compute").get("/flavors"))
            assert other.result(30)["flavors"]
            eventually(lambda: sum(not it.done() for it in calls) == CALLS_PER_SERVICE)
            assert sent(sandbox) == CALLS_PER_SERVICE
            assert all(isinstance(it.exception(), Busy) for it in calls if it.done())
        finally:
            stuck.release()
        wait(calls)
    assert networks(clouds[0])


@pytest.mark.parametrize(("status", "error"), [(429, Busy), (503, Unavailable)])
def test_retry_after_holds_off_every_project_from_that_service_alone(sandbox, status, error):
    cloud, other = connect(sandbox), connect(sandbox, "sandbox-alt")
    sandbox.inject(Fault("GET", "/networks$", status=status, retry_after="50"))
    with pytest.raises(error) as refusal:
        networks(cloud)
    with pytest.raises(Busy) as held:
        networks(other)
    assert 0 < held.value.retry_after <= refusal.value.retry_after == 50
    assert sent(sandbox) == 1
    assert other.api("compute").get("/flavors")


def test_a_short_pause_is_sat_out(sandbox):
    cloud = connect(sandbox)
    sandbox.inject(Fault("GET", "/networks$", status=429, retry_after="0.2"))
    with pytest.raises(Busy):
        networks(cloud)
    assert cloud.api("network").get("/networks")


def test_only_an_overloaded_service_is_held_off(sandbox):
    cloud = connect(sandbox)
    sandbox.inject(Fault("GET", "/networks$", status=413, retry_after="50"))
    with pytest.raises(Refused):
        networks(cloud)
    assert networks(cloud)


def test_retry_after_is_read_in_both_forms_and_capped():
    assert 20 < seconds_to_wait(formatdate(time.time() + 40, usegmt=True)) <= 40
    assert seconds_to_wait("Sun Nov  6 08:49:37 1994") == 0
    assert seconds_to_wait("9" * 400) == LONGEST_HOLD
    assert {seconds_to_wait(text) for text in (None, "", "-1", "soon", "nan", "²")} == {None}


def test_a_login_passes_on_keystones_retry_after(sandbox):
    sandbox.inject(Fault("POST", "/auth/tokens", status=503, retry_after="9"))
    with pytest.raises(Unavailable) as refusal:
        networks(connect(sandbox))
    assert refusal.value.retry_after == 9


@pytest.mark.parametrize(("service", "path"), [("network", "/networks"), ("image", "/images")])
def test_a_failed_discovery_is_not_remembered(sandbox, service, path):
    cloud = connect(sandbox)
    sandbox.inject(Fault("GET", f"^/{service}", status=500, times=None))
    with pytest.raises(Unavailable):
        cloud.api(service).get(path)
    sandbox.clear_faults()
    assert cloud.api(service).get(path)


def test_calls_are_counted_by_service_and_status(sandbox):
    cloud, before = connect(sandbox), tallies()
    networks(cloud)
    cloud.api("network").read("/networks/missing")
    sandbox.inject(Fault("GET", "/networks$", "lost_reply", drop=True))
    with pytest.raises(Unavailable):
        networks(cloud)
    for status in (200, 404, NO_ANSWER):
        key = ("neutron", status)
        assert tallies()[key].calls == before.get(key, Tally()).calls + 1


@pytest.mark.parametrize("setting", ["region_name", "service_name", "service_type"])
def test_a_setting_for_one_service_applies_to_it_alone(sandbox, setting):
    settings = load_settings(**sandbox.cloud_config(), **{f"network_{setting}": "other"})
    own = Connection(settings)
    for cloud in own, Connection(settings, own.session, own.region):  # as for a trust
        assert (cloud.offers("network"), cloud.offers("alarming")) == (False, True)
        assert cloud.api("compute").get("/flavors")["flavors"]


def test_a_service_is_called_in_its_own_region(sandbox):
    home = connect(sandbox).region
    regions = {"region_name": "other", "network_region_name": home}
    cloud = Connection(load_settings(**sandbox.cloud_config() | regions))
    assert networks(cloud)
    assert not cloud.elsewhere("third", None, None).offers("network")
