"""What servers with ports cost the cloud, counted in calls."""

from collections import Counter

import pytest
from support.templates import hot, port, server

LOOK_UPS = ("/image/", "/flavors", "/networks", "/extensions", "/identity/")


@pytest.fixture
def sandbox(simulated):
    return simulated or pytest.skip("counts the sandbox's calls")


def fleet(size):
    ports = {f"nic{at}": port() for at in range(size)}
    return hot(ports | {f"node{at}": server(f"nic{at}") for at in range(size)})


def calls_of(sandbox, work):
    sandbox.clear_calls()
    return work(), sandbox.calls


def counted(calls):
    return Counter((call.method, call.path.split("/", 3)[-1]) for call in calls)


def identical_update(world, sandbox, size):
    stack = world.create(fleet(size))
    return calls_of(sandbox, lambda: stack.update(fleet(size)))[1]


def test_an_identical_update_lists_each_kind_once(world, sandbox):
    calls = identical_update(world, sandbox, 20)
    observing = [call for call in calls if not any(part in call.path for part in LOOK_UPS)]
    wanted = {("GET", "servers/detail"): 1, ("GET", "ports"): 2, ("GET", "floatingips"): 1}
    assert counted(observing) == wanted
    assert len(calls) - len(observing) <= 3


@pytest.mark.slow
def test_an_identical_update_of_ten_times_the_servers_makes_the_same_calls(world, sandbox):
    few, many = (identical_update(world, sandbox, size) for size in (20, 200))
    assert counted(many) == counted(few)
    assert max(len(call.path) + len(call.query) for call in many) < 4000


def test_a_create_makes_its_writes_and_polls_only_novas_short_listing(world, sandbox):
    sandbox.build_seconds = 0.3
    stack, calls = calls_of(sandbox, lambda: world.create(fleet(20)))
    writes = {("POST", "ports"): 20, ("POST", "servers"): 20}
    assert counted(call for call in calls if call.is_write) == writes
    reads = [call for call in calls if not call.is_write]
    of_neutron = [call for call in reads if call.path.endswith(("/ports", "/floatingips"))]
    assert counted(of_neutron) == {("GET", "ports"): 1}  # at the end, for their devices
    assert not [call for call in reads if "/ports/" in call.path]
    in_detail = [call for call in reads if "/servers/" in call.path]
    assert len(in_detail) <= 20 + 5  # a server that a listing has missed is read singly
    (address,) = stack.attribute("node7", "addresses", "private")
    assert address["port"] == stack.id_of("nic7")
    assert address["addr"] == stack.attribute("nic7", "fixed_ips", 0, "ip_address")
