"""`stoker admin`, on whichever database the tests run on."""

import shutil

import pytest
from support.commands import stoker, stoker_json
from support.templates import attr, autoscaling, dummy, hot, resource

from stoker.service.errors import Refusal
from stoker.store.cipher import Cipher, WrongKey
from stoker.store.database import Store
from stoker.store.errors import StoreUnavailable

TEMPLATE = hot(
    {"secret": resource("OS::Heat::RandomString"), **autoscaling({"type": "member.yaml"}, 2)},
    {"secret": attr("secret", "value")},
)
FILES = {
    "member.yaml": "{heat_template_version: 2021-04-16, resources: {a: {type: OS::Heat::None}}}"
}


def place(world):
    flags = f"--state-dir {world.state_dir} --key-file {world.state_dir}/key"
    return f"{flags} --database {world.database}" if world.database else flags


def picture(stack):
    return stack.output("secret"), stack.resources(2), stack.events(2)


def still_scales(stack):
    assert stack.signal("grow") == "Applied (2 to 3)"
    stack.world.settle()
    assert len(stack.child("group").resources()) == 3


@pytest.fixture
def stack(world, state_dir):
    return world.create(TEMPLATE, files=FILES)


def test_a_backup_of_a_running_service_restores_that_moment(world, stack, tmp_path, request):
    before, backup = picture(stack), tmp_path / "backup"
    assert stoker_json(f"admin backup {backup} {place(world)}")["rows"]["stacks"] == 4
    assert before[0].encode() not in backup.read_bytes()
    assert backup.stat().st_mode & 0o077 == 0
    assert "never overwritten" in stoker(f"admin backup {backup} {place(world)}", 2).stderr
    stack.delete()
    world.stop()
    assert "holds stacks" in stoker(f"admin restore {backup} {place(world)}", 1).stderr

    key, world.state_dir = world.state_dir / "key", tmp_path / "fresh"
    world.database = world.database and request.getfixturevalue("postgres").new_database()
    world.state_dir.mkdir()
    stoker(f"admin new-key {world.state_dir}/key")
    assert "key does not belong" in stoker(f"admin restore {backup} {place(world)}", 1).stderr
    shutil.copy(key, world.state_dir)
    assert "not a Stoker's database" in stoker(f"admin restore {key} {place(world)}", 1).stderr
    stoker(f"admin restore {backup} {place(world)}")
    world.start()
    assert picture(stack) == before
    still_scales(stack)


def test_a_rotated_key_opens_everything_and_the_old_one_nothing(world, stack):
    before = picture(stack)
    world.stop()
    old = stoker_json(f"admin rotate-key {place(world)}")["old_key_file"]
    with pytest.raises(WrongKey):
        Store(
            world.database or world.state_dir / "stoker.db", Cipher.from_file(world.state_dir / old)
        )

    # As if it had been killed between its commit and the renaming of the key.
    (world.state_dir / "key").rename(world.state_dir / "key.new")
    shutil.copy(old, world.state_dir / "key")
    stoker(f"admin rotate-key {place(world)}")
    world.start()
    assert picture(stack) == before
    still_scales(stack)


def test_a_purge_forgets_the_deleted_and_the_old_and_harms_no_live_stack(world, stack):
    gone = world.create(hot({"a": dummy()}), files=FILES | {"own.txt": "its own"}).delete()
    stack.signal("grow"), stack.signal("shrink")
    world.settle()
    assert not any(stoker_json(f"admin purge {place(world)}")["rows"].values())

    purged = stoker_json(f"admin purge --older-than 0 --events-older-than 0 {place(world)}")["rows"]
    assert (purged["stacks"], purged["signals"]) == (2, 2)  # and the member that left
    assert purged["blobs"] >= 3
    world.restart()
    with pytest.raises(Refusal, match="could not be found"):
        world.service.stack(world.caller, gone.id)
    assert [event.status for event in stack.events(2)] == ["IN_PROGRESS", "COMPLETE"]
    still_scales(stack)
    stack.update(TEMPLATE, files=FILES).delete()


@pytest.mark.slow
def test_state_moves_to_postgres_and_cannot_be_served_twice(world, stack, postgres):
    before, url = picture(stack), postgres.new_database()
    world.stop()
    stoker(f"admin move --to {url} {place(world)}")
    with pytest.raises(StoreUnavailable, match="moved to PostgreSQL"):
        world.start()
    world.database = url
    world.start()
    assert picture(stack) == before
    still_scales(stack)
    assert "Stop the cluster" in stoker(f"admin rotate-key {place(world)}", 1).stderr
