"""Who the console lets in, seen from HTTP."""

import pytest
import requests
from support.console import console

from stoker.sandbox.server import Sandbox

OWN = {"X-Stoker-Console": "1"}
DEMO = {"method": "password", "user": "demo", "secret": "secret"}
NOTHING = {"heat_template_version": "2021-04-16"}


class Browser:
    """It keeps the cookie itself, to show it to any node."""

    def __init__(self, host, cookie=None):
        self.url, self.cookie = f"{host.url}/console", cookie

    def send(self, method, path, body=None, headers=OWN):
        with requests.Session() as session:
            session.trust_env = False
            options = {"json": body, "headers": headers, "allow_redirects": False}
            cookies = {"stoker_session": self.cookie} if self.cookie else {}
            return session.request(method, self.url + path, cookies=cookies, **options)

    def sign_in(self, **given):
        response = self.send("POST", "/session", DEMO | given)
        assert response.status_code == 200, response.text
        self.cookie = response.cookies["stoker_session"]
        return self

    def listing(self, **headers):
        return self.send("GET", "/api/stacks", headers=OWN | headers).status_code


@pytest.fixture(scope="module")
def cloud():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def host(tmp_path_factory, cloud):
    with console(tmp_path_factory.mktemp("state"), cloud, console_hosts=["ops.test"]) as host:
        yield host


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with console(tmp_path_factory.mktemp("state")) as host:
        yield host


def application(host, role):
    cloud = host.cloud("sandbox")
    wanted = {"application_credential": {"name": f"a-{role}", "roles": [{"name": role}]}}
    path = f"/users/{cloud.access.user_id}/application_credentials"
    made = cloud.api("identity").post(path, wanted)["application_credential"]
    return {"method": "application_credential", "user": made["id"], "secret": made["secret"]}


def test_pages_are_served_under_a_strict_policy(host):
    browser = Browser(host)
    assert browser.send("GET", "").headers["Location"] == "console/"
    for path, kind in {"/": "html", "/js/main.js": "javascript", "/api/stacks": "json"}.items():
        headers = browser.send("GET", path).headers
        policy = headers["Content-Security-Policy"]
        assert kind in headers["Content-Type"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
    for path in "/nothing.js", "/js", "/%2e%2e%2fapp.py", "/%00":
        assert browser.send("GET", path).status_code == 404


def test_a_real_cloud_needs_a_sign_in_even_on_loopback(host):
    browser = Browser(host)
    assert browser.send("GET", "/session").json()["session"] is None
    assert browser.listing() == 401
    assert browser.listing(**{"X-Auth-Token": host.client().token}) == 401
    assert browser.sign_in().listing() == 200
    assert browser.send("GET", "/session").json()["session"] == {"user": "demo", "project": "demo"}


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ({"secret": "hunter2"}, 401),
        ({"user": "alt"}, 401),
        ({"user": "alt", "project": "alt"}, 403),
        ({"method": "application_credential"}, 401),
        ({"auth_url": "http://127.0.0.1/v3"}, 400),
        ({"secret": ["hunter2"]}, 400),
        ({"secret": "hunter2" * 9000}, 400),
    ],
)
def test_a_bad_sign_in_gets_no_session(host, given, status):
    response = Browser(host).send("POST", "/session", DEMO | given)
    assert response.status_code == status
    assert "Set-Cookie" not in response.headers and "hunter2" not in response.text


def test_the_cookie_is_out_of_scripts_and_other_sites_reach(host):
    def flags(**headers):
        cookie = Browser(host).send("POST", "/session", DEMO, OWN | headers).headers["Set-Cookie"]
        return set(cookie.split("; ")[1:])

    assert flags() == {"HttpOnly", "SameSite=strict"}
    assert "Secure" in flags(**{"Origin": "https://ops.test", "Sec-Fetch-Site": "same-origin"})


def test_a_cookie_that_was_not_issued_is_no_session(host, embedded):
    good, foreign = Browser(host).sign_in().cookie, Browser(embedded).sign_in().cookie
    for cookie in good[:-4], good[::-1], "x", "%", foreign:
        assert Browser(host, cookie).listing() == 401


def test_the_apis_rules_apply(host):
    reader = Browser(host).sign_in(**application(host, "reader"))
    body = {"stack_name": "ruled", "template": NOTHING}
    assert reader.listing() == 200
    assert reader.send("POST", "/api/stacks", body).status_code == 403
    assert Browser(host).sign_in().send("POST", "/api/stacks", body).status_code == 201


@pytest.mark.parametrize(
    "headers",
    [
        {},
        OWN | {"Origin": "http://elsewhere.test"},
        OWN | {"Origin": "null"},
        OWN | {"Sec-Fetch-Site": "cross-site"},
        OWN | {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_sites_request_does_nothing(host, embedded, headers):
    body = {"stack_name": "forged", "template": NOTHING}
    for each, browser in (host, Browser(host).sign_in()), (embedded, Browser(embedded)):
        for request in ("POST", "/api/stacks", body), ("POST", "/session", DEMO):
            assert browser.send(*request, headers).status_code == 403
        assert browser.send("DELETE", "/session", None, headers).status_code == 403
        preflight = browser.send("OPTIONS", "/api/stacks", None, headers)
        assert "Access-Control-Allow-Origin" not in preflight.headers
        assert each.client().get("/stacks", name="forged")["stacks"] == []


def test_a_foreign_host_name_is_refused(host, embedded):
    for browser in Browser(host).sign_in(), Browser(embedded):
        for name in "rebound.test", "127.0.0.1.rebound.test", "rebound.test@localhost":
            assert browser.listing(Host=name) == 403
            assert browser.send("GET", "/", headers={"Host": name}).status_code == 403
        assert browser.listing(Host="localhost:9000") == 200
    assert Browser(host).sign_in().listing(Host="OPS.test:8004") == 200


def test_the_embedded_sandbox_is_open_only_to_this_machine(embedded):
    browser = Browser(embedded)
    assert browser.send("GET", "/session").json()["sandbox"]
    assert browser.listing() == 200
    assert browser.listing(**{"X-Forwarded-For": "192.0.2.1"}) == 401
    assert browser.listing(Host="192.0.2.1") == 401


@pytest.mark.parametrize(
    "exposed",
    [{"bind": ["0.0.0.0"]}, {"public_url": "https://ops.test"}, {"trusted_proxies": ["127.0.0.1"]}],
)
def test_a_sandbox_that_others_may_reach_needs_a_sign_in(tmp_path, exposed):
    with console(tmp_path, **exposed) as host:
        assert Browser(host).listing() == 401


def test_a_session_outlasts_a_restart_and_ends_at_sign_out(tmp_path, cloud):
    with console(tmp_path, cloud) as first:
        kept, ended = Browser(first).sign_in(), Browser(first).sign_in()
        assert "Max-Age=0" in ended.send("DELETE", "/session").headers["Set-Cookie"]
    with console(tmp_path, cloud) as second:
        assert Browser(second, kept.cookie).listing() == 200
        assert Browser(second, ended.cookie).listing() == 401


def test_each_project_sees_its_own_and_a_sign_out_strands_no_stack(tmp_path, cloud):
    with console(tmp_path, cloud, multi_tenant=True) as host:
        assert Browser(host).send("POST", "/session", DEMO).status_code == 400
        # It can make no trust, so the stack works with the session's token.
        member = Browser(host).sign_in(**application(host, "member"))
        body = {"stack_name": "mine", "template": NOTHING}
        stack_id = member.send("POST", "/api/stacks", body).json()["stack"]["id"]
        other = Browser(host).sign_in(user="alt", project="alt")
        assert member.send("GET", f"/api/stacks/mine/{stack_id}/graph").status_code == 200
        assert other.send("GET", f"/api/stacks/mine/{stack_id}/graph").status_code == 404
        cloud.clear_calls()
        member.send("DELETE", "/session")
        assert not [call for call in cloud.calls if call.method == "DELETE"]
        other.send("DELETE", "/session")
        assert [call for call in cloud.calls if call.method == "DELETE"]
