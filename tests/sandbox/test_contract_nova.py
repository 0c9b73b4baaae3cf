import uuid


def test_microversions(api):
    assert "itemNotFound" in api.nova("GET", f"/servers/{uuid.uuid4()}", expect=404)
    api.nova("GET", "/servers", expect=406, version="2.999")
    body = api.server_body(tags=["new"], networks=[])
    api.nova("POST", "/servers", body, 400, version="2.51")
    del body["server"]["networks"]
    assert "'networks' is a required" in str(api.nova("POST", "/servers", body, 400))


def test_a_create_is_checked_before_it_is_accepted(api):
    missing, bare = str(uuid.uuid4()), api.make("network")["id"]
    for values in (
        {"imageRef": missing},
        {"flavorRef": missing},
        {"key_name": missing},
        {"networks": [{"uuid": missing}]},
        {"networks": [{"port": missing}]},
        {"networks": [{"uuid": bare}]},
        {"user_data": "AAAA" * 16384},
        {"metadata": {"count": 1}},
        {"availability_zone": "moon"},
    ):
        assert "badRequest" in api.nova("POST", "/servers", api.server_body(**values), 400)


def test_a_server_deletes_the_ports_it_made_and_unbinds_the_others(api, admin, subnet):
    network = subnet["network_id"]
    port = api.make("port", network_id=network)["id"]
    nics = [{"port": port}, {"uuid": network, "fixed_ip": "10.77.0.77"}]
    server = api.boot(networks=nics, user_data="aGk=", tags=["a"], description="marked")
    path = f"/servers/{server['id']}"
    (addresses,) = server["addresses"].values()
    assert addresses[1]["addr"] == "10.77.0.77"
    assert (server["tags"], server["description"]) == (["a"], "marked")
    assert "OS-EXT-SRV-ATTR:user_data" not in server
    assert admin.nova("GET", path)["server"]["OS-EXT-SRV-ATTR:user_data"] == "aGk="
    api.nova("POST", "/servers", api.server_body(networks=nics[:1]), 409)
    api.nova("POST", "/servers", api.server_body(networks=nics[1:]), 400)

    api.nova("PUT", f"{path}/metadata", {"metadata": {"a": "1"}})
    merged = api.nova("POST", f"{path}/metadata", {"metadata": {"b": "2"}})
    assert merged == {"metadata": {"a": "1", "b": "2"}}

    api.destroy(server["id"])
    assert [(p["id"], p["device_id"]) for p in api.ports(f"network_id={network}")] == [(port, "")]
    query = f"/servers/detail?name=^{server['name']}$"
    assert api.nova("GET", query)["servers"] == []
    (gone,) = api.nova("GET", f"{query}&changes-since={server['created']}")["servers"]
    assert gone["status"] == "DELETED"


def test_interfaces_attach_at_once_and_detach_later(api, subnet):
    port = api.make("port", network_id=subnet["network_id"])["id"]
    server = api.boot()["id"]
    path, attachment = f"/servers/{server}/os-interface", {"interfaceAttachment": {"port_id": port}}
    api.nova("POST", path, attachment, 200)
    assert api.port(port)["device_id"] == server
    api.nova("POST", path, attachment, 409)
    assert [each["port_id"] for each in api.nova("GET", path)["interfaceAttachments"]] == [port]
    api.nova("DELETE", f"{path}/{port}", expect=202)
    api.eventually(lambda: api.port(port)["device_id"] == "")
    api.nova("GET", f"{path}/{port}", expect=404)
    api.nova("DELETE", f"{path}/{port}", expect=202)
    api.nova("DELETE", f"{path}/{uuid.uuid4()}", expect=202)


def test_actions_need_the_right_state(api):
    id = api.boot()["id"]
    path = f"/servers/{id}/action"

    def act(action, status, given=None):
        api.nova("POST", path, {action: given})
        return api.settled(id, status)

    for action in ("resume", "os-start", "confirmResize"):
        assert "conflictingRequest" in api.nova("POST", path, {action: None}, 409)
    api.nova("POST", path, {"resize": {"flavorRef": api.flavor("m1.nano")}}, 400)
    act("resize", "VERIFY_RESIZE", {"flavorRef": api.flavor("m1.tiny")})
    assert act("confirmResize", "ACTIVE")["flavor"]["original_name"] == "m1.tiny"
    image = api.image("tmpl")
    rebuilt = act("rebuild", "ACTIVE", {"imageRef": image, "user_data": "aGk="})
    assert rebuilt["image"]["id"] == image
    act("suspend", "SUSPENDED")
    api.nova("POST", path, {"rebuild": {"imageRef": image}}, 409)
    act("resume", "ACTIVE")
    act("os-stop", "SHUTOFF")


def test_a_server_group_lists_its_members(api):
    body = {"server_group": {"name": api.name(), "policy": "affinity"}}
    id = api.nova("POST", "/os-server-groups", body, 200)["server_group"]["id"]
    api.later("compute", "DELETE", f"/os-server-groups/{id}")
    server = api.boot(hints={"group": id})
    old = api.nova("GET", f"/os-server-groups/{id}", version="2.15")["server_group"]
    assert (old["policies"], old["members"]) == (["affinity"], [server["id"]])


def test_key_pairs_are_imported_and_no_longer_generated(api):
    default, name = api.nova("GET", "/os-keypairs/default")["keypair"], api.name()
    api.nova("POST", "/os-keypairs", {"keypair": {"name": name}}, 400)
    api.nova("POST", "/os-keypairs", {"keypair": {"name": name, "public_key": "junk"}}, 400)
    body = {"keypair": {"name": name, "public_key": default["public_key"]}}
    made = api.nova("POST", "/os-keypairs", body, 201)["keypair"]
    api.later("compute", "DELETE", f"/os-keypairs/{name}")
    assert made["fingerprint"] == default["fingerprint"]
    api.nova("POST", "/os-keypairs", body, 409)


def test_the_quota_refuses_in_novas_words(api, admin):
    path = f"/os-quota-sets/{api.project_id}"
    before = admin.nova("GET", f"{path}/detail")["quota_set"]["instances"]
    used = before["in_use"]
    admin.later("compute", "PUT", path, {"quota_set": {"instances": before["limit"]}})
    api.nova("PUT", path, {"quota_set": {"instances": used}}, 403)
    admin.nova("PUT", path, {"quota_set": {"instances": used, "force": True}})
    assert api.nova("POST", "/servers", api.server_body(), 403)["forbidden"]["message"] == (
        f"Quota exceeded for instances: Requested 1, but already used {used} of {used} instances"
    )
