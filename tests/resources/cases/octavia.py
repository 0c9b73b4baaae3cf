from support.balancers import BALANCER, LISTENING, POOLED, listener, octavia, pool
from support.lifecycle import Case
from support.networks import LAN
from support.servers import spare_project, unique
from support.templates import ref

SPARE_POOL = {"spare": pool(loadbalancer=ref("balancer"))}
HTTP = {"protocol": "HTTP"}
FLAVOR_DATA = {"provider_name": "amphora", "flavor_data": '{"loadbalancer_topology": "SINGLE"}'}
ZONE_DATA = {"provider_name": "amphora", "availability_zone_data": '{"compute_zone": "nova"}'}
PROJECT, PROJECT_NAME = spare_project("octavia")


def has_limit(cloud, record):
    reply = cloud.api("load-balancer").get(f"/lbaas/quotas/{record.properties['project']}")
    return reply["quota"]["load_balancer"] == record.properties["loadbalancer"]


CASES = [
    Case(
        "OS::Octavia::LoadBalancer",
        {"vip_subnet": ref("subnet"), "name": "first", "description": "Über"},
        update={"name": None, "description": None, "admin_state_up": False},
        replace={"vip_address": "10.9.0.99"},
        others=LAN,
    ),
    Case(
        "OS::Octavia::Listener",
        HTTP
        | {"loadbalancer": ref("balancer"), "protocol_port": 80, "allowed_cidrs": ["10.0.0.0/8"]},
        update={"allowed_cidrs": None, "connection_limit": 9, "default_pool": ref("spare")},
        replace={"protocol": "TCP"},
        others=BALANCER | SPARE_POOL,
    ),
    Case(
        "OS::Octavia::Pool",
        HTTP
        | {
            "listener": ref("listener"),
            "lb_algorithm": "ROUND_ROBIN",
            "session_persistence": {"type": "APP_COOKIE", "cookie_name": "id"},
        },
        update={"lb_algorithm": "SOURCE_IP", "session_persistence": None, "name": "second"},
        replace={"protocol": "PROXY"},
        others=LISTENING,
    ),
    Case(
        "OS::Octavia::PoolMember",
        {"pool": ref("pool"), "address": "10.9.0.50", "protocol_port": 80, "tags": ["b", "a"]},
        update={"weight": 0, "tags": None},
        replace={"monitor_port": 81, "subnet": ref("subnet")},
        others=POOLED,
    ),
    Case(
        "OS::Octavia::HealthMonitor",
        {
            "pool": ref("pool"),
            "type": "HTTP",
            "delay": 5,
            "timeout": 3,
            "max_retries": 2,
            "url_path": "/health",
        },
        update={"delay": 9, "url_path": None},
        replace={"type": "TCP"},
        others=POOLED,
    ),
    Case(
        "OS::Octavia::L7Policy",
        {
            "listener": ref("listener"),
            "action": "REDIRECT_TO_URL",
            "redirect_url": "https://example.org/",
            "position": 5,
        },
        update={"action": "REDIRECT_TO_POOL", "redirect_url": None, "redirect_pool": ref("spare")},
        replace={"listener": ref("other")},
        others=LISTENING | SPARE_POOL | {"other": listener(protocol_port=81)},
    ),
    Case(
        "OS::Octavia::L7Rule",
        {
            "l7policy": ref("one"),
            "type": "HEADER",
            "compare_type": "EQUAL_TO",
            "key": "X-Tier",
            "value": "gold",
        },
        update={"type": "PATH", "key": None, "value": "/gold", "invert": True},
        replace={"l7policy": ref("two")},
        others=LISTENING
        | {
            name: octavia("L7Policy", listener=ref("listener"), action="REJECT")
            for name in ("one", "two")
        },
    ),
    Case(
        "OS::Octavia::FlavorProfile",
        FLAVOR_DATA | {"name": unique("profile")},
        update={"name": None, "flavor_data": '{"loadbalancer_topology": "ACTIVE_STANDBY"}'},
        admin=True,
    ),
    Case(
        "OS::Octavia::Flavor",
        {"flavor_profile": ref("one"), "name": unique("flavor")},
        update={"enabled": False, "description": "retired"},
        replace={"flavor_profile": ref("two")},
        others={name: octavia("FlavorProfile", **FLAVOR_DATA) for name in ("one", "two")},
        admin=True,
    ),
    Case(
        "OS::Octavia::AvailabilityZoneProfile",
        ZONE_DATA,
        update={"name": unique("profile"), "availability_zone_data": "{}"},
        admin=True,
    ),
    Case(
        "OS::Octavia::AvailabilityZone",
        {"availability_zone_profile": ref("profile"), "name": unique("zone")},
        update={"enabled": False, "description": "retired"},
        replace={"name": unique("zone")},
        others={"profile": octavia("AvailabilityZoneProfile", **ZONE_DATA)},
        admin=True,
    ),
    Case(
        "OS::Octavia::Quota",
        {"project": PROJECT_NAME, "loadbalancer": 7, "healthmonitor": 3},
        update={"loadbalancer": 9, "healthmonitor": None, "member": 20},
        others=PROJECT,
        present=has_limit,
        admin=True,
    ),
]
