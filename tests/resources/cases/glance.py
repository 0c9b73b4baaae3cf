import os

from support.lifecycle import Case

# A real Glance would fetch the URL, so there the case needs one that its operator has chosen.
ON_SANDBOX = not os.environ.get("STOKER_TEST_CLOUD")
LOCATION = "http://127.0.0.1/disk.raw" if ON_SANDBOX else os.environ.get("STOKER_TEST_IMAGE_URL")

IMAGE = Case(
    "OS::Glance::WebImage",
    {
        "location": LOCATION,
        "disk_format": "raw",
        "container_format": "bare",
        "os_distro": "debian",
        "tags": ["b", "a"],
        "extra_properties": {"a/b": 1, "kept": True},
    },
    update={
        "os_distro": None,
        "tags": None,
        "extra_properties": {"kept": "no"},
        "visibility": "shared",
        "members": ["someone"],
        "active": False,
    },
    replace={"min_ram": 64},
)
CASES = [IMAGE] if LOCATION else []
