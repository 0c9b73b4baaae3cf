"""The sandbox has none of these services, so there only the checks of templates run."""

import base64
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from support.servers import unique
from support.templates import attr, hot, ref, resource

from stoker.hot.problems import Place
from stoker.model.values import Reader
from stoker.resources.registry import all_types

BINARY = {"payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}


def api_of(world, service):
    if not world.cloud.offers(service):
        pytest.skip(f"this cloud has no {service} service")
    return world.cloud.api(service)


def container(**properties):
    return hot({"box": resource("OS::Swift::Container", **properties)})


@pytest.mark.parametrize(
    ("name", "given", "complaint"),
    [
        ("Swift::Container", {"name": "a/b"}, "name cannot hold"),
        ("Swift::Container", {"X-Container-Meta": {"a b": 1}}, "header's name"),
        ("Swift::Container", {"X-Container-Read": "a\r\nX-Other: b"}, "line breaks"),
        ("Designate::Zone", {"name": "a."}, "email is required"),
        ("Designate::Zone", {"name": "a.", "type": "SECONDARY"}, "primaries is required"),
        ("Barbican::Secret", {"payload_content_type": "text/plain"}, "without payload"),
        ("Barbican::Secret", {"payload": "abc"} | BINARY, "not valid base64"),
        ("Barbican::Secret", {"payload": "a", "payload_content_encoding": "base64"}, "needs the"),
        ("Barbican::RSAContainer", {"public_key_ref": "a", "private_key_ref": "a"}, "Duplicate"),
        ("Barbican::Order", {"type": "key"}, "are required"),
        ("Barbican::Order", {"type": "certificate", "mode": "cbc"}, "takes no mode"),
    ],
)
def test_what_cannot_be_is_reported(name, given, complaint):
    kind, reader = all_types()[f"OS::{name}"], Reader(lambda *_: Place(), lambda _, it, __: it)
    (fault,) = kind.check(reader.read_map(kind.properties, given))
    assert complaint in getattr(fault, "message", fault)


def test_a_container_keeps_its_objects_until_it_may_purge_them(world):
    swift, name = api_of(world, "object-store"), unique("box")
    stack = world.create(container(name=name))
    for key in ("plain", "a/../b ?#%2F é", *map(str, range(101))):
        swift.send("PUT", f"/{name}/{quote(key, safe='')}", data=b"x")
    assert stack.attribute("box", "ObjectCount") == "103"
    assert stack.attribute("box", "WebsiteURL") == f"{swift.endpoint}/{name}"

    stack.update(hot({}), expect="UPDATE_FAILED")
    reason = stack.reason
    stack.update(container(name=name, PurgeOnDelete=True, **{"X-Container-Write": "a:b"}))
    assert "non-empty container" in reason
    assert stack.attribute("box", "HeadContainer", "x-container-write") == "a:b"
    assert stack.attribute("box", "ObjectCount") == "103"
    stack.delete()
    assert swift.read(f"/{name}") is None


def test_a_vanished_container_is_not_made_again_unasked(world):
    swift, key = api_of(world, "object-store"), unique("key")
    template = container(**{"X-Account-Meta": {key: "set"}})
    stack = world.create(template)
    value = swift.send("HEAD", "").headers[f"x-account-meta-{key}"]
    swift.send("POST", "", headers={f"x-account-meta-{key}": ""})
    swift.delete(f"/{stack.id_of('box')}")
    stack.update(template, expect="UPDATE_FAILED")
    assert value == "set" and "vanished" in stack.reason


def test_a_record_can_be_spelled_in_full_and_moves_the_serial(world):
    api_of(world, "dns")
    zone = resource(
        "OS::Designate::Zone", name=f"{unique('z')}.example.org.", email="a@example.org"
    )

    def template(**properties):
        given = {"zone": ref("zone"), "type": "A", "records": ["192.0.2.1"]}
        records = resource("OS::Designate::RecordSet", **given, **properties)
        return hot({"zone": zone, "www": records, "any": resource(records["type"], **given)})

    full = f"www.{zone['properties']['name']}"
    stack = world.create(template(name="www"))
    serial = stack.attribute("zone", "serial")
    stack.update(template(name=full, ttl=5))
    assert stack.attribute("www", "show", "name") == full
    assert stack.attribute("zone", "serial") > serial


def test_payloads_come_back_but_are_never_shown(world):
    api_of(world, "key-manager")
    soon = (datetime.now(UTC) + timedelta(minutes=10)).isoformat()
    pair = {
        "algorithm": "rsa",
        "bit_length": 2048,
        "pass_phrase": "open sesame",
        "expiration": soon,
    }
    encoded = base64.b64encode(b"hidden bytes").decode()
    read = [attr("binary", "decrypted_payload"), attr("pair", "private_key")]
    resources = {
        "text": resource("OS::Barbican::Secret", payload="hidden text é"),
        "binary": resource("OS::Barbican::Secret", payload=encoded, **BINARY),
        "empty": resource("OS::Barbican::Secret"),
        "pair": resource("OS::Barbican::Order", type="asymmetric", **pair),
        "user": resource("OS::Heat::Value", value=read),
    }
    stack = world.create(hot(resources))
    payloads = [stack.attribute(name, "decrypted_payload") for name in ("text", "binary", "empty")]
    assert payloads == ["hidden text é", "hidden bytes", None]
    assert "ENCRYPTED PRIVATE KEY" in stack.attribute("pair", "private_key")
    assert "PUBLIC KEY" in stack.attribute("pair", "public_key")
    shown = repr([stack.events(), [stack.attribute(name, "show") for name in resources]])
    generated = stack.attribute("pair", "container_ref").rpartition("/")[2]
    world.cloud.api("key-manager").delete(f"/containers/{generated}")
    assert not any(text in shown for text in ("hidden", encoded, "sesame", "PRIVATE KEY"))


def test_a_lost_secret_is_told_from_one_that_was_there_before(world):
    barbican, secret = api_of(world, "key-manager"), {"name": unique("twin"), "payload": "same"}
    template = hot({"secret": resource("OS::Barbican::Secret", **secret)})
    first = world.create(template)
    world.lose_reply("POST", r"/secrets$")
    second = world.create(template)
    listed = barbican.list("/secrets", "secrets", params={"name": secret["name"]})
    assert [item["secret_ref"] for item in listed] == [
        first.id_of("secret"),
        second.id_of("secret"),
    ]
