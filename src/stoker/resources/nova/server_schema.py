"""The properties and attributes of a server."""

from collections.abc import Mapping

from stoker.hot.constraints import Range
from stoker.model.schema import Attribute, Boolean, Integer, List, Map, Schema, String
from stoker.resources.guests.host import GUEST_ATTRIBUTES, GUEST_PROPERTIES
from stoker.resources.neutron.port import Port
from stoker.resources.nova import server_view as view

DISK: Schema = {
    "volume_id": String("An existing volume.", custom="cinder.volume"),
    "snapshot_id": String("A snapshot to make a volume from.", custom="cinder.snapshot"),
    "volume_size": Integer("The size of the volume to make, in GiB."),
    "delete_on_termination": Boolean("Delete the volume together with the server."),
}

DISK_V2: Schema = {
    **DISK,
    "device_name": String("The device that the guest should see, such as vdb."),
    "image": String("An image to make a volume from.", custom="glance.image"),
    "image_id": String("The older name of image.", custom="glance.image", alias_of="image"),
    "swap_size": Integer("Make a swap disk of this many MiB."),
    "ephemeral_size": Integer("Make a local disk of this many GiB.", constraints=[Range(min=1)]),
    "ephemeral_format": String(
        "The file system of the local disk.", choices=("ext2", "ext3", "ext4", "xfs", "ntfs")
    ),
    "device_type": String("What the guest sees it as.", choices=("cdrom", "disk")),
    "disk_bus": String(
        "The bus that it is on.", choices=("ide", "lame_bus", "sata", "scsi", "usb", "virtio")
    ),
    "boot_index": Integer("Its place in the boot order. A volume's default is 0; -1 never boots."),
    "volume_type": String("The type of the volume to make.", custom="cinder.vtype"),
}

PORT_EXTRAS: Schema = {
    name: Port.properties[name]
    for name in (
        "admin_state_up",
        "allowed_address_pairs",
        "binding:vnic_type",
        "mac_address",
        "no_fixed_ips",
        "port_security_enabled",
        "propagate_uplink_status",
        "qos_policy",
        "value_specs",
    )
}

INTERFACE: Schema = {
    "network": String("A network to make a port on.", custom="neutron.network"),
    "uuid": String("The older name of network.", custom="neutron.network", alias_of="network"),
    "subnet": String("A subnet to make a port on.", lookup="neutron.subnet"),
    "fixed_ip": String("The address of the port to make.", custom="ip_addr"),
    "port_extra_properties": Map(
        "More properties for the port to make.", of=PORT_EXTRAS, update=True
    ),
    "port": String("An existing port.", custom="neutron.port"),
    "allocate_network": String(
        "auto lets Nova find or make a network, and none gives the server no interface.",
        choices=("none", "auto"),
        update=True,
    ),
    "floating_ip": String("The id of a floating address to point at the port."),
    "tag": String("A label by which the guest can tell this interface from others."),
}

PROPERTIES: Schema = {
    "name": String("Its name. By default one is generated.", update=True),
    "image": String("The image to boot from.", custom="glance.image", update=True),
    "flavor": String("Its size.", custom="nova.flavor", required=True, update=True),
    "flavor_update_policy": String(
        "What a new flavor does to the server.",
        default="RESIZE",
        choices=("RESIZE", "REPLACE"),
        update=True,
    ),
    "image_update_policy": String(
        "What a new image does to the server.",
        default="REBUILD",
        choices=("REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL"),
        update=True,
    ),
    "block_device_mapping": List(
        "Volumes to start with, in the older spelling. The one on vda boots.",
        of=Map(of={"device_name": String("The device, such as vda.", required=True), **DISK}),
    ),
    "block_device_mapping_v2": List("Volumes and local disks to start with.", of=Map(of=DISK_V2)),
    "key_name": String("The key pair that may log in.", custom="nova.keypair"),
    "admin_user": String(
        "It has no effect.", hidden=True, deprecated="Name the user in the user data."
    ),
    "admin_pass": String("The administrator's password.", update=True, secret=True),
    "availability_zone": String("The zone to run in."),
    "security_groups": List(
        "The groups of the ports that are made for it. A port that is given brings its own.",
        default=[],
        lookup="neutron.security_group",
        unordered=True,
    ),
    "networks": List(
        "Its interfaces, in order. By default Nova picks the project's only network.",
        of=Map(of=INTERFACE),
        update=True,
    ),
    "scheduler_hints": Map("Hints on where to place it, such as a server group's id as group."),
    "metadata": Map(
        "Keys and values that the guest can read. Values other than text are stored as JSON.",
        default={},
        update=True,
    ),
    "tags": List("Labels to search by.", of=String(), update=True, unordered=True),
    "user_data": String(
        "What cloud-init runs at first boot, or a software config's id.", default="", update=True
    ),
    "user_data_update_policy": String(
        "What new user data does to the server.",
        default="REPLACE",
        choices=("REPLACE", "IGNORE", "REBUILD"),
        update=True,
    ),
    "config_drive": Boolean("Give the guest its metadata on a disk too."),
    "diskConfig": String(
        "AUTO grows the root partition to fill the disk.", choices=("AUTO", "MANUAL")
    ),
    "reservation_id": String("Refused: Nova chooses it."),
    "personality": Map("Refused: Nova no longer puts files into guests.", default={}),
    **GUEST_PROPERTIES,
}

ATTRIBUTES: Mapping[str, Attribute] = {
    "name": Attribute("string", "Its name."),
    "addresses": Attribute(
        "map",
        "By network name or id, a list with each address's addr, port, network and subnets.",
        read=view.detailed_addresses,
        follows=("networks",),
    ),
    "networks": Attribute("map", "By network name or id, its addresses.", read=view.networks),
    "first_address": Attribute(
        "string", "One of its addresses.", view.first_address, follows=("networks",), hidden=True
    ),
    "instance_name": Attribute(
        "string", "Its name on the host, for admins.", read="OS-EXT-SRV-ATTR:instance_name"
    ),
    "accessIPv4": Attribute("string", "The IPv4 address that was set by hand for reaching it."),
    "accessIPv6": Attribute("string", "The IPv6 address that was set by hand for reaching it."),
    "console_urls": Attribute(
        "map", "By kind, such as novnc, a console's URL.", read=view.console_urls, secret=True
    ),
    "tags": Attribute("list", "Its tags."),
    **GUEST_ATTRIBUTES,
}
