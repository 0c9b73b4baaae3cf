import uuid

import pytest


class Storage:
    def __init__(self, api):
        self.api = api

    def call(self, method, path, body=None, expect=None, version="3.63"):
        headers = {"OpenStack-API-Version": f"volume {version}"}
        return self.api.call("block_storage", method, path, body, expect, headers=headers)

    def make(self, kind="volume", **values):
        id = self.call("POST", f"/{kind}s", {kind: values}, 202)[kind]["id"]
        self.api.undo.append(lambda: self.remove(kind, id))
        return self.until(id, "available", kind)

    def until(self, id, status, kind="volume"):
        def probe():
            seen = self.call("GET", f"/{kind}s/{id}")[kind]
            return seen["status"] == status and seen

        return self.api.eventually(probe)

    def remove(self, kind, id):
        cinder, path = self.api.connection.block_storage, f"/{kind}s/{id}"
        self.api.eventually(lambda: cinder.delete(path).status_code == 404)

    def act(self, id, expect, version="3.63", **action):
        body = {f"os-{name}": arguments for name, arguments in action.items()}
        self.call("POST", f"/volumes/{id}/action", body, expect, version)


@pytest.fixture
def cinder(api):
    api.endpoint("block-storage")
    return Storage(api)


def test_a_create_is_checked_before_it_is_accepted(cinder):
    missing = str(uuid.uuid4())
    assert "itemNotFound" in cinder.call("GET", f"/volumes/{missing}", expect=404)
    cinder.call("GET", "/volumes", expect=406, version="3.999")
    for values, status in (
        ({"size": 0}, 400),
        ({"size": 1, "metadata": {"a": 1}}, 400),
        ({"size": 1, "availability_zone": "moon"}, 400),
        ({"size": 1, "imageRef": missing}, 400),
        ({"size": 1, "volume_type": "missing"}, 404),
        ({"snapshot_id": missing}, 404),
    ):
        cinder.call("POST", "/volumes", {"volume": values}, status)
    cinder.call("POST", "/types", {"volume_type": {"name": missing}}, 403)


def test_a_volume_grows_and_changes_type(cinder):
    id = cinder.make(size=1, metadata={"a": "b"})["id"]
    cinder.act(id, 400, extend={"new_size": 1})
    cinder.act(id, 202, extend={"new_size": 2})
    assert cinder.until(id, "available")["size"] == 2
    cinder.act(id, 202, retype={"new_type": "multiattach"})
    assert cinder.until(id, "available")["multiattach"] is True
    cinder.act(id, 202, update_readonly_flag={"readonly": True})
    cinder.call("PUT", f"/volumes/{id}/metadata", {"metadata": {"c": "d"}})
    assert cinder.until(id, "available")["metadata"] == {"c": "d", "readonly": "True"}


def test_a_snapshot_ties_a_volume_down_and_a_backup_outlives_it(cinder):
    id = cinder.make(size=2)["id"]
    snapshot = cinder.make("snapshot", volume_id=id)["id"]
    cinder.call("DELETE", f"/volumes/{id}", expect=400)
    cinder.call("POST", "/volumes", {"volume": {"snapshot_id": snapshot, "size": 1}}, 400)
    cinder.remove("snapshot", snapshot)

    backup = cinder.make("backup", volume_id=id)["id"]
    cinder.remove("volume", id)
    (listed,) = cinder.call("GET", f"/backups/detail?volume_id={id}")["backups"]
    assert (listed["id"], listed["size"]) == (backup, 2)
    small = {"restore": {"volume_id": cinder.make(size=1)["id"]}}
    cinder.call("POST", f"/backups/{backup}/restore", small, 400)


def test_a_quota_refuses_with_413(cinder, admin):
    path, quotas = f"/os-quota-sets/{admin.project_id}", Storage(admin)
    before = quotas.call("GET", path)["quota_set"]["snapshots"]
    id = quotas.make(size=1)["id"]
    admin.later("block_storage", "PUT", path, {"quota_set": {"snapshots": before}})
    cinder.call("PUT", path, {"quota_set": {"snapshots": 0}}, 403)
    quotas.call("PUT", path, {"quota_set": {"snapshots": 0}})
    assert "overLimit" in quotas.call("POST", "/snapshots", {"snapshot": {"volume_id": id}}, 413)


def test_an_attached_volume_is_the_servers_until_it_is_detached(api, cinder):
    id, server = cinder.make(size=1)["id"], api.boot()["id"]
    path, wanted = f"/servers/{server}/os-volume_attachments", {"volumeId": id}
    api.nova("POST", path, {"volumeAttachment": wanted | {"device": "junk"}}, 400, "2.90")
    api.nova("POST", path, {"volumeAttachment": wanted}, 200, "2.90")
    (attachment,) = cinder.until(id, "in-use")["attachments"]
    assert attachment["server_id"] == server
    for status in ("in-use", "available"):
        listed = cinder.call("GET", f"/volumes?status={status}")["volumes"]
        assert (id in [it["id"] for it in listed]) == (status == "in-use")
    api.nova("POST", path, {"volumeAttachment": wanted}, 400, "2.90")
    cinder.call("DELETE", f"/volumes/{id}", expect=400)
    cinder.act(id, 400, update_readonly_flag={"readonly": True})
    cinder.act(id, 400, "3.41", extend={"new_size": 2})

    api.nova("DELETE", f"{path}/{id}", expect=202)
    assert cinder.until(id, "available")["attachments"] == []
    api.eventually(lambda: api.nova("GET", path)["volumeAttachments"] == [])


def test_a_server_boots_from_a_volume_and_deletes_it_if_asked(api, cinder):
    blank = cinder.make(size=1)["id"]
    given = {"source_type": "volume", "destination_type": "volume", "uuid": blank}
    body = api.server_body(imageRef="", block_device_mapping_v2=[given | {"boot_index": 0}])
    assert "not bootable" in str(api.nova("POST", "/servers", body, 400))

    root = {"source_type": "image", "uuid": api.image("cirros"), "volume_size": 1}
    root = given | root | {"boot_index": 0, "delete_on_termination": True}
    server = api.boot(imageRef="", block_device_mapping_v2=[root, given | {"boot_index": -1}])
    (made,) = {it["id"] for it in server["os-extended-volumes:volumes_attached"]} - {blank}
    assert server["image"] == ""
    api.nova("DELETE", f"/servers/{server['id']}/os-volume_attachments/{made}", expect=400)

    api.destroy(server["id"])
    cinder.until(blank, "available")
    api.eventually(lambda: api.connection.block_storage.get(f"/volumes/{made}").status_code == 404)
