"""OS::Nova::Server."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from stoker.hot.scope import select
from stoker.hot.unknown import UNKNOWN, is_known
from stoker.model.context import Cloud, Context
from stoker.model.impact import Disruption, Footprint
from stoker.model.records import Json, Object, Role
from stoker.model.steps import Failure, Remember, Steps, Wait
from stoker.model.types import AS_SEEN, Created, Part
from stoker.resources.guests.host import GuestHost
from stoker.resources.neutron.keys import canonical_ip
from stoker.resources.nova import server_builds as builds
from stoker.resources.nova import server_changes as changes
from stoker.resources.nova import server_disks as disks
from stoker.resources.nova import server_impact as impact
from stoker.resources.nova import server_networks as networks
from stoker.resources.nova import server_ports as ports
from stoker.resources.nova import server_view as view
from stoker.resources.nova.calls import (
    TASK,
    act,
    is_idle,
    nova,
    patiently,
    server_fault,
    server_url,
    until_idle,
)
from stoker.resources.nova.server_disks import VOLUMES
from stoker.resources.nova.server_images import delete_image, take_image
from stoker.resources.nova.server_schema import ATTRIBUTES, PROPERTIES
from stoker.resources.nova.volumes import attach_volume, detach_volume, read_volume

POLICIES = {name: f"{name}_update_policy" for name in ("flavor", "image", "user_data")}
LATE_TERMINATION = "2.85"  # from here on, delete_on_termination can be changed
BLANK: tuple[Any, ...] = ("", [], {})
WIRE_NAMES = {
    "key_name": "key_name",
    "availability_zone": "availability_zone",
    "metadata": "metadata",
    "config_drive": "config_drive",
    "diskConfig": "OS-DCF:diskConfig",
    "admin_pass": "adminPass",
    "tags": "tags",
}


class Server(GuestHost):
    """A virtual or bare-metal machine."""

    name = "OS::Nova::Server"
    service = "compute"
    properties = PROPERTIES
    attributes = ATTRIBUTES
    snapshots_on_delete = True
    lands_slowly = True  # and a twin that fails to build unbinds the ports of both
    name_limit = 53

    def check(self, properties: Json) -> Iterator[str]:
        properties = self.normalize(properties)
        yield from self.check_guest(properties)
        yield from networks.check_networks(properties)
        yield from disks.check_disks(properties)
        yield from changes.check_sizes(properties)
        if properties["personality"] not in ({}, UNKNOWN):
            yield 'Nova no longer supports "personality". Use "user_data" instead.'
        if properties.get("reservation_id", UNKNOWN) is not UNKNOWN:
            yield 'Nova chooses the "reservation_id" itself, and cannot be given one.'

    def normalize(self, properties: Json) -> Json:
        found: Json = _spelled_once(properties)
        found.pop("admin_user", None)
        for name in ("networks", *disks.MAPPINGS):
            if isinstance(found.get(name), list):
                found[name] = [_spelled_once(entry) for entry in found[name]]
        found |= {
            name: properties[name] for name in properties if PROPERTIES[name].default in BLANK
        }
        if is_known(found["metadata"]):
            found["metadata"] = changes.as_text(found["metadata"])
        return found

    def needs(self, properties: Json) -> Iterator[str]:
        return networks.network_needs(properties)

    def parts(self, properties: Json, existing: Mapping[str, Object]) -> Mapping[str, Part]:
        return networks.own_ports(properties, existing)

    def adopted_parts(self, properties: Json, seen: Json) -> Mapping[str, str]:
        return networks.attached_parts(properties, view.ports_of(seen))

    def replaced_by(self, changed: Collection[str], old: Json, new: Json) -> Collection[str]:
        edited = [name for name in changed if old.get(name) != new.get(name)]
        by_policy = [name for name in changed if new.get(POLICIES.get(name, "")) == "REPLACE"]
        return [*super().replaced_by(edited, old, new), *by_policy]

    def only_recorded(self, recorded: Object, wanted: Json) -> Collection[str]:
        ignored = wanted[POLICIES["user_data"]] == "IGNORE"
        unpinned = ["networks"] if networks.only_unpins(recorded.properties, wanted) else []
        return [*POLICIES.values(), *(["user_data"] if ignored else []), *unpinned]

    def disruption(
        self, recorded: Object, changed: Collection[str], wanted: Json
    ) -> Collection[Disruption]:
        return set(impact.of_update(recorded, changed, wanted))

    def loss(self, recorded: Object, wanted: Json | None) -> Collection[Disruption]:
        return set(impact.of_loss(recorded, wanted))

    def takes_along(self, recorded: Object, wanted: Json | None) -> Collection[str]:
        return list(impact.doomed_volumes(recorded, wanted))

    def footprint(self, cloud: Cloud, properties: Json) -> Footprint:
        return impact.footprint(cloud, properties)

    def fault(self, seen: Json) -> str | None:
        return server_fault(seen)

    def detached(self, recorded: Object, parts: Mapping[str, Object]) -> Collection[str]:
        found = ["networks"] if ports.is_unplugged(recorded, parts) else []
        if disks.given_volumes(recorded.properties).keys() - _volumes_of(recorded.seen):
            found += [name for name in disks.MAPPINGS if name in recorded.properties]
        return found

    def drift(self, recorded: Object) -> Mapping[str, Any]:
        seen, wanted = recorded.seen, recorded.properties
        pairs = {
            "name": (seen.get("name"), changes.server_name(recorded, wanted)),
            "flavor": (changes.flavor_of(seen), wanted.get("flavor")),
            "image": (
                changes.image_of(seen),
                recorded.data.get("restored_image") or wanted.get("image"),
            ),
            "metadata": (seen.get("metadata"), wanted.get("metadata")),
            "tags": (sorted(seen.get("tags", ())), sorted(set(wanted.get("tags", ())))),
        }
        return {
            name: pair[0] for name, pair in pairs.items() if None not in pair and pair[0] != pair[1]
        }

    def wants(self, properties: Json) -> Collection[str]:
        return [
            *(f"port/{port}" for port in networks.given_ports(properties)),
            *(f"volume/{volume}" for volume in disks.given_volumes(properties)),
        ]

    def holds(self, recorded: Object) -> Collection[str]:
        shared = {f"volume/{volume}" for volume in recorded.data.get("shared_volumes", ())}
        return set(super().holds(recorded)) - shared

    def observe(self, cloud: Cloud, recorded: Object) -> Json | None:
        server_id = str(recorded.physical_id)
        building = builds.still_building(cloud, [recorded])
        return building.get(server_id) or view.observe_server(cloud, server_id, recorded)

    def observe_many(self, cloud: Cloud, recorded: Sequence[Object]) -> Mapping[str, Json]:
        building = builds.still_building(cloud, recorded)
        if not (others := [item for item in recorded if item.physical_id not in building]):
            return building
        read = builds.just_built if all(map(builds.is_watched, others)) else view.observe_servers
        return {**building, **read(cloud, others)}

    def find(self, context: Context) -> Sequence[str]:
        name = changes.server_name(context.object, context.properties)
        namesakes = view.servers_named(context.cloud, name)
        return [item["id"] for item in namesakes if item["description"] == context.object.marker]

    def create(self, context: Context) -> Created:
        wanted = context.properties
        server = {
            "name": changes.server_name(context.object, wanted),
            "description": context.object.marker,
            "flavorRef": wanted["flavor"],
            "networks": ports.boot_networks(context),
            **disks.boot_disks(wanted),
            **{field: wanted[name] for name, field in WIRE_NAMES.items() if name in wanted},
        }
        if user_data := changes.encoded_user_data(context):
            server["user_data"] = user_data
        if server["networks"] == "auto" and wanted["security_groups"]:
            server["security_groups"] = [{"name": group} for group in wanted["security_groups"]]
        if nova(context).supports(LATE_TERMINATION):
            # Nova would delete a given volume, data and all, if this server failed to build.
            given = disks.given_volumes(wanted)
            for disk in server.get(disks.NEW, ()):
                disk |= {"delete_on_termination": False} if disk.get("uuid") in given else {}
        body = {"server": server}
        if "scheduler_hints" in wanted:
            body["os:scheduler_hints"] = wanted["scheduler_hints"]
        begun = builds.as_begun(context, server["name"])
        server_id = nova(context).post("/servers", body)["server"]["id"]
        data = {"user_data_digest": changes.user_data_digest(wanted), "picked_ports": None}
        if context.operation.snapshot_id:
            data["restored_image"] = wanted.get("image")
        return Created(server_id, begun | {"id": server_id}, data)

    def settle(self, context: Context) -> Steps:
        yield from self.prepare_guest(context)
        yield from until_idle(context)
        yield from ports.settle_ports(context)
        given = disks.given_volumes(context.properties)
        volumes = filter(None, (read_volume(context.cloud, volume) for volume in given))
        if shared := [volume["id"] for volume in volumes if volume.get("multiattach")]:
            yield Remember({"shared_volumes": shared})
        for volume in context.seen.get(VOLUMES, ()):
            doomed = given.get(volume["id"], {}).get("delete_on_termination")
            if doomed and not volume.get("delete_on_termination"):
                _set_termination(context, volume["id"], delete=True)
        floats = any("floating_ip" in entry for entry in networks.interfaces(context.properties))
        return None if given or floats else AS_SEEN

    def update(self, context: Context, changed: Collection[str]) -> Steps:
        yield from self.prepare_guest(context)
        yield from until_idle(context)
        if "flavor" in changed:
            yield from changes.resize(context)
        changes.relabel(context, changed)
        if "networks" in changed:
            yield from ports.update_ports(context)
        if any(name in changed for name in disks.MAPPINGS):
            for volume in disks.given_volumes(context.properties):
                yield from self._attach_volume(context, volume)
        rebuilt = yield from changes.rebuild(context, changed)
        if "admin_pass" in changed and "admin_pass" in context.properties and not rebuilt:
            yield from changes.change_password(context)

    def delete(self, context: Context) -> Steps:
        recorded = context.object
        if recorded.deletion_policy == "Snapshot" and recorded.role != Role.PENDING:
            yield Wait(
                "Nova to finish with the server", lambda seen: self.fault(seen) or is_idle(seen)
            )
            if not self.fault(context.seen):
                yield from take_image(context, "deletion")
        yield from self.dismiss_guest(context)
        _spare_handed_volumes(context)
        with patiently():
            nova(context).delete(server_url(context.id))
        if (yield Wait("the server to be deleted", _deletion_outcome)) == "SOFT_DELETED":
            act(context, "forceDelete")  # until then, Nova keeps its ports and volumes
            yield Wait("the server to be deleted", lambda seen: seen["status"] == "DELETED")
        yield from ports.free_ports(context)

    def release(self, context: Context, holding: str) -> Steps | None:
        kind, _, held = holding.partition("/")
        if self.fault(context.seen):
            return None
        if kind == "port":
            return ports.detach_port(context, held)
        boots = disks.boots(disks.given_volumes(context.object.properties)[held])
        return None if boots else detach_volume(context.cloud, context.id, held)

    def regain(self, context: Context, holding: str) -> Steps:
        kind, _, held = holding.partition("/")
        if kind == "volume":
            return self._attach_volume(context, held)
        entry = ports.wanted_ports(context.object.properties, context.parts).get(held, {})
        return ports.attach_port(context, held, entry)

    def _attach_volume(self, context: Context, volume: str) -> Steps:
        if volume not in _volumes_of(context.seen):
            mapping = disks.given_volumes(context.object.properties)[volume]
            device = mapping.get("device_name", "").removeprefix("/dev/")
            options = {
                "device": device and f"/dev/{device}",
                "delete_on_termination": mapping.get("delete_on_termination"),
            }
            yield from attach_volume(context.cloud, context.id, volume, options)

    def suspend(self, context: Context) -> Steps:
        yield from until_idle(context)
        if context.seen["status"] != "SUSPENDED":
            yield from _switch(context, "suspend", "SUSPENDED")

    def resume(self, context: Context) -> Steps:
        yield from until_idle(context)
        if context.seen["status"] == "SUSPENDED":
            yield from _switch(context, "resume", "ACTIVE")

    def snapshot(self, context: Context) -> Steps:
        if any(map(disks.boots, disks.given_volumes(context.properties).values())):
            return {}  # its data is the volume's, which has a snapshot of its own
        return {"snapshot_image_id": (yield from take_image(context, context.operation.id))}

    def delete_snapshot(self, cloud: Cloud, data: Json) -> None:
        if image := data.get("snapshot_image_id"):
            delete_image(cloud, image)

    def restored(self, properties: Json, data: Json) -> Json:
        if not (image := data.get("snapshot_image_id")):
            return properties
        if any(map(disks.boots, disks.disks(properties))):  # the image itself maps the volumes
            properties = {key: properties[key] for key in properties if key not in disks.MAPPINGS}
        return properties | {"image": image}

    def attribute(self, context: Context, name: str, path: Sequence[Any]) -> Any:
        """Reads from the cloud no more than the path asks for."""
        if name == "addresses" and len(path) > 2 and path[2] not in ("network", "subnets"):
            return select(view.addresses(context.seen), path)
        if name == "console_urls" and path:
            return select(view.console_urls(context, path[:1]), path)
        if name == "show":
            return select((nova(context).read(server_url(context.id)) or {}).get("server"), path)
        return super().attribute(context, name, path)


def _spelled_once(given: Any) -> Any:
    if given is UNKNOWN:
        return given
    found = {key: value for key, value in given.items() if value not in BLANK}
    return found | {"fixed_ip": canonical_ip(found["fixed_ip"])} if "fixed_ip" in found else found


def _volumes_of(seen: Json) -> set[str]:
    return {volume["id"] for volume in seen.get(VOLUMES, ())}


def _spare_handed_volumes(context: Context) -> None:
    """A volume that goes to a successor must not be deleted together with this server."""
    for volume in context.seen.get(VOLUMES, ()):
        handed = f"volume/{volume['id']}" in context.object.released
        if handed and volume.get("delete_on_termination"):
            _set_termination(context, volume["id"], delete=False)


def _set_termination(context: Context, volume: str, *, delete: bool) -> None:
    url = server_url(context.id, "os-volume_attachments", volume)
    attachment = {"volumeId": volume, "delete_on_termination": delete}
    with patiently():
        nova(context).put(url, {"volumeAttachment": attachment})


def _deletion_outcome(seen: Json) -> str | None:
    if seen["status"] == "ERROR" and not seen.get(TASK):
        raise Failure(f"Nova could not delete the server. {server_fault(seen)}", "ResourceInError")
    return seen["status"] if seen["status"] in ("DELETED", "SOFT_DELETED") else None


def _switch(context: Context, action: str, status: str) -> Steps:
    act(context, action)
    yield Wait(f"the server to {action}", is_idle)
    if context.seen["status"] != status:
        raise Failure(f"Nova could not {action} the server, which is {context.seen['status']}")
