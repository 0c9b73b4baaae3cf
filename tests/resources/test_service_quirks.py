"""Places where the services' APIs do not behave as one would guess."""

import pytest
from support.servers import cinder, node, nova, unique
from support.sketch import KEYS
from support.templates import hot, port

from stoker.cloud.errors import Refused, Unavailable
from stoker.hot.problems import TemplateError
from stoker.resources.rest import IDS_PER_LISTING, listed_by
from stoker.sandbox.faults import Fault


@pytest.fixture
def sandbox(simulated):
    return simulated or pytest.skip("needs the sandbox's controls")


def test_an_image_is_found_by_a_name_with_a_colon(world):
    glance, name = world.cloud.api("image"), unique("ubuntu:24.04")
    image = glance.post("/images", {"name": name})["id"]
    try:
        with pytest.raises(Refused, match="operator"):
            glance.get("/images", params={"name": name})
        assert world.cloud.look_up("glance.image", name) == image
    finally:
        glance.delete(f"/images/{image}")


def test_a_key_pair_can_be_named_like_a_mail_address(world):
    name = f"{unique('ann')}@example.test"
    world.create(hot({"key": nova("KeyPair", name=name, public_key=KEYS[0])}))
    assert world.cloud.look_up("nova.keypair", name) == name


def test_a_listing_whose_marker_is_deleted_does_not_pass_for_a_complete_one(world, sandbox):
    neutron, sandbox.page_size = world.cloud.api("network"), 1
    for _ in range(2):
        neutron.post("/networks", {"network": {"name": "paged"}})
    listing = neutron.list("/networks", "networks", params={"name": "paged"})
    neutron.delete(f"/networks/{next(listing)['id']}")
    with pytest.raises(Unavailable, match="between its pages"):
        next(listing)


def test_what_a_service_does_not_implement_is_not_asked_again(world, sandbox):
    sandbox.inject(Fault("POST", "/ports$", status=501, times=None))
    world.create(hot({"port": port()}), expect="CREATE_FAILED")
    assert len(sandbox.writes()) == 1


@pytest.mark.slow
def test_many_ids_take_one_listing_unless_the_project_has_far_more(world, sandbox):
    neutron, wanted = world.cloud.api("network"), IDS_PER_LISTING + 1
    bare = {"network_id": world.cloud.look_up("neutron.network", "private")}
    ids = [it["id"] for it in neutron.post("/ports", {"ports": [bare] * wanted})["ports"]]

    def calls_for(ids):
        sandbox.clear_calls()
        found = listed_by(neutron, "/ports", "ports", "id", ids, project_id=world.cloud.project_id)
        assert sorted(it["id"] for it in found) == sorted(ids)
        return len(sandbox.calls)

    assert calls_for(ids) == 1
    neutron.post("/ports", {"ports": [bare] * 2 * wanted})
    assert calls_for(ids) == 3


TOO_MUCH = [
    (node(name="n" * 256), '"name" is longer than the 255'),
    (node(metadata={"a/b": "c"}), "refuses the metadata key 'a/b'"),
    (node(metadata={"list": ["secret"] * 40}), "metadata key 'list' is longer"),
    (node(tags=["t" * 61]), "longer than the 60"),
    (node(tags=["a,b"]), 'no "," in a tag'),
    (node(user_data="secret" * 9000), "54,000 bytes, and Nova allows 49,149"),
    (cinder("Volume", size=1, description="d" * 256), '"description" is longer'),
    (cinder("Volume", size=1, metadata={"é": "x"}), "Cinder refuses the metadata key"),
    (port(name="n" * 256), "that Neutron allows"),
    (port(tags=[str(number) for number in range(51)]), "allows 50 tags"),
]


def test_what_a_service_would_refuse_is_refused_before_any_write(world):
    with world.recording() as writes:
        for definition, words in TOO_MUCH:
            with pytest.raises(TemplateError) as refusal:
                world.create(hot({"subject": definition}))
            assert words in str(refusal.value)
            assert "secret" not in str(refusal.value)
    assert writes == []


def test_the_most_that_nova_takes_is_let_through_and_a_wrapper_counts(world):
    most = {"metadata": {"k" * 255: "v" * 255}, "tags": ["t" * 60], "user_data": "x" * 49149}
    world.create(hot({"server": node(user_data_format="RAW", **most)}))
    stack = world.create(hot({"server": node(**most)}), expect="CREATE_FAILED")
    assert "Nova allows 49,149" in stack.reason
    assert "eHh4" not in stack.reason
