"""Servers, key pairs and groups: changes in place, policies, snapshots and refusals."""

import pytest
from cryptography.hazmat.primitives import serialization
from support.networks import LAN, ref
from support.servers import node, nova, restore, server_of, take_snapshot, unique, wiring
from support.templates import hot
from support.world import eventually

from stoker.hot.problems import TemplateError
from stoker.model.records import Action
from stoker.service import changes


def alone(**properties):
    return hot({"node": node(**properties)})


def actions(writes):
    return [url for _, url in writes if url.endswith("/action")]


def test_another_spelling_of_a_server_is_no_change(world):
    stack = world.create(hot(LAN | {"node": node({"uuid": ref("net")}, metadata={"n": 1})}))
    again = node(
        {"network": stack.attribute("net", "name"), "subnet": ""},
        image=world.cloud.look_up("glance.image", "cirros"),
        metadata={"n": "1"},
        name="",
        key_name="",
        tags=[],
        scheduler_hints={},
        flavor_update_policy="RESIZE",
    )
    with world.recording() as writes:
        stack.update(hot(LAN | {"node": again}))
    assert writes == []


def test_a_new_image_and_user_data_take_one_rebuild(world):
    stack = world.create(alone(user_data="one"))
    server = stack.id_of("node")

    with world.recording() as writes:
        stack.update(alone(image="TestVM", user_data="two", user_data_update_policy="REBUILD"))

    assert stack.id_of("node") == server
    assert len(actions(writes)) == 1
    assert server_of(world, server)["image"]["id"] == world.cloud.look_up("glance.image", "TestVM")


def test_the_policies_say_whether_a_change_replaces(world):
    stack = world.create(alone(user_data="one"))
    servers = {stack.id_of("node")}
    wanted = {"user_data": "two", "user_data_update_policy": "IGNORE"}
    with world.recording() as writes:
        stack.update(alone(**wanted))
    assert writes == []

    for name, value in (("flavor", "m1.tiny"), ("image", "TestVM")):
        wanted |= {name: value, f"{name}_update_policy": "REPLACE"}
        stack.update(alone(**wanted))
        servers.add(stack.id_of("node"))
    assert len(servers) == 3


def test_a_resize_whose_reply_is_lost_is_still_confirmed(world):
    stack = world.create(alone())
    world.lose_reply("POST", "/action$")
    with world.recording() as writes:
        stack.update(alone(flavor="m1.tiny"))

    seen = server_of(world, stack.id_of("node"))
    assert (seen["status"], seen["flavor"]["original_name"]) == ("ACTIVE", "m1.tiny")
    assert len(actions(writes)) == 2


def test_changes_by_hand_stay_until_converge(world):
    template = alone(name="web", metadata={"a": "1"}, tags=["a"])
    stack = world.create(template)
    compute, url = world.cloud.api("compute"), f"/servers/{stack.id_of('node')}"
    compute.put(url, {"server": {"name": "mine"}})
    compute.put(f"{url}/metadata", {"metadata": {"b": "2"}})
    compute.put(f"{url}/tags", {"tags": []})

    with world.recording() as writes:
        stack.update(template)
    assert writes == []

    stack.update(template, converge=True)
    seen = server_of(world, stack.id_of("node"))
    assert (seen["name"], seen["metadata"], seen["tags"]) == ("web", {"a": "1"}, ["a"])


def test_a_server_that_finds_no_host_fails_in_novas_words_and_frees_its_port(world):
    apart = {"apart": nova("ServerGroup")}
    hints = {"group": ref("apart")}
    members = {}
    for name, after in (("one", []), ("two", ["one"]), ("three", ["two"])):
        members[name] = node({"network": ref("net")}, scheduler_hints=hints) | {"depends_on": after}
    if world.sandbox is not None:
        world.sandbox.hosts = 2

    stack = world.create(hot(LAN | apart | members), expect="CREATE_FAILED")

    assert "resources.three" in stack.reason
    assert "No valid host" in stack.reason
    failed = stack.id_of("three")
    del members["three"]
    stack.update(hot(LAN | apart | members))
    assert server_of(world, failed) is None
    assert wiring(world, failed) == {}


def test_the_snapshot_policy_leaves_an_image(world):
    stack = world.create(hot({"node": node() | {"deletion_policy": "Snapshot"}}))
    server, name = stack.id_of("node"), stack.attribute("node", "name")
    glance = world.cloud.api("image")

    world.lose_reply("POST", "/action$")
    stack.delete()

    images = list(glance.list("/images", "images", params={"name": name}))
    for image in images:
        glance.delete(f"/images/{image['id']}")
    assert [image["status"] for image in images] == ["active"]
    assert server_of(world, server) is None


def test_suspend_and_resume(world):
    stack = world.create(alone())
    for action, status in ((Action.SUSPEND, "SUSPENDED"), (Action.RESUME, "ACTIVE")):
        stack.act(action)
        assert server_of(world, stack.id_of("node"))["status"] == status


def test_a_restore_rebuilds_from_the_snapshots_image(world):
    stack = world.create(alone())
    snapshot = take_snapshot(world, stack)
    restore(world, stack, snapshot)

    image = f"/images/{server_of(world, stack.id_of('node'))['image']['id']}"
    assert world.cloud.api("image").get(image)["name"] == stack.attribute("node", "name")
    stack.delete()
    assert world.cloud.api("image").read(image) is None


def test_an_adopted_server_keeps_the_ports_that_it_has(world):
    template = hot(LAN | {"node": node({"network": ref("net")}, {"subnet": ref("subnet")})})
    stack = world.create(template)
    exported = changes.abandon(world.service, world.caller, stack.record)
    stack.wait("DELETE_COMPLETE")

    stack = world.create(template, adopt=exported, expect="ADOPT_COMPLETE")
    with world.recording() as writes:
        stack.update(template)

    assert writes == []
    stack.delete()


def test_observing_many_servers_takes_no_more_calls_than_observing_few(world):
    if world.sandbox is None:
        pytest.skip("counts the sandbox's calls")

    def reads(count):
        template = hot(LAN | {f"node{n}": node({"network": ref("net")}) for n in range(count)})
        stack = world.create(template)
        world.sandbox.clear_calls()
        stack.update(template)
        return len(world.sandbox.calls)

    assert reads(12) <= reads(3)


@pytest.mark.parametrize(
    ("properties", "complaint"),
    [
        ({"image": None}, "Neither image nor bootable volume"),
        ({"networks": [{"fixed_ip": "10.0.0.5"}]}, 'needs "network"'),
        ({"networks": [{"allocate_network": "auto", "tag": "a"}]}, "cannot be combined"),
        ({"block_device_mapping_v2": [{"image": "cirros"}]}, "more than one source"),
        ({"block_device_mapping_v2": [{"device_name": "vdb"}]}, "needs volume_id"),
        ({"personality": {"/etc/motd": "hello"}}, "no longer supports"),
        ({"flavor": "m1.nanoo"}, 'Did you mean "m1.nano"'),
    ],
)
def test_a_server_that_cannot_be_is_refused_before_any_write(world, properties, complaint):
    with world.recording() as writes, pytest.raises(TemplateError, match=complaint):
        world.create(alone(**properties))
    assert writes == []


def test_a_generated_private_key_survives_a_lost_reply_and_a_failed_successor(world):
    pair = {"name": unique("pair"), "save_private_key": True}
    world.lose_reply("POST", "/os-keypairs$")
    stack = world.create(hot({"pair": nova("KeyPair", **pair)}))
    private = stack.attribute("pair", "private_key")

    stack.update(hot({"pair": nova("KeyPair", **pair, public_key="junk")}), expect="UPDATE_FAILED")
    stack.update(hot({"pair": nova("KeyPair", **pair)}))

    assert stack.attribute("pair", "private_key") == private
    known = world.cloud.api("compute").get(f"/os-keypairs/{pair['name']}")["keypair"]["public_key"]
    ours = serialization.load_pem_private_key(private.encode(), None).public_key()
    assert serialization.load_ssh_public_key(known.encode()) == ours


def test_a_lost_create_does_not_take_a_strangers_group_of_the_same_name(world):
    compute, name = world.cloud.api("compute"), unique("group")
    body = {"server_group": {"name": name, "policy": "anti-affinity"}}
    theirs = compute.post("/os-server-groups", body)["server_group"]["id"]

    world.lose_reply("POST", "/os-server-groups$")
    world.create(hot({"group": nova("ServerGroup", name=name)})).delete()

    groups = compute.list("/os-server-groups", "server_groups")
    left = [group["id"] for group in groups if group["name"] == name]
    compute.delete(f"/os-server-groups/{theirs}")
    assert left == [theirs]


def test_a_port_that_nova_left_bound_to_a_deleted_server_is_freed(world):
    network = world.cloud.api("network")
    lan = world.create(hot(LAN))
    port = network.post("/ports", {"port": {"network_id": lan.id_of("net")}})["port"]["id"]
    stack = world.create(hot({"node": node({"port": port})}))
    server_id = stack.id_of("node")
    world.cloud.api("compute").delete(f"/servers/{server_id}")
    eventually(lambda: server_of(world, server_id) is None, "the server is deleted")
    network.put(f"/ports/{port}", {"port": {"device_id": server_id}})
    stack.update(hot({}))
    assert wiring(world, server_id) == {}
    network.delete(f"/ports/{port}")
