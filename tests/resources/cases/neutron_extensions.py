from functools import partial

from support import lifecycle
from support.networks import ADDRESS, LAN, NET, PORTS, ROUTED, neutron, pinned
from support.templates import ref

Case = partial(lifecycle.Case, sandbox=False)

RENAMED = {"name": "second", "description": "changed"}
POLICIES = {"policy": neutron("QoSPolicy"), "other": neutron("QoSPolicy")}
SHA256 = {"auth_algorithm": "sha256"}  # the newest VPN service cannot store the default, sha1
VPN = {
    "service": neutron("VPNService", router=ref("router"), subnet=ref("subnet")),
    "ike": neutron("IKEPolicy", **SHA256),
    "ipsec": neutron("IPsecPolicy", **SHA256),
}
PAIR = {"pair": neutron("PortPair", ingress=ref("one"), egress=ref("two"))}
PROJECT = {"project": {"type": "OS::Keystone::Project"}}
SWITCH = {"device_name": "switch", "interfaces": [{"name": "eth0"}]}


def qos_rule(kind, field, first, second):
    return Case(
        f"OS::Neutron::QoS{kind}Rule",
        {"policy": ref("policy"), field: first},
        update={field: second},
        replace={"policy": ref("other")},
        others=POLICIES,
        admin=True,
    )


def sub_port(name, vlan):
    return {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": vlan}


def has_own_quota(cloud, record):
    listed = cloud.api("network").get("/quotas")["quotas"]
    return any(quota["project_id"] == record.properties["project"] for quota in listed)


CASES = [
    Case(
        "OS::Neutron::AddressScope",
        {"name": "first"},
        update={"name": "second"},
        replace={"ip_version": 6},
    ),
    Case(
        "OS::Neutron::SubnetPool",
        {"prefixes": ["10.20.0.0/24", "10.20.1.0/24"], "tags": ["a"]},
        update={"prefixes": ["10.20.0.0/22"], "address_scope": ref("scope"), "default_quota": 64},
        others={"scope": neutron("AddressScope")},
    ),
    Case(
        "OS::Neutron::FloatingIPPortForward",
        {
            "floating_ip": {"get_attr": ["address", "floating_ip_address"]},
            "protocol": "tcp",
            "external_port": 2222,
            "internal_port": ref("one"),
            "internal_ip_address": "10.9.0.11",
            "internal_port_number": 22,
        },
        update={"external_port": 2223},
        replace={"floating_ip": ref("other")},
        others=ROUTED | PORTS | ADDRESS | {"other": ADDRESS["address"]},
    ),
    Case(
        "OS::Neutron::Trunk",
        {"port": ref("parent"), "sub_ports": [sub_port("one", 10)]},
        update={"sub_ports": [sub_port("one", 11), sub_port("two", 10)], **RENAMED},
        others=LAN | PORTS | {"parent": pinned("10.9.0.10")},
    ),
    Case(
        "OS::Neutron::RBACPolicy",
        {
            "object_type": "network",
            "object_id": ref("net"),
            "action": "access_as_shared",
            "target_tenant": "a" * 32,
        },
        update={"target_tenant": "b" * 32},
        replace={"object_type": "security_group", "object_id": ref("group")},
        others=NET | {"group": neutron("SecurityGroup")},
    ),
    Case(
        "OS::Neutron::ProviderNet",
        {"network_type": "vxlan", "shared": False},
        update={"name": "second", "tags": ["a"]},
        replace={"tenant_id": "a" * 32},
        admin=True,
    ),
    Case(
        "OS::Neutron::Segment",
        {"network": ref("net"), "network_type": "vxlan", "segmentation_id": 70001},
        update=RENAMED,
        replace={"network": ref("other")},
        others=NET | {"other": neutron("Net")},
        admin=True,
    ),
    Case("OS::Neutron::QoSPolicy", {"name": "first"}, update=RENAMED, admin=True),
    qos_rule("BandwidthLimit", "max_kbps", 1000, 2000),
    qos_rule("DscpMarking", "dscp_mark", 16, 18),
    qos_rule("MinimumBandwidth", "min_kbps", 1000, 2000),
    qos_rule("MinimumPacketRate", "min_kpps", 10, 20),
    Case(
        "OS::Neutron::Quota",
        {"project": ref("project"), "port": 7, "router": 3},
        update={"port": 8, "router": None},
        others=PROJECT,
        admin=True,
        removable=False,
        present=has_own_quota,
    ),
    Case("OS::Neutron::MeteringLabel", RENAMED, replace={"name": None}, admin=True),
    Case(
        "OS::Neutron::MeteringRule",
        {"metering_label_id": ref("label"), "remote_ip_prefix": "10.0.0.0/8"},
        replace={"excluded": True},
        others={"label": neutron("MeteringLabel")},
        admin=True,
    ),
    Case(
        "OS::Neutron::IKEPolicy", {"name": "first", **SHA256}, update={"lifetime": {"value": 600}}
    ),
    Case("OS::Neutron::IPsecPolicy", SHA256, update=RENAMED, replace={"pfs": "group14"}),
    Case(
        "OS::Neutron::VPNService",
        {"router": ref("router"), "subnet": ref("subnet"), **RENAMED},
        others=ROUTED,
    ),
    Case(
        "OS::Neutron::IPsecSiteConnection",
        {
            "name": "first",
            "vpnservice_id": ref("service"),
            "ikepolicy_id": ref("ike"),
            "ipsecpolicy_id": ref("ipsec"),
            "peer_address": "192.0.2.1",
            "peer_id": "192.0.2.1",
            "peer_cidrs": ["10.70.0.0/24"],
            "psk": "first",
            "dpd": {"actions": "clear"},
        },
        update=RENAMED,
        replace={"psk": "second"},
        others=ROUTED | VPN,
    ),
    Case("OS::Neutron::FirewallRule", {"protocol": "tcp"}, update={"protocol": "any"}),
    Case("OS::Neutron::FirewallPolicy", {}, update=RENAMED),
    Case(
        "OS::Neutron::Firewall",
        {"firewall_policy_id": ref("policy")},
        update=RENAMED,
        others={"policy": neutron("FirewallPolicy")},
    ),
    Case(
        "OS::Neutron::L2Gateway",
        {"name": "first", "devices": [SWITCH]},
        update={"name": "second"},
        admin=True,
    ),
    Case(
        "OS::Neutron::L2GatewayConnection",
        {"l2_gateway_id": ref("gateway"), "network_id": ref("net"), "segmentation_id": 10},
        replace={"segmentation_id": 11},
        others=NET | {"gateway": neutron("L2Gateway", name="first", devices=[SWITCH])},
        admin=True,
    ),
    Case(
        "OS::Neutron::NetworkGateway",
        {"devices": [{"id": "device", "interface_name": "eth0"}]},
        update={"connections": [{"network": ref("net")}]},
        others=NET,
        extension="network-gateway",
    ),
    Case(
        "OS::Neutron::FlowClassifier",
        {"logical_source_port": ref("one")},
        update=RENAMED,
        replace={"logical_source_port": ref("two")},
        others=LAN | PORTS,
        extension="flow_classifier",
    ),
    Case(
        "OS::Neutron::PortPair",
        PAIR["pair"]["properties"],
        update=RENAMED,
        others=LAN | PORTS,
        extension="sfc",
    ),
    Case(
        "OS::Neutron::PortPairGroup",
        {"port_pairs": [ref("pair")]},
        update=RENAMED,
        others=LAN | PORTS | PAIR,
    ),
    Case(
        "OS::Neutron::PortChain",
        {"port_pair_groups": [ref("group")]},
        update=RENAMED,
        others=LAN | PORTS | PAIR | {"group": neutron("PortPairGroup", port_pairs=[ref("pair")])},
    ),
    Case(
        "OS::Neutron::TaaS::TapService",
        {"port": ref("one")},
        update=RENAMED,
        replace={"port": ref("two")},
        others=LAN | PORTS,
    ),
    Case(
        "OS::Neutron::TaaS::TapFlow",
        {"port": ref("one"), "tap_service": ref("tap")},
        update=RENAMED,
        replace={"direction": "IN"},
        others=LAN | PORTS | {"tap": neutron("TaaS::TapService", port=ref("two"))},
    ),
]
