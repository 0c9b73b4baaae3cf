"""Pieces of templates for tests of servers and volumes, and ways to see what became of them."""

import os
import uuid

from stoker.service import snapshots


def nova(kind, **properties):
    return {"type": f"OS::Nova::{kind}", "properties": properties}


def cinder(kind, **properties):
    return {"type": f"OS::Cinder::{kind}", "properties": properties}


def node(*interfaces, **properties):
    """A server with these interfaces, or with none."""
    given = list(interfaces) or [{"allocate_network": "none"}]
    return nova(
        "Server", **{"image": "cirros", "flavor": "m1.nano", "networks": given, **properties}
    )


def unique(stem):
    return f"{stem}-{uuid.uuid4().hex[:8]}"


def spare_project(stem):
    """The resources that give a project to put limits on, and how to name it."""
    if not os.environ.get("STOKER_TEST_CLOUD"):
        return {}, "alt"  # the sandbox's projects are fixed
    project = {"type": "OS::Keystone::Project", "properties": {"name": unique(stem)}}
    return {"project": project}, {"get_resource": "project"}


def server_of(world, server_id):
    reply = world.cloud.api("compute").read(f"/servers/{server_id}")
    return reply and reply["server"]


def wiring(world, server_id):
    """The server's ports by id, each with its addresses."""
    ports = world.cloud.api("network").list("/ports", "ports", params={"device_id": server_id})
    return {port["id"]: [item["ip_address"] for item in port["fixed_ips"]] for port in ports}


def take_snapshot(world, stack):
    snapshot = snapshots.take(world.service, world.caller, stack.record, None)
    stack.wait("SNAPSHOT_COMPLETE")
    return snapshots.find(world.service, stack.record, snapshot.id)


def restore(world, stack, snapshot):
    snapshots.restore(world.service, world.caller, stack.record, snapshot)
    stack.wait("RESTORE_COMPLETE")
