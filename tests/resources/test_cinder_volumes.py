"""Volumes: changes while attached, moves between servers, and what outlives them."""

import pytest
from support.networks import LAN, ref
from support.servers import cinder, node, restore, server_of, take_snapshot, wiring
from support.templates import hot
from support.world import eventually

DISK = {"disk": cinder("Volume", size=1)}
BOOT = {"disk": cinder("Volume", size=1, image="cirros")}
UNPLACEABLE = {"availability_zone": "nowhere"}


@pytest.fixture(autouse=True)
def _needs_cinder(world):
    if not world.cloud.offers("block-storage"):
        pytest.skip("this cloud has no Cinder")


def attached(server="node", **properties):
    return cinder(
        "VolumeAttachment", instance_uuid=ref(server), volume_id=ref("disk"), **properties
    )


def volume_of(world, volume_id):
    reply = world.cloud.api("block-storage").read(f"/volumes/{volume_id}")
    return reply and reply["volume"]


def users(world, stack):
    return {item["server_id"] for item in volume_of(world, stack.id_of("disk"))["attachments"]}


def test_an_attached_volume_grows_and_turns_read_only_but_never_shrinks(world):
    def template(**properties):
        return hot({"disk": cinder("Volume", **properties), "node": node(), "tie": attached()})

    stack = world.create(template(size=1))
    with world.recording() as writes:
        stack.update(template(size=2))
    assert len(writes) == 1
    assert stack.attribute("disk", "size") == "2"

    stack.update(template(size=2, read_only=True))
    assert stack.attribute("disk", "metadata_values")["readonly"] == "True"
    assert users(world, stack) == {stack.id_of("node")}

    stack.update(template(size=1, read_only=True), expect="UPDATE_FAILED")
    assert "Shrinking volume is not supported" in stack.reason


def test_an_attachment_moves_to_a_new_server_and_goes_back_if_it_cannot(world):
    stack = world.create(hot(DISK | {"node": node(), "tie": attached()}))
    disk = stack.id_of("disk")

    successor = DISK | {"node": node(user_data="two")}
    stack.update(hot(successor | {"tie": attached()}))
    assert (stack.id_of("disk"), users(world, stack)) == (disk, {stack.id_of("node")})

    stack.update(hot(successor | {"tie": attached(mountpoint="junk")}), expect="UPDATE_FAILED")
    assert users(world, stack) == {stack.id_of("node")}


def test_servers_share_a_multiattach_volume_and_leave_it_one_at_a_time(world):
    shared = {"disk": cinder("Volume", size=1, volume_type="multiattach")}
    both = shared | {"node": node(), "other": node(), "tie": attached()}
    stack = world.create(hot(both | {"second": attached("other")}))
    assert users(world, stack) == {stack.id_of("node"), stack.id_of("other")}

    stack.update(hot(both))
    assert users(world, stack) == {stack.id_of("node")}


def test_a_mapped_volume_is_handed_over_handed_back_and_reattached(world):
    def template(**properties):
        mappings = [{"volume_id": ref("disk"), "boot_index": -1}]
        return hot(DISK | {"node": node(block_device_mapping_v2=mappings, **properties)})

    stack = world.create(template())
    old = stack.id_of("node")
    stack.update(template(**UNPLACEABLE), expect="UPDATE_FAILED")
    assert users(world, stack) == {old}

    stack.update(template(user_data="two"))
    new = stack.id_of("node")
    assert users(world, stack) == {new} != {old}

    url = f"/servers/{new}/os-volume_attachments/{stack.id_of('disk')}"
    world.cloud.api("compute").delete(url)
    eventually(lambda: not world.cloud.api("compute").read(url))
    stack.update(template(user_data="two"))
    assert users(world, stack) == {new}


def test_a_boot_volume_outlives_the_server_that_would_have_deleted_it(world):
    def template(**properties):
        mappings = [{"device_name": "vda", "volume_id": ref("disk"), "delete_on_termination": True}]
        server = node(
            {"network": ref("net")}, image=None, block_device_mapping=mappings, **properties
        )
        return hot(LAN | BOOT | {"node": server})

    stack = world.create(template())
    disk, ports = stack.id_of("disk"), wiring(world, stack.id_of("node"))

    stack.update(template(**UNPLACEABLE), expect="UPDATE_FAILED")
    (restored,) = users(world, stack)
    assert wiring(world, restored) == ports

    stack.update(template(user_data="two"))
    assert (stack.id_of("disk"), users(world, stack)) == (disk, {stack.id_of("node")})
    stack.delete()
    assert volume_of(world, disk) is None


def test_a_server_makes_its_own_boot_volume(world):
    mappings = [{"image_id": "cirros", "volume_size": 1, "delete_on_termination": True}]
    stack = world.create(hot({"node": node(image=None, block_device_mapping_v2=mappings)}))
    (volume,) = server_of(world, stack.id_of("node"))["os-extended-volumes:volumes_attached"]
    assert volume_of(world, volume["id"])["bootable"] == "true"

    stack.delete()
    eventually(lambda: volume_of(world, volume["id"]) is None)


def test_a_vanished_volume_is_reported_rather_than_made_again_empty(world):
    stack = world.create(hot(DISK))
    world.cloud.api("block-storage").delete(f"/volumes/{stack.id_of('disk')}")
    eventually(lambda: volume_of(world, stack.id_of("disk")) is None)

    stack.update(hot(DISK), expect="UPDATE_FAILED")
    assert "has vanished" in stack.reason


def test_a_restore_fills_an_attached_volume_from_its_backup(world):
    api = world.cloud.api("block-storage")
    stack = world.create(hot(DISK | {"node": node(), "tie": attached()}))
    disk = stack.id_of("disk")
    snapshot = take_snapshot(world, stack)
    (backup,) = api.list("/backups/detail", "backups", params={"volume_id": disk})

    with world.recording() as writes:
        restore(world, stack, snapshot)

    assert [url for _, url in writes if url.endswith(f"/backups/{backup['id']}/restore")]
    assert users(world, stack) == {stack.id_of("node")}
    stack.delete()
    eventually(lambda: api.read(f"/backups/{backup['id']}") is None)


def test_the_snapshot_policy_leaves_a_backup_to_make_a_volume_from(world):
    api = world.cloud.api("block-storage")
    stack = world.create(hot({"disk": cinder("Volume", size=2) | {"deletion_policy": "Snapshot"}}))
    disk = stack.id_of("disk")
    world.lose_reply("POST", "/backups$")
    stack.delete()
    (backup,) = api.list("/backups/detail", "backups", params={"volume_id": disk})

    stack = world.create(hot({"disk": cinder("Volume", backup_id=backup["id"], name="again")}))

    seen = volume_of(world, stack.id_of("disk"))
    eventually(lambda: api.get(f"/backups/{backup['id']}")["backup"]["status"] == "available")
    api.delete(f"/backups/{backup['id']}")
    assert (seen["name"], seen["size"], seen["status"]) == ("again", 2, "available")
