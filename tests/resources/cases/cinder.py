from support.lifecycle import Case
from support.networks import ref
from support.servers import cinder, node, spare_project, unique

PROJECT, PROJECT_NAME = spare_project("cinder")
TYPES = {name: cinder("VolumeType", name=unique(name)) for name in ("fast", "slow")}
DISKS = {name: cinder("Volume", size=1) for name in ("one", "two")}


def has_limit(cloud, record):
    reply = cloud.api("block-storage").get(f"/os-quota-sets/{record.properties['project']}")
    return reply["quota_set"]["volumes"] == record.properties["volumes"]


def is_associated(cloud, record):
    reply = cloud.api("block-storage").read(f"/types/{record.properties['volume_types'][0]}")
    return bool(reply and reply["volume_type"]["qos_specs_id"] == record.properties["qos_specs"])


CASES = [
    Case(
        "OS::Cinder::Volume",
        {
            "size": 1,
            "name": "first",
            "description": "Über",
            "metadata": {"a": 1},
            "read_only": True,
        },
        update={
            "size": 2,
            "name": None,
            "description": None,
            "metadata": {"b": "c"},
            "read_only": None,
            "volume_type": "lvmdriver-1",
        },
        replace={"image": "cirros"},
    ),
    Case(
        "OS::Cinder::VolumeAttachment",
        {"instance_uuid": ref("node"), "volume_id": ref("one"), "mountpoint": "/dev/vdb"},
        replace={"volume_id": ref("two")},
        others=DISKS | {"node": node()},
    ),
    Case(
        "OS::Cinder::VolumeType",
        {"name": unique("type"), "description": "first", "metadata": {"a": 1}},
        update={
            "name": unique("type"),
            "description": None,
            "metadata": {"b:c": "d"},
            "is_public": False,
            "projects": [PROJECT_NAME],
        },
        others=PROJECT,
        admin=True,
    ),
    Case(
        "OS::Cinder::EncryptedVolumeType",
        {"volume_type": ref("fast"), "provider": "luks", "key_size": 256},
        update={"key_size": None, "cipher": "aes-xts-plain64", "control_location": "back-end"},
        replace={"volume_type": ref("slow")},
        others=TYPES,
        admin=True,
    ),
    Case(
        "OS::Cinder::QoSSpecs",
        {"specs": {"read_iops_sec": 100, "consumer": "front-end"}},
        update={"specs": {"write_iops_sec": 50}},
        replace={"name": unique("specs")},
        admin=True,
    ),
    Case(
        "OS::Cinder::QoSAssociation",
        {"qos_specs": ref("specs"), "volume_types": [ref("fast")]},
        update={"volume_types": [ref("slow")]},
        replace={"qos_specs": ref("other")},
        others=TYPES | {name: cinder("QoSSpecs", specs={"a": 1}) for name in ("specs", "other")},
        admin=True,
        present=is_associated,
    ),
    Case(
        "OS::Cinder::Quota",
        {"project": PROJECT_NAME, "volumes": 7, "gigabytes": 70},
        update={"volumes": 9, "gigabytes": None},
        others=PROJECT,
        admin=True,
        present=has_limit,
    ),
]
