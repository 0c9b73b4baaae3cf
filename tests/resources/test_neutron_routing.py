"""Routers and floating addresses: what blocks a successor, and what is attached again."""

from support.networks import ADDRESS, LAN, PORTS, ROUTED, neutron, pinned, shown
from support.templates import hot, ref

SITE = ROUTED | PORTS | ADDRESS


def tie(port, address="address"):
    return neutron("FloatingIPAssociation", floatingip_id=ref(address), port_id=ref(port))


def leads_to(world, stack, address="address"):
    return shown(world, stack, address, "floatingip")["port_id"]


def router_addresses(world, stack):
    own = {"device_id": stack.id_of("router"), "network_id": stack.id_of("net")}
    ports = world.cloud.api("network").list("/ports", "ports", params=own)
    return [entry["ip_address"] for port in ports for entry in port["fixed_ips"]]


def through(**end):
    interface = neutron("RouterInterface", router=ref("router"), **end)
    return LAN | {"router": neutron("Router"), "interface": interface}


def test_deleting_an_old_association_never_undoes_a_newer_one(world):
    stack = world.create(hot(SITE | {"first": tie("one")}))
    for name, port in (("second", "one"), ("third", "two")):
        stack.update(hot(SITE | {name: tie(port)}))
        assert leads_to(world, stack) == stack.id_of(port)


def test_an_association_that_was_moved_by_hand_is_not_undone_by_its_deletion(world):
    stack = world.create(hot(SITE | {"tie": tie("one")}))
    moved = {"floatingip": {"port_id": stack.id_of("two")}}
    world.cloud.api("network").put(f"/floatingips/{stack.id_of('address')}", moved)
    stack.update(hot(SITE))
    assert leads_to(world, stack) == stack.id_of("two")
    stack.delete()  # the address goes before the interface that it now depends on


def test_two_addresses_swap_their_ports(world):
    site = SITE | {"other": ADDRESS["address"]}
    stack = world.create(hot(site | {"a": tie("one"), "b": tie("two", "other")}))
    stack.update(hot(site | {"a": tie("two"), "b": tie("one", "other")}))
    assert leads_to(world, stack) == stack.id_of("two")
    assert leads_to(world, stack, "other") == stack.id_of("one")


def test_an_association_becomes_the_addresss_own_port_and_back(world):
    own = neutron("FloatingIP", floating_network="public", port_id=ref("one"))
    stack = world.create(hot(SITE | {"tie": tie("one")}))
    for resources in (SITE | {"address": own}, SITE | {"tie": tie("one")}):
        stack.update(hot(resources))
        assert leads_to(world, stack) == stack.id_of("one")


def test_a_gateway_and_an_address_that_were_detached_by_hand_come_back(world):
    own = neutron("FloatingIP", floating_network="public", port_id=ref("one"))
    template = hot(SITE | {"address": own})
    stack, api = world.create(template), world.cloud.api("network")
    api.put(f"/floatingips/{stack.id_of('address')}", {"floatingip": {"port_id": None}})
    api.put(f"/routers/{stack.id_of('router')}", {"router": {"external_gateway_info": {}}})

    stack.update(template)

    assert leads_to(world, stack) == stack.id_of("one")
    assert stack.attribute("address", "router_id") == stack.id_of("router")


def test_a_pinned_floating_address_passes_to_a_successor(admin_world):
    stack = admin_world.create(hot(ADDRESS))
    old, address = stack.id_of("address"), stack.attribute("address", "floating_ip_address")
    successor = neutron("FloatingIP", floating_network="public", floating_ip_address=address)
    stack.update(hot({"address": successor}))
    assert stack.id_of("address") != old
    assert stack.attribute("address", "floating_ip_address") == address


def test_an_interface_moves_from_its_subnet_to_a_port_and_back(world):
    by_subnet = through(subnet=ref("subnet"))
    stack = world.create(hot(by_subnet))
    for address in ("10.9.0.1", "10.9.0.200"):
        stack.update(hot(through(port=ref("nic")) | {"nic": pinned(address)}))
        assert router_addresses(world, stack) == [address]
        stack.update(hot(by_subnet))
        assert router_addresses(world, stack) == ["10.9.0.1"]


def test_a_routers_port_is_replaced_under_its_interface(world):
    def template(address, **more):
        return hot(through(port=ref("nic")) | {"nic": pinned(address, **more)})

    stack = world.create(template("10.9.0.200"))
    for address, mac in (("10.9.0.200", "fa:16:3e:00:cc:01"), ("10.9.0.201", "fa:16:3e:00:cc:02")):
        stack.update(template(address, mac_address=mac))
        assert router_addresses(world, stack) == [address]
        assert stack.attribute("nic", "device_id") == stack.id_of("router")


def test_a_subnet_in_use_is_not_given_up_for_one_that_overlaps_it(world):
    resources = through(subnet=ref("subnet")) | PORTS
    stack = world.create(hot(resources))
    wider = neutron("Subnet", network=ref("net"), cidr="10.9.0.0/23")

    stack.update(hot(resources | {"subnet": wider}), expect="UPDATE_FAILED")

    assert router_addresses(world, stack) == ["10.9.0.1"]
    with world.recording() as writes:
        stack.update(hot(resources))
    assert writes == []


def test_a_gateway_resource_becomes_the_routers_own_property(world):
    gateway = neutron("RouterGateway", router_id=ref("router"), network_id="public")
    stack = world.create(hot({"router": neutron("Router"), "gateway": gateway}))
    stack.update(hot({"router": ROUTED["router"]}))
    assert shown(world, stack, "router", "router")["external_gateway_info"]


def test_a_route_moves_between_resources_and_leaves_the_others_alone(world):
    first, second = ({"destination": f"10.{n}.0.0/16", "nexthop": "10.9.0.9"} for n in (50, 60))

    def routes(*listed):
        return neutron("ExtraRouteSet", router=ref("router"), routes=list(listed))

    def present():
        return sorted(shown(world, stack, "router", "router")["routes"], key=str)

    stack = world.create(hot(ROUTED | {"set": routes(first, second)}))
    single = neutron("ExtraRoute", router_id=ref("router"), **second)
    stack.update(hot(ROUTED | {"renamed": routes(first), "single": single}))
    assert present() == [first, second]
    stack.update(hot(ROUTED | {"single": single}))
    assert present() == [second]
