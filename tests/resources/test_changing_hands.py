"""Stacks of a shared service that pass from one user, or one token, to the next."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from support.hosting import hosted
from support.http import Client
from support.servers import node, nova
from support.templates import attr, hot, ref
from support.world import eventually

from stoker.cloud.errors import Unavailable

pytestmark = pytest.mark.slow

KEYED = {"key": nova("KeyPair", name="team", save_private_key=True)}
OUTPUTS = {"public": attr("key", "public_key"), "private": attr("key", "private_key")}


@pytest.fixture
def host(tmp_path):
    with hosted(tmp_path) as host:
        yield host


def key_of(host, user):
    reply = host.cloud(user).api("compute").read("/os-keypairs/team")
    return reply and reply["keypair"]["public_key"]


def test_a_colleague_gets_a_copy_of_the_very_same_key_pair(host):
    maker, colleague = host.client(), host.client("sandbox-colleague")
    url = maker.create(hot(KEYED, OUTPUTS))
    outputs = maker.get(url)["stack"]["outputs"]
    grown = hot(KEYED | {"server": node(key_name=ref("key"))}, OUTPUTS)
    assert colleague.update(url, grown)["outputs"] == outputs
    assert key_of(host, "sandbox-colleague") == key_of(host, "sandbox") is not None

    host.sandbox.clear_calls()
    maker.update(url, grown)
    assert [call for call in host.sandbox.writes() if call.service != "identity"] == []
    maker.update(url, hot({}))
    assert key_of(host, "sandbox") is None
    assert "keeps the key pair" in str(maker.get(url + "/events"))


def test_a_colleagues_own_key_of_that_name_is_never_deleted(host):
    url, colleague = host.client().create(hot(KEYED)), host.client("sandbox-colleague")
    host.cloud("sandbox-colleague").api("compute").post(
        "/os-keypairs", {"keypair": {"name": "team"}}
    )
    own = key_of(host, "sandbox-colleague")
    colleague.delete(url)
    assert key_of(host, "sandbox-colleague") == own


def test_a_stack_outlasts_the_token_of_an_application_credential(host):
    cloud, ends = host.cloud("sandbox"), time.time() + 3
    keystone, path = cloud.api("identity"), f"/users/{cloud.user_id}/application_credentials"
    wanted = {"name": "brief", "expires_at": datetime.fromtimestamp(ends, UTC).isoformat()}
    made = keystone.post(path, {"application_credential": wanted})["application_credential"]
    proof = {"id": made["id"], "secret": made["secret"]}
    identity = {"methods": ["application_credential"], "application_credential": proof}
    login = keystone.send("POST", "/auth/tokens", json={"auth": {"identity": identity}})
    held = {"token": login.headers["X-Subject-Token"], "expires": ends}
    api, tenancy = host.client(), host.service.tenancy
    stack = host.service.find_stack(tenancy.identify(api.token), api.create(hot({})).split("/")[-1])
    stack = replace(stack, credential=held)

    eventually(lambda: time.time() > ends)
    assert tenancy.of(stack).api("network").post("/networks", {"network": {}})
    assert (
        Client(host.url, held["token"], cloud.project_id).send("GET", "/stacks").status_code == 401
    )

    host.sandbox.expire_tokens()  # which also revokes them
    with pytest.raises(Unavailable):
        tenancy.of(stack).api("network").get("/networks")
