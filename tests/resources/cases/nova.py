from support.lifecycle import Case
from support.networks import ADDRESS, LAN, ROUTED, ref
from support.servers import node, unique

from stoker.resources.nova.quota import Quota

PROJECT = {"project": {"type": "OS::Keystone::Project", "properties": {"name": unique("nova")}}}
ON_LAN = {"subnet": ref("subnet")}


def has_limit(cloud, record):
    seen = Quota().observe(cloud, record)
    return bool(seen and seen["cores"] == record.properties["cores"])


def leads_to_server(cloud, record):
    network = cloud.api("network")
    reply = network.read(f"/floatingips/{record.properties['floating_ip']}")
    port = reply and reply["floatingip"]["port_id"]
    device = port and network.get(f"/ports/{port}")["port"]["device_id"]
    return device == record.properties["server_id"]


CASES = [
    Case(
        "OS::Nova::Server",
        node(ON_LAN, name="first (1)", metadata={"a": 1, "b": {"c": True}}, tags=["b", "a"])[
            "properties"
        ],
        update={"name": None, "metadata": {"a": "2"}, "tags": None, "flavor": "m1.tiny"},
        replace={"user_data": "echo two"},
        others=LAN,
    ),
    Case(
        "OS::Nova::KeyPair",
        {"name": unique("pair")},
        replace={"name": unique("pair"), "type": "x509"},
    ),
    Case("OS::Nova::ServerGroup", {"name": "apart"}, replace={"rules": {"max_server_per_host": 2}}),
    Case("OS::Nova::FloatingIP", {"pool": "public"}),
    Case(
        "OS::Nova::FloatingIPAssociation",
        {"floating_ip": ref("address"), "server_id": ref("one")},
        update={"server_id": ref("two")},
        others=ROUTED | ADDRESS | {"one": node(ON_LAN), "two": node(ON_LAN)},
        present=leads_to_server,
    ),
    Case(
        "OS::Nova::Flavor",
        {
            "name": unique("size"),
            "ram": 64,
            "vcpus": 1,
            "is_public": False,
            "extra_specs": {"a": 1},
        },
        update={"extra_specs": {"b:c": "d"}, "tenants": [ref("project")]},
        replace={"ram": 128},
        others=PROJECT,
        admin=True,
        sandbox=False,
    ),
    Case(
        "OS::Nova::HostAggregate",
        {"name": unique("hosts"), "hosts": ["compute1"], "metadata": {"a": 1}},
        update={"name": unique("hosts"), "hosts": ["compute2"], "metadata": {"b": "c"}},
        admin=True,
        sandbox=False,
    ),
    Case(
        "OS::Nova::HostAggregate",
        {"name": unique("zone"), "availability_zone": unique("zone")},
        update={"availability_zone": unique("zone")},
        replace={"availability_zone": None},
        label="zone",
        admin=True,
        sandbox=False,
    ),
    Case(
        "OS::Nova::Quota",
        {"project": ref("project"), "cores": 7, "instances": 3, "fixed_ips": 5},
        update={"cores": 9, "instances": None},
        others=PROJECT,
        admin=True,
        sandbox=False,
        present=has_limit,
    ),
]
