"""Quirks of services that the sandbox lacks, each on a stand-in that has little but the quirk."""

import re
from urllib.parse import unquote_plus

import pytest
from support.templates import hot, resource

from stoker.hot.problems import TemplateError
from stoker.sandbox import server
from stoker.sandbox.cloud import new_id
from stoker.sandbox.web import ApiError, Reply, Routes, Service

swift, designate, barbican, unpaged = Routes(), Routes(), Routes(), Routes()
STAND_INS = (
    Service("object-store", "swift", swift),
    Service("dns", "designate", designate),
    Service("key-manager", "barbican", barbican),
    Service("unpaged", "octavia", unpaged),
)
STORED_ACL = ".r:.example.org,.r:-.bad.example.org,.r:*,.rlistings"


@pytest.fixture
def simulated(monkeypatch):
    monkeypatch.setattr(server, "SERVICES", (*server.SERVICES, *STAND_INS))
    with server.Sandbox() as sandbox:
        yield sandbox


def version(request, name):
    links = [{"rel": "self", "href": f"{request.cloud.url}{request.path}/{name}"}]
    return Reply({"versions": [{"id": name, "status": "CURRENT", "links": links}]})


designate.on("GET", "", anonymous=True)(lambda request: version(request, "v2"))
barbican.on("GET", "", anonymous=True)(lambda request: version(request, "v1"))


@swift.on("PUT", "/{key}")
def put_container(request, name):
    if len(request.headers.get("x-container-meta-note", "")) > 256:
        return Reply(b"Metadata value longer than 256: x-container-meta-Note", 400)
    return Reply(status=201)


@swift.on("GET", "/{key}")
def head_container(request, name):
    return Reply(status=204, headers={"X-Container-Read": STORED_ACL})


@designate.on("POST", "/v2/zones")
def create_zone(request):
    banned = {"masters"} if request.body["type"] == "PRIMARY" else {"email", "ttl"}
    if banned & request.body.keys():
        raise ApiError(400, "Provided object does not match schema")
    return Reply(request.cloud["zones"].put(request.body | {"id": new_id(), "status": "ACTIVE"}))


@designate.on("GET", "/v2/zones/{id}")
def show_zone(request, id):
    return Reply(request.cloud["zones"][id])


@barbican.on("POST", "/v1/secrets")
def create_secret(request):
    id, name = new_id(), request.body["name"].strip()
    own = {"id": id, "name": name, "secret_ref": f"/secrets/{id}", "status": "ACTIVE"}
    return Reply(request.cloud["secrets"].put(request.body | own), 201)


@barbican.on("GET", "/v1/secrets/{id}")
def show_secret(request, id):
    return Reply(request.cloud["secrets"][id])


@barbican.on("GET", "/v1/secrets")
def list_secrets(request):
    like = re.escape(unquote_plus(request.param("name"))).replace("_", ".").replace("%", ".*")
    found = [it for it in request.cloud["secrets"] if re.fullmatch(like, it["name"])]
    return Reply({"secrets": found})


@unpaged.on("GET", "/pools")
def list_pools(request):
    """As Octavia does when its operator has lifted the limit on pages."""
    if request.param("limit") == "None":
        raise ApiError(400, "Supplied pagination limit 'None' is not valid.")
    following = {"rel": "next", "href": f"{request.path}?limit=None&marker=only"}
    return Reply({"pools": [{"id": "only"}], "pools_links": [following]})


def test_a_listing_without_a_limit_has_no_further_page(world):
    assert list(world.cloud.api("unpaged").list("/pools", "pools")) == [{"id": "only"}]


def test_swifts_reason_is_passed_on(world):
    box = resource("OS::Swift::Container", **{"X-Container-Meta": {"note": "n" * 257}})
    assert "longer than 256" in world.create(hot({"box": box}), expect="CREATE_FAILED").reason


def test_an_acl_that_swift_respells_has_not_drifted(world):
    acl = ".referrer:*.example.org, .r: - *.bad.example.org, .r:*, .rlistings"
    template = hot({"box": resource("OS::Swift::Container", **{"X-Container-Read": acl})})
    stack = world.create(template)
    with world.recording() as writes:
        stack.update(template, converge=True)
    assert writes == []


@pytest.mark.parametrize("zone_type", ["PRIMARY", "SECONDARY"])
def test_a_zone_ignores_what_is_for_the_other_type(world, zone_type):
    both = {"email": "a@example.org", "ttl": 60, "primaries": ["192.0.2.1"]}
    zone = resource("OS::Designate::Zone", name="example.org.", type=zone_type, **both)
    stack = world.create(hot({"zone": zone}))
    assert ("ttl" in stack.attribute("zone", "show")) == (zone_type == "PRIMARY")
    with world.recording() as writes:
        stack.update(hot({"zone": zone}), converge=True)
    assert writes == []


@pytest.mark.parametrize("name", ["cert+key", "100%41", " spaced\n"])
def test_a_lost_secret_is_found_whatever_its_name(world, name):
    world.lose_reply("POST", "/secrets$")
    with world.recording() as writes:
        world.create(hot({"secret": resource("OS::Barbican::Secret", name=name)}))
    assert len(writes) == 1


def test_a_name_that_barbican_would_refuse_is_refused_at_once(world):
    with pytest.raises(TemplateError, match="that Barbican allows"):
        world.create(hot({"secret": resource("OS::Barbican::Secret", name="n" * 256)}))
