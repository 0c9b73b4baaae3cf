"""A create can land long after it was given up: held in a proxy, or sent by a paused worker."""

import re
import time
from dataclasses import replace

import pytest
import requests
from pydantic import TypeAdapter
from requests.adapters import BaseAdapter
from support.ordeals import census
from support.templates import hot, port, resource, server
from support.world import BRISK, eventually

from stoker.model.records import Object, Signal, SignalKind
from stoker.service import repair

THINGS = {
    "ports": port(),
    "servers": server(networks=[{"allocate_network": "none"}]),
    "volumes": resource("OS::Cinder::Volume", size=1),
}


class Detour(BaseAdapter):
    """Holds back the first create of a kind, and the process that sent it dies."""

    def __init__(self, world, kind):
        super().__init__()
        self._world, self._kind, self._held = world, kind, None
        self.dies_after_the_next = False
        world.tenancy.connection.session.mount("http://", self)

    def send(self, request, **options):
        wire = self._world.wire
        creates = request.method == "POST" and re.search(f"/{self._kind}$", request.path_url)
        if creates and self._held is None:
            self._held = request
            wire.frozen.set()
        reply = wire.send(request, **options)
        if creates and self.dies_after_the_next:
            self.dies_after_the_next = False
            wire.frozen.set()
            wire.cut.wait()
            raise requests.ConnectionError("the process is dead")
        return reply

    def crash(self, **tuning):
        assert self._world.wire.frozen.wait(60)
        self._world.crash(**tuning)

    def land(self):
        reply = self._world.wire.send(self._held)
        assert reply.ok, reply.text
        return reply.json()[self._kind.removesuffix("s")]["id"]

    def close(self):
        pass


@pytest.fixture(autouse=True)
def only_simulated(simulated):
    if simulated is None:
        pytest.skip("it counts the sandbox's objects")


def overtaken(world, kind, template):
    """A complete stack, whose first create is still on its way."""
    detour = Detour(world, kind)
    stack = world.create(template, wait=False)
    detour.crash()
    return stack.wait("CREATE_COMPLETE"), detour


def tell_of_stray(world, stack, item, physical_id):
    """As a worker does that has lost the stack when its reply comes. Returns the outcome."""
    late = TypeAdapter(Object).dump_python(replace(item, physical_id=physical_id), mode="json")
    where = {"root_id": stack.id, "stack_id": stack.id, "object_id": item.id}
    signal = Signal(kind=SignalKind.STRAY, body={"object": late}, received_at=time.time(), **where)
    with world.service.store.write() as transaction:
        transaction.put(signal)
    world.service.wake(stack.id)
    world.settle()
    with world.service.store.read() as reader:
        return reader.one(Signal, id=signal.id).outcome


@pytest.mark.parametrize("kind", THINGS)
def test_the_next_update_plans_to_delete_the_twin_and_does(world, kind):
    template = hot({"thing": THINGS[kind]})
    stack, detour = overtaken(world, kind, template)
    twin = detour.land()
    assert stack.plan(template)["thing/leftover"].writes
    with world.recording() as writes:
        stack.update(template)
    assert [(method, url.rpartition("/")[2]) for method, url in writes] == [("DELETE", twin)]
    assert list(census(world.sandbox)[kind]) == [stack.id_of("thing")]


def test_a_repair_deletes_the_twin_of_a_part_in_a_nested_stack(world):
    group = resource("OS::Heat::ResourceGroup", count=1, resource_def=server())
    stack, detour = overtaken(world, "ports", hot({"group": group}))
    before = census(world.sandbox)["ports"]
    detour.land()
    repair.repair(world.service, world.caller, stack.record)
    stack.wait("UPDATE_COMPLETE")
    assert census(world.sandbox)["ports"] == before


@pytest.mark.parametrize("policy", ["Delete", "Retain"])
def test_a_delete_takes_the_twin_along(world, policy):
    stack, detour = overtaken(world, "ports", hot({"thing": port() | {"deletion_policy": policy}}))
    retained = [stack.id_of("thing")] if policy == "Retain" else []
    detour.land()
    stack.delete()
    assert list(census(world.sandbox)["ports"]) == retained


def test_finding_a_second_process_s_create_leaves_the_first_one_s_in_doubt(world):
    template, detour = hot({"thing": port()}), Detour(world, "ports")
    stack = world.create(template, wait=False)
    detour.dies_after_the_next = True
    detour.crash()
    detour.crash()
    stack.wait("CREATE_COMPLETE")
    detour.land()
    assert list(census(world.sandbox)["ports"]) != [stack.id_of("thing")]
    stack.update(template)
    assert list(census(world.sandbox)["ports"]) == [stack.id_of("thing")]


def test_a_stray_is_deleted_at_once_but_never_an_object_in_use(world):
    stack, detour = overtaken(world, "ports", hot({"thing": port()}))
    (item,) = stack.view.objects
    assert tell_of_stray(world, stack, item, item.physical_id).startswith("Kept")
    assert tell_of_stray(world, stack, item, twin := detour.land()).startswith("Deleted")
    assert list(census(world.sandbox)["ports"]) == [item.physical_id]
    assert stack.events()[-1].physical_id == twin
    assert stack.resource("thing").state == "CREATE_COMPLETE"


def test_a_stray_is_deleted_even_after_its_stack(world):
    stack, detour = overtaken(world, "servers", hot({"thing": THINGS["servers"]}))
    (item,) = stack.view.objects
    stack.delete()
    assert tell_of_stray(world, stack, item, detour.land()).startswith("Deleted")
    assert census(world.sandbox)["servers"] == {}


def test_late_news_of_an_object_that_was_retained_since_deletes_nothing(world):
    stack = world.create(hot({"thing": port() | {"deletion_policy": "Retain"}}))
    (item,) = stack.view.objects
    stack.update(hot({}))
    assert tell_of_stray(world, stack, item, item.physical_id).startswith("Kept")
    assert list(census(world.sandbox)["ports"]) == [item.physical_id]


@pytest.mark.parametrize("then", ["resume", "delete"])
def test_a_server_that_nova_is_slow_to_accept_is_awaited_after_a_crash(world, then):
    detour = Detour(world, "servers")
    stack = world.create(hot({"thing": THINGS["servers"]}), wait=False)
    detour.crash(patience=replace(BRISK, longest_pause=30))
    if then == "delete":
        stack.delete(wait=False)
    world.sandbox.clear_calls()
    eventually(lambda: sum("/servers" in call.path for call in world.sandbox.calls) > 3)
    landed = detour.land()
    stack.wait("CREATE_COMPLETE" if then == "resume" else "DELETE_COMPLETE")
    made = [each["id"] for each in world.sandbox.objects("servers")]
    assert made == ([landed] if then == "resume" else [])
