"""A server's interfaces: which ports it keeps, gives up, gets back and leaves alone."""

import pytest
from support.networks import ADDRESS, LAN, PORTS, ROUTED, neutron, ref, shown
from support.servers import node, server_of, wiring
from support.templates import hot
from support.world import eventually

BY_NETWORK, BY_SUBNET = {"network": ref("net")}, {"subnet": ref("subnet")}
ONE, TWO = {"port": ref("one")}, {"port": ref("two")}
UNPLACEABLE = {"availability_zone": "nowhere"}


def wired(*networks, others=LAN, **properties):
    return hot(others | {"node": node(*networks, **properties)})


def ports_on_lan(world, stack):
    mine = {"network_id": stack.id_of("net")}
    return {port["id"] for port in world.cloud.api("network").list("/ports", "ports", params=mine)}


def test_every_way_to_name_the_same_interface_keeps_its_port(world):
    stack = world.create(wired(BY_NETWORK))
    before = wiring(world, stack.id_of("node"))
    ((port, (address,)),) = before.items()

    for entry in (
        BY_SUBNET,
        BY_NETWORK | BY_SUBNET,
        {"uuid": ref("net"), "fixed_ip": address},
        BY_NETWORK,
        {"port": port},
    ):
        with world.recording() as writes:
            stack.update(wired(entry))
        assert writes == []
        assert wiring(world, stack.id_of("node")) == before
    stack.delete()
    assert world.cloud.api("network").read(f"/ports/{port}") is None


def test_interfaces_are_added_reordered_and_removed_in_place(world):
    pinned = BY_NETWORK | {"fixed_ip": "10.9.0.33"}
    stack = world.create(wired(BY_NETWORK, pinned, others=LAN | PORTS))
    server = stack.id_of("node")
    before = wiring(world, server)

    stack.update(wired(ONE, pinned, BY_NETWORK, others=LAN | PORTS))
    assert wiring(world, server) == before | {stack.id_of("one"): ["10.9.0.11"]}

    stack.update(wired(TWO, pinned, others=LAN | PORTS))
    assert sorted(wiring(world, server).values()) == [["10.9.0.12"], ["10.9.0.33"]]
    assert ports_on_lan(world, stack) == {stack.id_of("one"), *wiring(world, server)}
    assert stack.attribute("node", "networks")[stack.id_of("net")] == ["10.9.0.33", "10.9.0.12"]


def test_its_own_port_takes_its_groups_and_extra_properties(world):
    others, groups = LAN | {"group": neutron("SecurityGroup")}, [ref("group")]
    stack = world.create(wired(BY_SUBNET, others=others, security_groups=groups))
    (port,) = wiring(world, stack.id_of("node"))

    pairs = {"allowed_address_pairs": [{"ip_address": "10.8.0.1"}]}
    entry = BY_SUBNET | {"port_extra_properties": pairs}
    stack.update(wired(entry, others=others, security_groups=groups))

    seen = world.cloud.api("network").get(f"/ports/{port}")["port"]
    assert seen["device_id"] == stack.id_of("node")
    assert seen["security_groups"] == [stack.id_of("group")]
    assert [pair["ip_address"] for pair in seen["allowed_address_pairs"]] == ["10.8.0.1"]


def test_addresses_name_the_port_the_network_and_the_subnet(world):
    stack = world.create(wired(ONE, others=LAN | PORTS))
    label, addresses = stack.attribute("net", "name"), stack.attribute("node", "addresses")

    assert addresses.keys() == {label, stack.id_of("net")}
    (address,) = addresses[label]
    assert (address["addr"], address["version"]) == ("10.9.0.11", 4)
    assert address["port"] == stack.id_of("one")
    assert address["network"]["id"] == stack.id_of("net")
    assert [subnet["cidr"] for subnet in address["subnets"]] == ["10.9.0.0/24"]
    assert stack.attribute("node", "first_address") == "10.9.0.11"


def test_an_update_reattaches_its_ports_and_leaves_a_strangers_alone(world):
    stack = world.create(wired(ONE, BY_SUBNET, others=LAN | PORTS))
    server, compute = stack.id_of("node"), world.cloud.api("compute")
    before, url = wiring(world, server), f"/servers/{server}/os-interface"
    for port in before:
        compute.delete(f"{url}/{port}")
    eventually(lambda: not wiring(world, server))
    compute.post(url, {"interfaceAttachment": {"port_id": stack.id_of("two")}})

    stack.update(wired(ONE, BY_SUBNET, others=LAN | PORTS))

    assert wiring(world, server) == before | {stack.id_of("two"): ["10.9.0.12"]}
    compute.delete(f"{url}/{stack.id_of('two')}")


@pytest.mark.parametrize(
    "entry", [ONE, BY_SUBNET | {"fixed_ip": "10.9.0.33"}], ids=["port", "address"]
)
def test_a_successor_takes_over_and_a_failed_one_hands_back(world, entry):
    stack = world.create(wired(entry, others=LAN | PORTS))
    old = stack.id_of("node")
    before = wiring(world, old)

    stack.update(wired(entry, others=LAN | PORTS, **UNPLACEABLE), expect="UPDATE_FAILED")
    assert wiring(world, old) == before

    stack.update(wired(entry, others=LAN | PORTS, user_data="two"))
    assert server_of(world, old) is None
    assert list(wiring(world, stack.id_of("node")).values()) == list(before.values())


def test_two_servers_can_swap_their_ports(world):
    stack = world.create(hot(LAN | PORTS | {"left": node(ONE), "right": node(TWO)}))
    stack.update(hot(LAN | PORTS | {"left": node(TWO), "right": node(ONE)}))

    assert list(wiring(world, stack.id_of("left"))) == [stack.id_of("two")]
    assert list(wiring(world, stack.id_of("right"))) == [stack.id_of("one")]


def test_a_floating_address_follows_its_entry(world):
    floated, others = BY_SUBNET | {"floating_ip": ref("address")}, ROUTED | ADDRESS

    def target():
        return shown(world, stack, "address", "floatingip")["port_id"]

    stack = world.create(wired(floated, others=others))
    assert [target()] == list(wiring(world, stack.id_of("node")))
    public = stack.attribute("address", "floating_ip_address")
    assert stack.attribute("node", "networks")[stack.id_of("net")][1:] == [public]

    stack.update(wired(floated, others=others, user_data="two"))
    before = wiring(world, stack.id_of("node"))
    assert [target()] == list(before)

    stack.update(wired(BY_SUBNET, others=others, user_data="two"))
    assert target() is None
    assert wiring(world, stack.id_of("node")) == before


def test_a_new_tag_attaches_the_same_port_again(world):
    stack = world.create(wired(BY_SUBNET | {"tag": "front"}))
    server = stack.id_of("node")
    (port,) = wiring(world, server)

    stack.update(wired(BY_SUBNET | {"tag": "back"}))

    attached = world.cloud.api("compute").get(f"/servers/{server}/os-interface")
    assert [(item["port_id"], item["tag"]) for item in attached["interfaceAttachments"]] == [
        (port, "back")
    ]


def test_nova_picks_the_network_when_none_is_named(world):
    if world.sandbox is None:
        pytest.skip("needs a project with exactly one network")
    stack = world.create(hot({"node": node(networks=None)}))
    server = stack.id_of("node")
    assert list(stack.attribute("node", "networks")["private"]) in wiring(world, server).values()

    stack.update(hot({"node": node()}))
    assert wiring(world, server) == {}

    world.lose_reply("POST", "/os-interface$")
    stack.update(hot({"node": node({"allocate_network": "auto"})}))
    assert len(wiring(world, server)) == 1
