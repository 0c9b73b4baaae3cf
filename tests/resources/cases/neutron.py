from support.lifecycle import Case
from support.networks import ADDRESS, LAN, NET, PORTS, ROUTED, neutron
from support.templates import ref

GROUP = {"group": neutron("SecurityGroup")}
SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
ROUTE = {"destination": "10.50.0.0/16", "nexthop": "10.9.0.9"}


def has_routes(cloud, record):
    reply = cloud.api("network").read(f"/routers/{record.properties['router']}")
    return bool(reply and reply["router"]["routes"])


CASES = [
    Case(
        "OS::Neutron::Net",
        {"name": "first", "tags": ["b", "a"], "value_specs": {"mtu": 1300}},
        update={"name": None, "tags": ["c"], "value_specs": {"mtu": "1280"}},
    ),
    Case(
        "OS::Neutron::Subnet",
        {"network": ref("net"), "cidr": "10.9.0.0/24", "dns_nameservers": ["10.0.0.3", "10.0.0.2"]},
        update={"gateway_ip": "10.9.0.100", "host_routes": [ROUTE], "dns_nameservers": None},
        replace={"cidr": "10.9.0.0/23"},
        others=NET,
    ),
    Case(
        "OS::Neutron::Port",
        {"network": ref("net"), "fixed_ips": [{"ip_address": "10.9.0.7"}], "tags": ["a"]},
        update={
            "name": "second",
            "security_groups": [ref("group")],
            "allowed_address_pairs": [{"ip_address": "10.8.0.0/24"}],
        },
        replace={"mac_address": "FA:16:3E:00:AA:01"},
        others=LAN | GROUP,
    ),
    Case(
        "OS::Neutron::Router",
        {"tags": ["a"]},
        update={"name": "second", "external_gateway_info": {"network": "public"}},
    ),
    Case(
        "OS::Neutron::RouterInterface",
        {"router": ref("router"), "subnet": ref("subnet")},
        replace={"router": ref("other")},
        others=LAN | {"router": neutron("Router"), "other": neutron("Router")},
    ),
    Case(
        "OS::Neutron::RouterGateway",
        {"router_id": ref("router"), "network": "public"},
        replace={"router_id": ref("other")},
        others={"router": neutron("Router"), "other": neutron("Router")},
    ),
    Case(
        "OS::Neutron::SecurityGroup",
        {
            "name": "first",
            "description": "Über",
            "rules": [SSH, {"remote_mode": "remote_group_id"}],
        },
        update={"description": None, "rules": [SSH, {"direction": "egress", "protocol": 17}]},
    ),
    Case(
        "OS::Neutron::SecurityGroupRule",
        {"security_group": ref("group"), "remote_ip_prefix": "10.0.0.0/8", **SSH},
        replace={"description": "the same rule, in other words"},
        others=GROUP,
    ),
    Case(
        "OS::Neutron::FloatingIP",
        {"floating_network": "public", "port_id": ref("one")},
        update={"port_id": ref("two")},
        replace={"value_specs": {"description": "second"}},
        others=ROUTED | PORTS,
    ),
    Case(
        "OS::Neutron::FloatingIPAssociation",
        {"floatingip_id": ref("address"), "port_id": ref("one")},
        update={"port_id": ref("two")},
        others=ROUTED | PORTS | ADDRESS,
    ),
    Case(
        "OS::Neutron::ExtraRoute",
        {"router_id": ref("router"), **ROUTE},
        replace={"nexthop": "10.9.0.10"},
        others=ROUTED,
    ),
    Case(
        "OS::Neutron::ExtraRouteSet",
        {"router": ref("router"), "routes": [ROUTE]},
        update={"routes": [ROUTE | {"destination": "10.60.0.0/16"}]},
        others=ROUTED,
        present=has_routes,
    ),
]
