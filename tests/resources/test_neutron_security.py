"""A security group's rules change one by one, and only those that are its own."""

from support.networks import neutron, shown
from support.templates import hot, ref

OPEN_EGRESS = [("egress", "IPv4", None), ("egress", "IPv6", None)]


def tcp(number, **more):
    return {"protocol": "tcp", "port_range_min": number, "port_range_max": number, **more}


def group(*rules, **others):
    return hot({"group": neutron("SecurityGroup", rules=list(rules)), **others})


def separate(number):
    return neutron("SecurityGroupRule", security_group=ref("group"), **tcp(number))


def rules_of(world, stack):
    listed = shown(world, stack, "group", "security_group")["security_group_rules"]
    return {(r["direction"], r["ethertype"], r["port_range_min"]): r for r in listed}


def ingress(*numbers):
    return [("ingress", "IPv4", number) for number in numbers]


def test_only_the_differing_rules_are_written(world):
    stack = world.create(group(tcp(22), tcp(80), extra=separate(8080)))
    before = rules_of(world, stack)

    with world.recording() as writes:
        stack.update(group(tcp(443), tcp("22", remote_ip_prefix="0.0.0.0/0"), extra=separate(8080)))

    after = rules_of(world, stack)
    assert sorted(after) == OPEN_EGRESS + ingress(22, 443, 8080)
    assert all(after[key]["id"] == before[key]["id"] for key in after.keys() & before.keys())
    assert [method for method, _ in writes] == ["POST", "DELETE"]


def test_an_egress_rule_takes_the_place_of_the_default_ones(world):
    stack = world.create(group(tcp(53, direction="egress")))
    assert sorted(rules_of(world, stack)) == [("egress", "IPv4", 53)]
    stack.update(group())
    assert sorted(rules_of(world, stack)) == OPEN_EGRESS
    stack.update(group({"direction": "egress"}))
    assert sorted(rules_of(world, stack)) == OPEN_EGRESS[:1]


def test_a_rule_deleted_by_hand_comes_back(world):
    stack = world.create(group(tcp(22)))
    rule = rules_of(world, stack)["ingress", "IPv4", 22]
    world.cloud.api("network").delete(f"/security-group-rules/{rule['id']}")
    stack.update(group(tcp(22)))
    assert sorted(rules_of(world, stack)) == OPEN_EGRESS + ingress(22)


def test_a_rule_moves_out_of_its_group_and_back(world):
    stack = world.create(group(tcp(22)))
    for template in (group(extra=separate(22)), group(renamed=separate(22)), group(tcp(22))):
        stack.update(template)
        assert sorted(rules_of(world, stack)) == OPEN_EGRESS + ingress(22)


def test_a_rules_description_can_change(world):
    stack = world.create(group(tcp(22, description="first")))
    stack.update(group(tcp(22, description="second")))
    assert rules_of(world, stack)["ingress", "IPv4", 22]["description"] == "second"


def test_rules_that_neutron_rewrites_are_still_recognised(world):
    template = group(
        {"protocol": "icmp", "ethertype": "IPv6", "remote_ip_prefix": "::/0"},
        {"protocol": "udp", "port_range_min": 1, "port_range_max": 65535},
        {"protocol": 6, "remote_ip_prefix": "10.1.2.3/8"},
    )
    stack = world.create(template)
    with world.recording() as writes:
        stack.update(template)
    assert writes == []
