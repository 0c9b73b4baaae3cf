"""What the types say that a change costs, held against what the cloud then does."""

from collections import Counter

import pytest
from support.lifecycle import all_cases
from support.servers import cinder, node, nova, unique
from support.sketch import KEYS
from support.templates import hot, port, ref, resource

from stoker.cloud.errors import Unavailable
from stoker.cloud.quotas import Quota, read_quotas
from stoker.hot.problems import Place
from stoker.hot.unknown import UNKNOWN
from stoker.model.impact import Disruption
from stoker.model.records import Object
from stoker.model.values import Reader
from stoker.resources.registry import all_types
from stoker.sandbox.faults import Fault

SERVICES = ("compute", "network", "block-storage")
NETWORK, REBOOT = Disruption.NETWORK, Disruption.REBOOT
NEW_ADDRESS, DATA_LOSS = Disruption.NEW_ADDRESS, Disruption.DATA_LOSS


def neutron(kind, **properties):
    return resource(f"OS::Neutron::{kind}", **properties)


def main_object(stack, name):
    return next(it for it in stack.view.objects if it.physical_id == stack.id_of(name))


def test_footprints_add_up_to_the_quota_that_a_stack_takes(world):
    disk = {"image": "cirros", "volume_size": 2, "delete_on_termination": True}
    resources = {
        "net": neutron("Net"),
        "subnet": neutron("Subnet", network=ref("net"), cidr="10.61.0.0/24", enable_dhcp=False),
        "router": neutron("Router", external_gateway_info={"network": "public"}),
        "interface": neutron("RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "group": neutron("SecurityGroup", rules=[{"protocol": "icmp"}, {"direction": "egress"}]),
        "rule": neutron("SecurityGroupRule", security_group=ref("group"), protocol="udp"),
        "address": neutron("FloatingIP", floating_network="public"),
        "key": nova("KeyPair", name=unique("key"), public_key=KEYS[0]),
        "apart": nova("ServerGroup"),
        "volume": cinder("Volume", size=3),
        "copy": cinder("Volume", source_volid=ref("volume")),
        "server": node({"subnet": ref("subnet")}, image=None, block_device_mapping_v2=[disk]),
        "instance": resource(
            "AWS::EC2::Instance", ImageId="cirros", InstanceType="m1.tiny", SubnetId=ref("subnet")
        ),
    }
    before = read_quotas(world.cloud, SERVICES)
    stack = world.create(hot(resources))
    after = read_quotas(world.cloud, SERVICES)

    foreseen = Counter()
    for item in stack.view.objects:
        foreseen.update(all_types()[item.type].footprint(world.cloud, item.properties))
    taken = Counter({name: after[name].used - before[name].used for name in before})
    foreseen["network/security_group_rule"] -= 1  # the open IPv6 egress came and went
    assert foreseen == Counter({key: it for key, it in taken.items() if "_DEFAULT_" not in key})


def test_quotas_tell_no_limit_from_none_left_and_skip_a_service_that_will_not_say(world):
    if not world.sandbox:
        pytest.skip("sets quotas")
    world.sandbox.set_quota(instances=-1, cores=0)
    world.sandbox.inject(Fault("GET", "/quotas/", status=403))
    found = read_quotas(world.cloud, ["compute", "network", "dns"])
    assert (found["compute/instances"], found["compute/cores"]) == (Quota(None, 0), Quota(0, 0))
    assert all(name.startswith("compute/") for name in found)

    world.sandbox.inject(Fault("GET", "/quotas/", status=500))
    with pytest.raises(Unavailable):
        read_quotas(world.cloud, ["network"])


def test_what_changes_do_to_a_running_system(world):
    pinned = [{"ip_address": "10.0.7.61"}]
    disk = {"volume_id": ref("root"), "delete_on_termination": True}
    stack = world.create(
        hot(
            {
                "port": port(fixed_ips=pinned),
                "given": node({"port": ref("port")}),
                "own": node({"network": "private"}),
                "root": cinder("Volume", size=1, image="cirros"),
                "booted": node(image=None, block_device_mapping_v2=[disk]),
                "group": neutron("SecurityGroup", rules=[{"protocol": "icmp"}]),
                "address": neutron("FloatingIP", floating_network="public", port_id=ref("port")),
            }
        )
    )

    def updating(name, /, **edits):
        item = main_object(stack, name)
        return set(all_types()[item.type].disruption(item, edits.keys(), item.properties | edits))

    def replacing(name, /, **edits):
        item = main_object(stack, name)
        return set(all_types()[item.type].loss(item, item.properties | edits))

    def deleting(name):
        item = main_object(stack, name)
        return set(all_types()[item.type].loss(item, None))

    own = main_object(stack, "own").properties["networks"]
    assert updating("own", name="x", metadata={"a": "b"}) == set()
    assert updating("own", flavor="other") == updating("own", image=UNKNOWN) == {REBOOT}
    assert updating("own", user_data="x", user_data_update_policy="IGNORE") == set()
    assert updating("own", networks=[*own, {"network": "other"}]) == set()
    assert updating("own", networks=[{"allocate_network": "none"}]) == {NETWORK}
    assert updating("own", networks=[{"network": "other"}]) == {NETWORK, NEW_ADDRESS}
    assert (replacing("own"), replacing("given")) == ({REBOOT, NEW_ADDRESS}, {REBOOT})
    assert replacing("given", networks=[{"port": UNKNOWN}]) == {REBOOT, NEW_ADDRESS}
    assert (deleting("own"), deleting("booted")) == (set(), {DATA_LOSS})
    assert replacing("booted") == {REBOOT}  # the volume is handed on
    assert DATA_LOSS in replacing("booted", block_device_mapping_v2=[{"volume_id": UNKNOWN}])

    other = {"ip_address": "10.0.7.62"}
    assert NEW_ADDRESS in updating("port", fixed_ips=[{}])  # another port may ask for the pin
    assert updating("port", fixed_ips=[*pinned, other]) == updating("port", name="x") == set()
    assert updating("port", fixed_ips=[other]) == {NETWORK, NEW_ADDRESS}
    assert updating("port", admin_state_up=False) == {NETWORK}
    assert updating("port", security_groups=["other"]) == {NETWORK}
    assert (replacing("port"), replacing("port", fixed_ips=[])) == (
        {NETWORK},
        {NETWORK, NEW_ADDRESS},
    )

    rules = main_object(stack, "group").properties["rules"]
    assert updating("group", rules=[*rules, rules[0] | {"protocol": "udp"}]) == set()
    assert updating("group", rules=[]) == {NETWORK}
    assert updating("group", rules=[*rules, rules[0] | {"direction": "egress"}]) == {NETWORK}

    assert updating("address", port_id=UNKNOWN) == deleting("address") == {NETWORK}
    assert replacing("address") == {NETWORK, NEW_ADDRESS}
    assert updating("root", size=2) == set()
    assert updating("root", backup_id="some") == {DATA_LOSS, REBOOT}
    assert replacing("root") == deleting("root") == {DATA_LOSS}


def blurred(value):
    """The value with one part of it unknown, for each part."""
    yield UNKNOWN
    if isinstance(value, dict):
        for key in value:
            yield from (value | {key: each} for each in blurred(value[key]))
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], each, *value[at + 1 :]] for each in blurred(item))


class Vacant:
    """A cloud that has nothing."""

    def api(self, service):
        return self

    def read(self, path):
        return None


def read(kind, given):
    """Each function in it gives a text."""

    def resolved(value):
        if isinstance(value, list):
            return list(map(resolved, value))
        if not isinstance(value, dict):
            return value
        is_call = len(value) == 1 and str(*value).startswith(("get_", "Ref", "Fn::"))
        return "some-id" if is_call else {key: resolved(it) for key, it in value.items()}

    reader = Reader(lambda *_: Place(), lambda kind, name, _: name)
    given = resolved(given)
    return kind.normalize(given if kind.open_ended else reader.read_map(kind.properties, given))


def test_every_type_bears_with_unknown_values():
    for case in all_cases():
        kind = case.kind
        for edits in ({}, case.update or {}, case.replace or {}):
            wanted = read(kind, case.properties | edits)
            recorded = Object(
                stack_id="",
                resource="",
                name="",
                type=kind.name,
                properties=read(kind, case.properties),
            )
            for blur in [wanted, *list(blurred(wanted))[1:]]:
                found = [
                    *kind.disruption(recorded, blur.keys(), blur),
                    *kind.loss(recorded, blur),
                    *kind.loss(recorded, None),
                ]
                assert all(isinstance(each, Disruption) for each in found), case
                amounts = kind.footprint(Vacant(), blur).values()
                assert all(isinstance(amount, int) for amount in amounts), case
