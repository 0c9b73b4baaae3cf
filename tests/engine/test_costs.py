"""What keeps Stoker quick, counted in SQL statements. Cloud calls are counted with the types."""

import gc
import json
import threading
from contextlib import contextmanager

import pytest
from sqlalchemy import Engine, event
from support.hosting import hosted
from support.templates import autoscaling, hot, resource

from stoker.model.records import Object

NOTHING = resource("OS::Heat::None")
FILES = {"member.yaml": json.dumps(hot({"inner": NOTHING}))}
SMALL, LARGE = 3, 60


@contextmanager
def statements():
    """Each with its values. The healer's and the cluster's own are left out."""
    seen = []

    def note(connection, cursor, statement, values, *rest):
        own = not any(word in statement for word in ("watches", "procrastinate", "pg_stat"))
        if own and statement.lstrip().startswith(("SELECT", "INSERT", "DELETE")):
            seen.append((statement, repr(values), threading.current_thread().name))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        yield seen
    finally:
        event.remove(Engine, "before_cursor_execute", note)


def group(world, size):
    return world.create(hot(autoscaling({"type": "member.yaml"}, size, max_size=99)), files=FILES)


@pytest.mark.parametrize("chained", [False, True])
def test_resources_share_their_reads_and_their_commits(world, chained):
    count = 300
    before = {number: [f"r{number - 1}"] if chained and number else [] for number in range(count)}
    template = hot({f"r{number}": NOTHING | {"depends_on": it} for number, it in before.items()})
    with statements() as seen:
        stack = world.create(template)
        stack.update(template)
        stack.delete()
    by_loop = [it[0] for it in seen if it[2] != "MainThread" and "protections" not in it[0]]
    assert sum(it.startswith("SELECT") for it in by_loop) < count / 5
    assert chained or len(by_loop) < count  # a chain is also committed as time passes


def test_listings_and_polls_take_the_same_reads_at_any_size(world):
    counts = []
    for size in (SMALL, LARGE):
        stack = group(world, size)
        member = stack.child("group").child(stack.child("group").resources()[0].resource.name)
        with statements() as seen:
            assert len(stack.resources(depth=2)) == 3 + 2 * size
            assert member.metadata("inner") == {}
        counts.append(len([it for it in seen if it[2] == "MainThread"]))
    assert counts[0] == counts[1]


def test_growing_a_group_reads_and_writes_no_other_member(world):
    stack = group(world, SMALL)
    members = stack.child("group")
    others = [each.physical_id for each in members.resources()]
    world.settle()
    with statements() as seen:
        assert stack.signal("grow") == "Applied (3 to 4)"
        world.settle()
    assert not [it for it in seen if any(other in it[1] for other in others)]

    # The alarm is answered before the group's members are so much as listed.
    answered = [at for at, it in enumerate(seen) if it[0].startswith("INSERT INTO signals")][1]
    assert not [it for it in seen[:answered] if members.id in it[1] and "resources" in it[0]]


@pytest.mark.parametrize("after", ["create", "growth", "update"])
def test_growing_a_group_lists_none_of_its_members(world, after):
    stack = group(world, SMALL)
    members = stack.child("group")
    if after == "growth":
        stack.signal("grow")
    elif after == "update":
        stack.update(hot(autoscaling({"type": "member.yaml"}, SMALL, max_size=98)), files=FILES)
    world.settle()
    before = len(members.resources())
    with statements() as seen:
        stack.signal("grow")
        world.settle()
    about_members = [it[0] for it in seen if it[0].startswith("SELECT") and members.id in it[1]]
    for table, name in (("resources", "name"), ("objects", "resource")):
        reads = [it for it in about_members if f"FROM {table}" in it]
        assert reads
        assert all(f"{table}.{name} =" in it for it in reads)
    assert [it.resource.status for it in members.resources()] == ["COMPLETE"] * (before + 1)


def test_a_large_operation_leaves_little_for_the_collector(world):
    """A full collection stops every request, so a tree must be freed without one."""
    group(world, 1).delete()
    world.settle()
    gc.collect()
    gc.disable()
    try:
        group(world, LARGE)
        world.settle()
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        assert not [it for it in gc.garbage if isinstance(it, Object)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


def test_a_stacks_status_is_answered_without_its_resources(tmp_path):
    with hosted(tmp_path) as host:
        api = host.client()
        url = api.create(hot({"one": NOTHING}))
        with statements() as seen:
            assert api.get(url)["stack"]["stack_status"] == "CREATE_COMPLETE"
    assert seen
    assert not [it for it in seen if "FROM resources" in it[0] or "FROM objects" in it[0]]
