"""Ports and subnets: spellings, addresses that change hands, and what an update leaves alone."""

import pytest
from support.networks import LAN, NET, neutron, pinned, shown
from support.templates import attr, dummy, hot, ref, resource, server

from stoker.hot.problems import TemplateError

MAC = "fa:16:3e:00:bb:01"


def addresses(world, stack, name="nic"):
    return [entry["ip_address"] for entry in shown(world, stack, name, "port")["fixed_ips"]]


def unpinned(**properties):
    return neutron("Port", network=ref("net"), **properties)


def test_another_spelling_of_a_port_is_no_change(world):
    old = neutron(
        "Port", network_id=ref("net"), fixed_ips=[{"subnet_id": ref("subnet")}], mac_address=MAC
    )
    stack = world.create(hot(LAN | {"nic": old}))
    new = neutron(
        "Port",
        network=stack.attribute("net", "name"),
        fixed_ips=[{"subnet": ref("subnet")}],
        mac_address=MAC.upper(),
        admin_state_up="true",
        replacement_policy="AUTO",
        device_id="",
        tags=[],
    )
    with world.recording() as writes:
        stack.update(hot(LAN | {"nic": new}))
    assert writes == []


def test_an_update_keeps_the_device_and_the_assigned_address(world):
    by_subnet = [{"subnet": ref("subnet")}]
    nic = neutron("Port", network=ref("net"), device_id="mine", fixed_ips=by_subnet)
    stack = world.create(hot(LAN | {"nic": nic}))
    before = addresses(world, stack)
    taken = {"device_id": "theirs", "device_owner": "someone:else"}
    world.cloud.api("network").put(f"/ports/{stack.id_of('nic')}", {"port": taken})

    nic = neutron("Port", network=ref("net"), fixed_ips=[{"ip_address": "10.9.0.1"}, *by_subnet])
    stack.update(hot(LAN | {"nic": nic}))

    assert taken.items() <= shown(world, stack, "nic", "port").items()
    assert sorted(addresses(world, stack)) == ["10.9.0.1", *before]


def test_a_failed_successor_hands_the_address_back(world):
    stack = world.create(hot(LAN | {"nic": pinned("10.9.0.7")}))
    old = stack.id_of("nic")

    refused = pinned("10.9.0.7", mac_address=MAC, value_specs={"no_such_field": 1})
    stack.update(hot(LAN | {"nic": refused}), expect="UPDATE_FAILED")

    assert "no_such_field" in stack.reason
    port = world.cloud.api("network").get(f"/ports/{old}")["port"]
    assert [entry["ip_address"] for entry in port["fixed_ips"]] == ["10.9.0.7"]


def test_two_ports_swap_their_addresses(world):
    stack = world.create(hot(LAN | {"a": pinned("10.9.0.7"), "b": pinned("10.9.0.8")}))
    ids = stack.id_of("a"), stack.id_of("b")
    stack.update(hot(LAN | {"a": pinned("10.9.0.8"), "b": pinned("10.9.0.7")}))
    assert (stack.id_of("a"), stack.id_of("b")) == ids
    assert addresses(world, stack, "a") + addresses(world, stack, "b") == ["10.9.0.8", "10.9.0.7"]


@pytest.mark.parametrize("first", ["giver", "taker"])
def test_an_address_moves_between_ports_in_either_order(world, first):
    stack = world.create(hot(LAN | {"giver": pinned("10.9.0.7"), "taker": pinned("10.9.0.8")}))
    moved = {"giver": pinned("10.9.0.9"), "taker": pinned("10.9.0.7")}
    (second,) = moved.keys() - {first}
    stack.update(hot(LAN | moved | {second: moved[second] | {"depends_on": first}}))
    assert [addresses(world, stack, name) for name in moved] == [["10.9.0.9"], ["10.9.0.7"]]


@pytest.mark.parametrize("first", ["giver", "taker", None])
@pytest.mark.parametrize("asked", [[], [{"subnet": ref("subnet")}]], ids=["any", "by_subnet"])
def test_a_dropped_pin_goes_to_the_port_that_asks_for_it(world, first, asked):
    stack = world.create(hot(LAN | {"giver": pinned("10.9.0.7"), "taker": pinned("10.9.0.8")}))
    ids = stack.id_of("giver"), stack.id_of("taker")
    moved = {"giver": unpinned(fixed_ips=asked), "taker": pinned("10.9.0.7")}
    for second in moved.keys() - {first} if first else ():
        moved[second]["depends_on"] = first
    echo = dummy(value=attr("giver", "fixed_ips", 0, "ip_address"))
    template = hot(LAN | moved | {"echo": echo})

    row = stack.plan(template)["giver"]
    assert (row.verdict, row.writes) == ("update", True)
    stack.update(template)

    (other,) = addresses(world, stack, "giver")
    assert addresses(world, stack, "taker") == ["10.9.0.7"]
    assert (stack.id_of("giver"), stack.id_of("taker")) == ids
    assert stack.attribute("echo", "output") == other
    assert not any(row.changes for row in stack.plan(template).values())


def test_a_dropped_pin_goes_to_a_new_server_in_a_nested_stack(world):
    stack = world.create(hot(LAN | {"giver": pinned("10.9.0.2")}))  # the first that is handed out
    vm = server(networks=[{"network": ref("net"), "fixed_ip": "10.9.0.2"}])
    group = resource("OS::Heat::ResourceGroup", count=1, resource_def=vm)
    stack.update(hot(LAN | {"giver": unpinned(), "taker": group | {"depends_on": "giver"}}))
    (other,) = addresses(world, stack, "giver")
    assert other != "10.9.0.2"


@pytest.mark.parametrize("first", ["giver", "taker"])
def test_a_server_gives_up_a_pin_that_it_has_dropped(world, first):
    lan = {"network": ref("net")}
    giver = server(networks=[lan | {"fixed_ip": "10.9.0.7"}])
    stack = world.create(hot(LAN | {"giver": giver, "taker": pinned("10.9.0.8")}))
    old = stack.id_of("giver")
    moved = {"giver": server(networks=[lan]), "taker": pinned("10.9.0.7")}
    (second,) = moved.keys() - {first}
    moved[second]["depends_on"] = first
    stack.update(hot(LAN | moved))
    assert (stack.id_of("giver"), addresses(world, stack, "taker")) == (old, ["10.9.0.7"])
    assert len(stack.attribute("giver", "networks", stack.id_of("net"))) == 1
    assert not any(row.changes for row in stack.plan(hot(LAN | moved)).values())


def test_a_dropped_pin_that_nobody_asks_for_stays(world):
    stack = world.create(hot(LAN | {"nic": pinned("10.9.0.7"), "other": pinned("10.9.0.8")}))
    with world.recording() as writes:
        stack.update(hot(LAN | {"nic": unpinned(), "other": pinned("10.9.0.8")}))
    assert (writes, addresses(world, stack)) == ([], ["10.9.0.7"])


@pytest.mark.parametrize("steps", range(4))
def test_a_crash_while_a_pin_is_given_up_leaves_one_address(world, steps):
    stack = world.create(hot(LAN | {"giver": pinned("10.9.0.7")}))
    taker = pinned("10.9.0.7") | {"depends_on": "giver"}
    with world.crashing(steps):
        stack.update(hot(LAN | {"giver": unpinned(), "taker": taker}), wait=False)
    stack.wait("UPDATE_COMPLETE")
    assert len(addresses(world, stack, "giver")) == 1
    assert addresses(world, stack, "taker") == ["10.9.0.7"]


def test_a_rollback_returns_a_pin_that_was_given_up(world):
    stack = world.create(hot(LAN | {"giver": pinned("10.9.0.7")}))
    taker = pinned("10.9.0.7", value_specs={"no_such_field": 1}) | {"depends_on": "giver"}
    template = hot(LAN | {"giver": unpinned(), "taker": taker})
    stack.update(template, disable_rollback=False, expect="ROLLBACK_COMPLETE")
    assert addresses(world, stack, "giver") == ["10.9.0.7"]


def test_a_port_that_stays_is_not_robbed_of_its_assigned_address(world):
    resources = LAN | {"nic": neutron("Port", network=ref("net"))}
    stack = world.create(hot(resources))
    before = addresses(world, stack)
    stack.update(hot(resources | {"thief": pinned(before[0])}), expect="UPDATE_FAILED")
    assert addresses(world, stack) == before


def test_a_port_that_is_always_replaced_keeps_its_pinned_mac(world):
    nic = pinned("10.9.0.7", mac_address=MAC, replacement_policy="REPLACE_ALWAYS")
    stack = world.create(hot(LAN | {"nic": nic}))
    old = stack.id_of("nic")
    stack.update(hot(LAN | {"nic": nic}))
    assert stack.id_of("nic") != old
    assert stack.attribute("nic", "mac_address") == MAC


def test_omitted_settings_go_back_to_what_a_new_port_has(world):
    bare = neutron("Port", network=ref("net"), no_fixed_ips=True, port_security_enabled=False)
    plain = neutron("Port", network=ref("net"))
    stack = world.create(hot(LAN | {"nic": bare, "model": plain}))
    assert addresses(world, stack) == []

    stack.update(hot(LAN | {"nic": plain, "model": plain}))

    assert len(addresses(world, stack)) == 1
    for name in ("port_security_enabled", "security_groups", "subnets", "network"):
        assert stack.attribute("nic", name) == stack.attribute("model", name)
    assert stack.attribute("net", "subnets") == [stack.id_of("subnet")]


def test_converge_reverts_changes_made_by_hand(world):
    template = hot(LAN | {"nic": pinned("10.9.0.7", name="mine", tags=["a"])})
    stack = world.create(template)
    url = f"/ports/{stack.id_of('nic')}"
    edit = {"name": "theirs", "fixed_ips": [{"ip_address": "10.9.0.8"}]}
    world.cloud.api("network").put(url, {"port": edit})
    world.cloud.api("network").put(f"{url}/tags", {"tags": ["b"]})

    stack.update(template)
    assert shown(world, stack, "nic", "port")["name"] == "theirs"
    stack.update(template, converge=True)

    port = shown(world, stack, "nic", "port")
    assert (port["name"], port["tags"], addresses(world, stack)) == ("mine", ["a"], ["10.9.0.7"])


def test_a_subnets_gateway_is_none_when_null_and_the_first_address_when_omitted(world):
    def template(**gateway):
        subnet = neutron("Subnet", network=ref("net"), cidr="10.9.0.0/24", **gateway)
        return hot(NET | {"subnet": subnet})

    stack = world.create(template(gateway_ip=None))
    assert stack.attribute("subnet", "gateway_ip") is None
    stack.update(template())
    assert stack.attribute("subnet", "gateway_ip") == "10.9.0.1"
    pools = stack.attribute("subnet", "allocation_pools")
    assert pools == [{"start": "10.9.0.2", "end": "10.9.0.254"}]
    with world.recording() as writes:
        stack.update(template(gateway_ip="auto"))
    assert writes == []


def test_an_update_removes_a_subnets_omitted_gateway_but_a_rollback_restores_the_default(world):
    def template(more=None, **given):
        subnet = neutron("Subnet", network=ref("net"), cidr="10.9.0.0/24", **given)
        return hot(NET | {"subnet": subnet} | (more or {}))

    def state():
        return [stack.attribute("subnet", name) for name in ("gateway_ip", "allocation_pools")]

    given = {
        "gateway_ip": "10.9.0.9",
        "allocation_pools": [{"start": "10.9.0.20", "end": "10.9.0.30"}],
    }
    stack = world.create(template())
    at_first = state()
    bad = {"type": "OS::Heat::TestResource", "properties": {"fail": True}, "depends_on": "subnet"}
    stack.update(
        template({"bad": bad}, **given), disable_rollback=False, expect="ROLLBACK_COMPLETE"
    )
    assert state() == at_first
    stack.update(template(**given))
    stack.update(template())
    assert state() == [None, []]


@pytest.mark.parametrize(
    ("resource", "complaint"),
    [
        (pinned("10.9.0.7", no_fixed_ips=True), "not both"),
        (neutron("Net", value_specs={"shared": True}), "not allowed in value_specs"),
        (neutron("Subnet", network=ref("net")), "Give one of"),
        (neutron("Subnet", network=ref("net"), cidr="10.0.0.0/8", gateway_ip="x"), "not an IP"),
        (neutron("Subnet", network=ref("net"), cidr="::/64", ipv6_ra_mode="slaac"), "version 6"),
        (neutron("Router", l3_agent_ids=["a", "b"]), "more than one L3 agent"),
        (neutron("RouterInterface", router=ref("net")), "Give one of"),
        (neutron("SecurityGroup", name="default"), "cannot be named"),
        (neutron("FloatingIP", floating_network="public", fixed_ip_address="10.0.0.1"), "port_id"),
    ],
)
def test_contradictions_are_refused_before_any_write(world, resource, complaint):
    with world.recording() as writes, pytest.raises(TemplateError, match=complaint):
        world.create(hot(NET | {"wrong": resource}))
    assert writes == []


@pytest.mark.parametrize("name", ["fixed_ips", "value_specs"])
def test_a_port_is_planned_with_a_map_that_is_not_known_yet(world, name):
    stack = world.create(hot(LAN | {"nic": unpinned()}))
    later = attr("source", "output")
    nic = unpinned(**{name: [later] if name == "fixed_ips" else later})
    row = stack.plan(hot(LAN | {"source": dummy(), "nic": nic}))["nic"]
    assert (row.verdict, row.certain) == ("update", False)
