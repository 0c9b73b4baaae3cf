import uuid

import requests


def validate(api, token, expect):
    headers = {"X-Subject-Token": token}
    return api.call("identity", "GET", "/auth/tokens", expect=expect, headers=headers)


def log_in(api, method, proof):
    url = f"{api.connection.session.auth.auth_url}/auth/tokens"
    body = {"auth": {"identity": {"methods": [method], method: proof}}}
    return requests.post(url, json=body, timeout=30)


def test_a_member_validates_only_its_own_tokens(api, admin):
    mine = api.connection.auth_token
    token = validate(api, mine, 200)["token"]
    assert {role["name"] for role in token["roles"]} == {"member", "reader"}
    assert validate(admin, mine, 200)["token"]["project"]["id"] == api.project_id
    validate(api, admin.connection.auth_token, 403)
    validate(api, "nonsense", 404)


def test_a_member_sees_only_its_own_project(api):
    api.call("identity", "GET", "/projects", expect=403)
    api.call("identity", "GET", f"/projects/{api.project_id}", expect=200)


def test_an_application_credential_logs_in_until_it_is_deleted(api):
    path = f"/users/{api.connection.current_user_id}/application_credentials"
    body = {"application_credential": {"name": api.name(), "roles": [{"name": "reader"}]}}
    made = api.call("identity", "POST", path, body, 201)["application_credential"]
    api.later("identity", "DELETE", f"{path}/{made['id']}")
    proof = {"id": made["id"], "secret": made["secret"]}
    token = log_in(api, "application_credential", proof).json()["token"]
    assert [role["name"] for role in token["roles"]] == ["reader"]
    assert log_in(api, "application_credential", proof | {"secret": "no"}).status_code == 401
    api.clean_up()
    assert log_in(api, "application_credential", proof).status_code == 404


def test_images(api):
    api.call("image", "GET", f"/images/{uuid.uuid4()}", expect=404)
    api.call("image", "DELETE", f"/images/{api.image('cirros')}", expect=403)
    api.call("image", "POST", "/images", {"visibility": "public"}, 403)
    image = api.call("image", "POST", "/images", {"name": api.name()}, 201)
    path = f"/images/{image['id']}"
    api.later("image", "DELETE", path)
    assert (image["status"], api.image(image["name"])) == ("queued", image["id"])
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    patch = [{"op": "add", "path": "/colour", "value": "red"}]
    assert api.call("image", "PATCH", path, patch, headers=headers)["colour"] == "red"
    api.nova("POST", "/servers", api.server_body(imageRef=image["id"]), 400)


def test_a_deleted_images_id_is_not_given_again(api):
    wanted = {"id": str(uuid.uuid4()), "name": api.name()}
    api.call("image", "POST", "/images", wanted, 201)
    api.call("image", "DELETE", f"/images/{wanted['id']}", expect=204)
    api.call("image", "POST", "/images", wanted, 409)
