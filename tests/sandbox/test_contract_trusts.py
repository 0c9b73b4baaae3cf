import pytest
import requests

TRUSTS = "/OS-TRUST/trusts"


def keystone(api, method, path, token=None, body=None, subject=None):
    url = api.connection.session.auth.auth_url + path
    return requests.request(
        method,
        url,
        json=body,
        headers={"X-Auth-Token": token, "X-Subject-Token": subject},
        timeout=30,
    )


def exchange(api, token, trust):
    identity = {"methods": ["token"], "token": {"id": token}}
    auth = {"identity": identity, "scope": {"OS-TRUST:trust": {"id": trust["id"]}}}
    return keystone(api, "POST", "/auth/tokens", body={"auth": auth})


@pytest.fixture
def wanted(api, admin):
    return {
        "trustor_user_id": api.connection.current_user_id,
        "trustee_user_id": admin.connection.current_user_id,
        "project_id": api.project_id,
        "roles": [{"name": "member"}],
        "impersonation": True,
    }


def test_the_trustee_acts_as_the_trustor_until_the_trust_is_deleted(api, admin, wanted):
    trust = api.call("identity", "POST", TRUSTS, {"trust": wanted}, 201)["trust"]
    api.later("identity", "DELETE", path := f"{TRUSTS}/{trust['id']}")
    assert exchange(api, api.connection.auth_token, trust).status_code == 403

    granted = exchange(api, admin.connection.auth_token, trust)
    token, facts = granted.headers["X-Subject-Token"], granted.json()["token"]
    assert (facts["user"]["id"], facts["project"]["id"]) == (
        api.connection.current_user_id,
        api.project_id,
    )
    assert {role["name"] for role in facts["roles"]} == {"member", "reader"}
    assert keystone(api, "POST", TRUSTS, token, {"trust": wanted}).status_code == 403
    for asker, status in (token, 403), (admin.connection.auth_token, 200):
        assert keystone(api, "GET", "/auth/tokens", asker, subject=token).status_code == status

    assert keystone(api, "DELETE", path, token).status_code == 204
    assert exchange(api, admin.connection.auth_token, trust).status_code == 401


@pytest.mark.parametrize("unrestricted", [False, True])
def test_an_application_credential_makes_no_trust(api, wanted, unrestricted):
    path = f"/users/{api.connection.current_user_id}/application_credentials"
    body = {"application_credential": {"name": api.name(), "unrestricted": unrestricted}}
    made = api.call("identity", "POST", path, body, 201)["application_credential"]
    api.later("identity", "DELETE", f"{path}/{made['id']}")
    proof = {"id": made["id"], "secret": made["secret"]}
    identity = {"methods": ["application_credential"], "application_credential": proof}
    login = keystone(api, "POST", "/auth/tokens", body={"auth": {"identity": identity}})
    reply = keystone(api, "POST", TRUSTS, login.headers["X-Subject-Token"], {"trust": wanted})
    if reply.ok:
        api.later("identity", "DELETE", f"{TRUSTS}/{reply.json()['trust']['id']}")
    assert reply.status_code == 403
