import json

import pytest
from support.hosting import hosted
from support.templates import autoscaling, dummy, hot, resource
from support.world import eventually

from stoker.api.policy import Policy
from stoker.cloud.connection import Connection, load_settings
from stoker.cloud.trusts import ManyProjects

NETWORK = hot({"net": resource("OS::Neutron::Net", name="mine")})
FLAVOR = hot({"flavor": resource("OS::Nova::Flavor", ram=1, vcpus=1)})
HOOK = {"resource_registry": {"resources": {"net": {"hooks": "pre-create"}}}}


@pytest.fixture
def host(tmp_path):
    with hosted(tmp_path) as host:
        yield host


def trustors(host):
    return sorted(trust["trustor_user_id"] for trust in host.trusts())


def user(host, name):
    return host.cloud(name).access.user_id


def paused(api):
    url = api.create(NETWORK, environment=HOOK, expect="CREATE_IN_PROGRESS")
    events = url + "/events"
    eventually(lambda: "paused" in str(api.get(events)), "the hook is reached")
    return url


def go_on(api, url):
    api.call("POST", url + "/resources/net/signal", {"unset_hook": "pre-create"})


def test_a_tree_has_one_trust_which_follows_the_last_update(host, api):
    url = api.create(NETWORK)
    assert "mine" in [each["name"] for each in host.sandbox.objects("networks")]
    first = host.trusts()
    api.update(url, NETWORK)
    assert host.trusts() == first

    colleague = host.client("sandbox-colleague")
    colleague.update(url, NETWORK)
    assert trustors(host) == [user(host, "sandbox-colleague")]
    api.delete(url)
    assert host.trusts() == []


def test_a_busy_tree_keeps_the_earlier_trust_until_it_rests(host, api):
    url, colleague = paused(api), host.client("sandbox-colleague")
    assert api.error("POST", url + "/snapshots", {})[0] == 409
    assert colleague.error("POST", url + "/snapshots", {})[0] == 409
    assert trustors(host) == [user(host, "sandbox")]
    colleague.update(url, NETWORK)
    assert len(host.trusts()) == 2
    colleague.update(url, NETWORK)
    assert trustors(host) == [user(host, "sandbox-colleague")]


def test_tokens_that_expire_midway_do_not_fail_the_operation(host, api):
    url = paused(api)
    api.get("/resource_types")
    host.sandbox.expire_tokens()
    go_on(api, url)
    api.wait(url, "CREATE_COMPLETE")


def test_a_dead_trust_fails_visibly_and_an_update_renews_it(host, api):
    url = paused(api)
    host.cloud("sandbox").api("identity").delete(f"/OS-TRUST/trusts/{host.trusts()[0]['id']}")
    go_on(api, url)
    assert "credential is no longer valid" in api.wait(url, "CREATE_FAILED")["stack_status_reason"]
    api.update(url, NETWORK)


def test_an_application_credential_drives_a_stack_with_its_token(host, api):
    application = host.application("member")
    url = application.create(NETWORK)
    assert host.trusts() == []
    api.update(url, NETWORK)
    application.update(url, hot({}))
    assert trustors(host) == [user(host, "sandbox")]
    application.delete(url)
    assert host.trusts() == []


def test_a_trusts_token_is_taken_as_when_one_stack_makes_another(host):
    host.sandbox.set_orchestration_url(host.url)
    api = host.client()
    url = api.create(hot({"other": resource("OS::Heat::Stack", template=json.dumps(NETWORK))}))
    assert len(api.get("/stacks")["stacks"]) == 2
    api.delete(url)
    assert (api.get("/stacks")["stacks"], host.trusts()) == ([], [])


def test_an_administrator_reaches_every_project(host, api):
    url, admin = api.create(hot({})), host.client("sandbox-admin")
    (listed,) = admin.get("/stacks", global_tenant=True)["stacks"]
    assert listed["project"] == api.project_id
    assert api.error("GET", "/stacks", global_tenant=True)[0] == 403
    admin.update(url, hot({"port": resource("OS::Neutron::Port", network="private", name="new")}))
    assert "new" in [each["name"] for each in host.sandbox.objects("ports")]
    assert trustors(host) == [user(host, "sandbox")]
    admin.delete(url)
    assert admin.get("/services")["services"][0]["status"] == "up"
    assert api.error("GET", "/services")[0] == 403
    assert api.error("POST", "/stacks", {"stack_name": "f", "template": FLAVOR})[0] == 403


def test_a_nested_stack_lends_nobody_its_roots_roles(host):
    admin, member = host.client("sandbox-admin"), host.application("member", "sandbox-admin")
    url = admin.create(hot({"group": resource("OS::Heat::ResourceGroup", resource_def=dummy())}))
    nested = admin.get(url + "/resources/group")["resource"]["links"][-1]["href"]
    assert member.error("PUT", nested, {"template": NETWORK})[:2] == (403, "Forbidden")


@pytest.mark.parametrize("kind", ["Config", "Deployment"])
def test_adopting_another_projects_software_leaves_it_with_its_owner(host, api, kind):
    config = api.call("POST", "/software_configs", {"config": "private"})["software_config"]
    wanted = {"config_id": config["id"], "server_id": "web", "input_values": {"a": "private"}}
    deployment = api.call("POST", "/software_deployments", wanted)["software_deployment"]
    records = [f"/software_deployments/{deployment['id']}", f"/software_configs/{config['id']}"]
    before = list(map(api.get, records))

    def template(**more):
        silent = {"server": "web", "signal_transport": "NO_SIGNAL"} if kind == "Deployment" else {}
        return hot({"it": resource(f"OS::Heat::Software{kind}", **silent, **more)})

    other, named = host.client("sandbox-alt"), config if kind == "Config" else deployment
    data = {"template": template(), "resources": {"it": {"resource_id": named["id"]}}}
    ends_as = "ADOPT_FAILED" if kind == "Config" else "ADOPT_COMPLETE"
    url = other.create(None, adopt_stack_data=data, expect=ends_as)
    assert "private" not in str(other.get(url + "/resources/it"))
    if kind == "Deployment":
        other.update(url, template(name="again"), expect="UPDATE_FAILED")
    other.delete(url)
    assert list(map(api.get, records)) == before

    other.create(None, adopt_stack_data=data, expect=ends_as)
    for record in records:
        api.call("DELETE", record, expect=204)


def test_calls_for_a_user_have_the_service_users_tls_settings_and_interface(host, api, tmp_path):
    (authority := tmp_path / "ca.pem").touch()
    config = host.sandbox.cloud_config("sandbox-service") | {"cacert": str(authority)}
    tenancy = ManyProjects(Connection(load_settings(**config, interface="internal")))
    caller = tenancy.identify(api.token)
    stored = tenancy.of(host.service.find_stack(caller, api.create(hot({})).rpartition("/")[2]))
    for connection in tenancy.for_caller(caller), stored:
        assert connection.project_id == api.project_id
        assert connection.session.verify == str(authority)
        assert connection.settings.get_interface("network") == "internal"


def test_an_operators_limits_and_policy(tmp_path):
    (policy := tmp_path / "policy.yaml").write_text(
        '"stacks:delete": "role:admin and project_id:%(project_id)s"\n'
        '"stacks:update_patch": "rule:deny_everybody"\n'
        '"stacks:update_no_change": "role:member"\n'
        '"resource_types:OS::Neutron::*": "rule:project_admin"\n'
        '"resource_types:OS::Nova::Flavor": ""\n'
    )
    options = {"policy_file": policy, "max_request_bytes": 2000}
    with hosted(tmp_path, options=options, stacks_per_project=1) as host:
        api = host.client()
        url = api.create(hot({}))
        second = api.error("POST", "/stacks", {"stack_name": "b", "template": hot({})})
        assert second[:2] == (400, "RequestLimitExceeded")
        assert len(host.trusts()) == 1
        host.client("sandbox-alt").create(hot({}))
        assert api.error("POST", "/validate", {"template": "#" * 2000})[1] == "RequestLimitExceeded"

        assert api.error("PATCH", url, {"tags": "new"})[0] == 403
        api.update(url, None, method="PATCH", parameters={}, environment={"parameters": {}})
        assert api.error("PUT", url, {"template": NETWORK})[0] == 403
        api.call("POST", "/validate", {"template": FLAVOR})
        assert api.error("DELETE", url)[0] == 403
        host.client("sandbox-admin").delete(url)


@pytest.mark.parametrize("text", ["[1", "- a", "a: 1", "a: 'rule:missing'", "a: 'rule:a'"])
def test_an_unsound_policy_file_is_refused(tmp_path, text):
    (policy := tmp_path / "policy.yaml").write_text(text)
    with pytest.raises(ValueError, match="policy"):
        Policy(policy, shared_credentials=False)


def test_one_project_alone_is_served_without_multi_tenant(tmp_path):
    with hosted(tmp_path, multi_tenant=False) as host:
        api, reader = host.client(), host.application("reader")
        url = api.create(NETWORK)
        assert reader.get(url)["stack"]["stack_status"] == "CREATE_COMPLETE"
        assert reader.error("POST", url + "/actions", {"check": None})[0] == 403
        assert reader.error("POST", url + "/resources/net/signal")[0] == 403
        for name in "sandbox-alt", "sandbox-admin":
            assert host.client(name).error("GET", "/stacks")[0] == 403
            assert host.client(name).error("GET", url)[0] == 403

        host.sandbox.clear_calls()
        api.get("/stacks")
        assert host.sandbox.calls == []  # its token is remembered


@pytest.mark.parametrize(("proxy", "believed"), [("127.0.0.0/8", True), ("192.0.2.0/24", False)])
def test_forwarded_headers_count_only_from_a_trusted_proxy(tmp_path, proxy, believed):
    headers = {"Proto": "https", "Host": "forged.test, cloud.test", "Prefix": "/heat/"}
    with hosted(tmp_path, options={"trusted_proxies": (proxy,)}) as host:
        forwarded = {f"X-Forwarded-{name}": text for name, text in headers.items()}
        (version,) = host.client().send("GET", host.url, headers=forwarded).json()["versions"]
        base = "https://cloud.test/heat" if believed else host.url
        assert version["links"][0]["href"] == f"{base}/v1/"


def test_healing_and_scaling_lend_nobody_the_stacks_roles(host):
    admin, member = host.client("sandbox-admin"), host.application("member", "sandbox-admin")
    url = admin.create(hot(autoscaling(dummy(), 1)))
    assert member.error("PUT", url + "/healing", {"every": 60})[:2] == (403, "Forbidden")
    resize = {"group": "group", "size": 2}
    assert member.error("POST", url + "/scale", resize)[:2] == (403, "Forbidden")
    assert admin.send("POST", url + "/scale", resize).status_code == 202
