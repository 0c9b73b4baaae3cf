import pytest
from support.templates import hot, resource

from stoker.hot.problems import TemplateError


def image(**properties):
    basics = {"location": "http://127.0.0.1/a", "disk_format": "raw", "container_format": "bare"}
    return hot({"image": resource("OS::Glance::WebImage", **basics | properties)})


@pytest.fixture
def sandboxed(world):
    if world.sandbox is None:
        pytest.skip("a real Glance would fetch the URL")
    return world


@pytest.mark.parametrize(
    ("properties", "complaint"),
    [({"container_format": "ami"}, "must be ami"), ({"members": ["a"]}, 'visibility "shared"')],
)
def test_an_image_that_cannot_be_is_refused(world, properties, complaint):
    with pytest.raises(TemplateError, match=complaint):
        world.create(image(**properties))


def test_a_failed_download_says_why_and_can_be_mended(sandboxed):
    stack = sandboxed.create(image(location="http://images.invalid/a"), expect="CREATE_FAILED")
    assert "download failed: No such host" in stack.reason
    stack.update(image())
    assert stack.attribute("image", "show", "status") == "active"


def test_converge_undoes_changes_made_by_hand(sandboxed):
    template = image(visibility="shared", members=["a"], extra_properties={"colour": "red"})
    stack, api = sandboxed.create(template), sandboxed.cloud.api("image")
    path = f"/images/{stack.id_of('image')}"
    api.post(f"{path}/actions/deactivate")
    api.delete(f"{path}/members/a")
    api.post(f"{path}/members", {"member": "theirs"})
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    api.patch(path, [{"op": "remove", "path": "/colour"}], headers=headers)

    stack.update(template, converge=True)
    seen = stack.attribute("image", "show")
    assert (seen["status"], seen["colour"]) == ("active", "red")
    assert sorted(seen["members"]) == ["a", "theirs"]
