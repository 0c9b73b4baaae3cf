"""The console in Chromium."""

import contextlib
import re
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from support.console import EXAMPLES, console, page_of, web_tier

from stoker.sandbox.server import Sandbox

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"
SERVER = {
    "type": "OS::Nova::Server",
    "properties": {
        "image": "cirros",
        "flavor": "m1.nano",
        "networks": [{"allocate_network": "none"}],
    },
}
TABS = ("Timeline", "Resources", "Events", "Outputs", "Parameters", "Drift", "History", "Graph")


def template(resources, **sections):
    return {"heat_template_version": "2021-04-16", "resources": resources, **sections}


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def link(within, name):
    return within.get_by_role("link", name=name, exact=True)


def rows(page, table):
    return page.get_by_role("table", name=table, exact=True).locator("tbody tr")


def status(page):
    return page.locator(".title .badge")


def open_tab(page, name):
    link(page.locator(".tabs"), name).click()
    expect(page.locator(".tabs [aria-current]")).to_have_text(name)
    expect(page.get_by_text("Loading…")).to_have_count(0)


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError("The keyboard does not reach it")


@pytest.fixture(scope="module")
def shop(host):
    return web_tier(host.client(), cooldown=0, max_size=3)


def test_a_group_is_reached_from_the_list_and_scaled(page, host, shop):
    api = host.client()
    page.goto(f"{host.url}/console")
    link(page, "shop").click()
    network, subnet = (page.locator(".node", has_text=it) for it in ("Neutron::Net", "Subnet"))
    assert network.bounding_box()["y"] < subnet.bounding_box()["y"]
    link(page, "Open servers").click()
    expect(rows(page, "Members")).to_have_count(2)

    for _ in range(2):
        api.call("POST", f"{shop}/resources/grow/signal", {})
    expect(rows(page, "Alarms")).to_contain_text(["Clamped at 3", "Applied (2 to 3)"])
    expect(page.locator(".chart")).to_have_attribute("aria-label", re.compile("now 3"))

    victim = rows(page, "Members").nth(1).locator(".name").inner_text()
    page.get_by_label(f"Choose {victim}").check()
    button(page, "Remove 1 chosen").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"{victim} will be deleted")
    button(page, "Remove and scale").click()
    expect(rows(page, "Members")).to_have_count(2)
    expect(link(page, victim)).to_have_count(0)

    rows(page, "Members").first.get_by_role("link").click()
    expect(page.locator(".node")).to_have_count(4)
    expect(page.locator(".crumbs a")).to_have_text(["Stacks", "shop", "servers"])


def test_a_plan_is_reviewed_applied_and_rolled_back(page, host):
    api, dialog = host.client(), page.get_by_role("dialog")
    page.goto(f"{host.url}/console/#/new")
    page.get_by_label("Name", exact=True).fill("planned")
    page.get_by_label("Or a folder").set_input_files(EXAMPLES / "web-tier")
    page.get_by_label("max_size").fill("4")
    button(page, "Review the plan").click()
    expect(page.locator("#result")).to_contain_text("2 members alike")
    button(page, "Apply this plan").click()
    assert api.get("/stacks", name="planned")["stacks"] == []
    button(dialog, "Apply").click()
    expect(status(page)).to_have_text("Create complete")

    link(page, "Plan a change").click()
    expect(page.get_by_label("max_size")).to_have_value("4")
    page.get_by_label("flavor").fill("none-such")
    button(page, "Review the plan").click()
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("none-such")
    page.get_by_label("flavor").fill("m1.tiny")
    button(page, "Review the plan").click()
    for text in "m1.nano → m1.tiny", "reboot: 2", "member.yaml:":
        expect(page.locator("#result")).to_contain_text(text)
    button(page, "Apply this plan").click()
    button(dialog, "Apply").click()
    expect(status(page)).to_have_text("Update complete")

    open_tab(page, "History")
    button(page, "Roll back to revision 1").click()
    expect(dialog).to_contain_text("m1.tiny → m1.nano")
    button(dialog, "Roll back").click()
    expect(rows(page, "History").first).to_contain_text("Back to revision 1")
    expect(status(page)).to_contain_text("complete")
    open_tab(page, "Parameters")
    expect(rows(page, "Parameters").filter(has_text="flavor")).to_contain_text("m1.nano")


def test_an_outdated_plan_and_one_over_quota_are_held_back(page, host):
    api, dialog = host.client(), page.get_by_role("dialog")
    volume = {"type": "OS::Cinder::Volume", "properties": {"size": {"get_param": "size"}}}
    sized = template({"disk": volume}, parameters={"size": {"type": "number", "default": 1}})
    url = api.create(sized)
    page.goto(page_of(url, "plan"))
    host.sandbox.set_quota(gigabytes=100)
    page.get_by_label("size").fill("101")
    button(page, "Review the plan").click()
    expect(page.locator("#result")).to_contain_text("the quota allows 100")
    button(page, "Apply this plan").click()
    expect(dialog.get_by_label("though the quota is too small")).not_to_be_checked()
    button(dialog, "Cancel").click()
    page.get_by_label("size").fill("2")
    expect(page.locator("#result")).to_have_count(0)
    button(page, "Review the plan").click()
    button(page, "Apply this plan").click()
    api.update(url, sized, parameters={"size": 3})
    button(dialog, "Apply").click()
    expect(dialog.get_by_role("alert")).to_contain_text("has changed since the plan was made")


def test_drift_is_listed_and_repaired(page, host):
    api = host.client()
    url = api.create(template({"net": {"type": "OS::Neutron::Net"}}), name="drifting")
    network = api.get(f"{url}/resources/net")["resource"]["physical_resource_id"]
    host.cloud("sandbox").api("network").delete(f"/networks/{network}")
    page.goto(f"{host.url}/console/")
    button(page, "Check for drift").click()
    button(page, "Drifted 1").click()
    link(page, "1 missing").click()
    expect(rows(page, "Drift")).to_contain_text("missing")
    button(page, "Repair").click()
    expect(page.get_by_role("dialog").locator(".change")).to_contain_text("net")
    button(page.get_by_role("dialog"), "Repair").click()
    expect(page.get_by_text("No drift")).to_be_visible()


def test_the_graph_follows_an_operation_and_keeps_the_focus(page, host):
    api = host.client()
    hooks = {"resource_registry": {"resources": {"held": {"hooks": "pre-create"}}}}
    held = template({"held": {"type": "OS::Heat::None"}})
    url = api.create(held, environment=hooks, expect="CREATE_IN_PROGRESS")
    page.goto(page_of(url))
    expect(page.locator(".notice")).to_contain_text("pre-create")
    page.locator(".node:not(.done) button").click()
    api.call("POST", f"{url}/resources/held/signal", {"unset_hook": "pre-create"})
    expect(page.locator(".node.done button")).to_be_focused()
    expect(page.get_by_label("Details")).to_contain_text("Create complete")


def test_the_root_cause_comes_first_and_users_text_stays_text(page, host):
    inner = template({MARKUP: SERVER})
    outer = template(
        {"tier": {"type": "inner.yaml"}},
        description=MARKUP,
        parameters={"word": {"type": "string", "default": MARKUP, "description": MARKUP}},
        outputs={"word": {"value": {"get_param": "word"}}},
    )
    host.sandbox.fail_builds(1)
    url = host.client().create(
        outer, files={"inner.yaml": inner}, tags=[MARKUP], expect="CREATE_FAILED"
    )
    page.goto(page_of(url))
    expect(page.locator(".notice")).to_contain_text(f"tier/{MARKUP}")
    expect(page.locator(".notice")).to_contain_text("No valid host")
    for tab in TABS:
        open_tab(page, tab)
        if tab in ("Timeline", "Events", "Outputs", "Parameters"):
            expect(page.locator(".card")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)


def test_a_stack_is_found_and_deleted_by_keyboard_alone(page, host):
    api, dialog = host.client(), page.get_by_role("dialog")
    disk = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
    url = api.create(template({"disk": disk}), name="doomed")
    page.goto(f"{host.url}/console/")
    expect(link(page, "doomed")).to_be_visible()
    page.keyboard.type("/doom")
    expect(rows(page, "Stacks")).to_have_count(1)
    for target in link(page, "doomed"), button(page, "Delete"):
        tab_to(page, target)
        page.keyboard.press("Enter")
    expect(dialog).to_contain_text("lost data")
    page.keyboard.press("Escape")
    expect(button(page, "Delete")).to_be_focused()
    page.keyboard.press("Enter")
    tab_to(page, button(dialog, "Delete"))
    page.keyboard.press("Enter")
    expect(dialog.get_by_label("Lose the data of disk")).to_be_focused()
    assert api.get(url)["stack"]["stack_status"] == "CREATE_COMPLETE"
    page.keyboard.press("Space")
    tab_to(page, button(dialog, "Delete"))
    page.keyboard.press("Enter")
    expect(status(page)).to_have_text("Delete complete")


def test_a_delete_asks_again_if_other_data_would_be_lost(page, host):
    api, dialog = host.client(), page.get_by_role("dialog")
    disk = {"type": "OS::Cinder::Volume", "properties": {"size": 1}}
    url = api.create(template({"disk": disk}), name="growing")
    page.goto(page_of(url))
    button(page, "Delete").click()
    dialog.get_by_label("Lose the data of disk").check()
    api.update(url, template({"disk": disk, "later": disk}))
    button(dialog, "Delete").click()
    expect(dialog).to_contain_text("The stack has changed")
    expect(dialog.get_by_label("later")).not_to_be_checked()
    assert api.get(url)["stack"]["stack_status"] == "UPDATE_COMPLETE"
    dialog.get_by_label("later").check()
    button(dialog, "Delete").click()
    expect(status(page)).to_have_text("Delete complete")


def test_every_page_fits_a_phone_in_the_dark(page, shop):
    def fits():
        return page.locator("html").evaluate("it => it.scrollWidth <= it.clientWidth")

    def brightness():
        colour = page.locator("body").evaluate("it => getComputedStyle(it).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0])

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(page_of(shop))
    assert brightness() > 200
    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    for tab in TABS:
        open_tab(page, tab)
        assert fits(), tab
    for name, title in {
        "Open servers": "servers",
        "shop": "shop",
        "Plan a change": "Plan a change",
        "Stacks": "Stacks",
    }.items():
        link(page, name).click()
        expect(page.locator("h1")).to_have_text(title)
        assert fits(), title


def test_a_thousand_members_fold_and_page(page, host):
    members = {"count": 1000, "resource_def": {"type": "OS::Heat::None"}}
    group = {"type": "OS::Heat::ResourceGroup", "properties": members}
    url = host.client().create(template({"crowd": group}))
    page.goto(page_of(url))
    expect(page.locator(".node")).to_contain_text("1,000 members")
    button(page, "Delete").click()
    expect(page.locator(".change")).to_contain_text(["crowd", "1,000 members alike"])
    page.keyboard.press("Escape")
    link(page, "Open crowd").click()
    button(page, "Next").click()
    expect(page.locator(".pager")).to_contain_text("51 to 100 of 1,000")
    expect(rows(page, "Members").first.locator(".name")).to_have_text("50")
    nested = host.client().get(f"{url}/groups/crowd")["stack"]
    page.goto("{}/console/#/stacks/{name}/{id}".format(host.url, **nested))
    expect(page.locator(".node")).to_contain_text("1,000 resources")
    open_tab(page, "Timeline")
    expect(page.locator(".legend")).to_contain_text("Of 1,000 steps")
    open_tab(page, "Events")
    button(page, "Older").evaluate("it => { it.click(); it.click(); }")  # before the answer comes
    expect(button(page, "Newer")).to_have_attribute("aria-disabled", "false")
    button(page, "Newer").click()
    expect(button(page, "Newer")).to_have_attribute("aria-disabled", "true")


@contextlib.contextmanager
def behind_prefix(url, prefix):
    """A proxy that takes the prefix off, and says nothing of it."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = self.path[len(prefix) :] if self.path.startswith(prefix) else "/outside"
            with contextlib.closing(HTTPConnection(url.removeprefix("http://"))) as upstream:
                upstream.request(self.command, path, body, dict(self.headers))
                reply = upstream.getresponse()
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = do_DELETE = relay

    class Proxy(ThreadingHTTPServer):
        request_queue_size = 64

    with Proxy(("127.0.0.1", 0), Relay) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        finally:
            proxy.shutdown()


def test_signing_in_and_out_behind_a_proxy(page, tmp_path):
    with (
        Sandbox() as cloud,
        console(tmp_path, cloud, multi_tenant=True) as host,
        behind_prefix(host.url, "/heat") as url,
    ):
        host.client().create(template({}), name="private")
        page.goto(f"{url}/console")
        for label, text in {"User name": "demo", "Project": "demo", "Password": "no"}.items():
            page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("did not accept")
        page.get_by_label("Password").fill("secret")
        page.keyboard.press("Enter")
        link(page, "private").click()
        page.reload()
        expect(status(page)).to_have_text("Create complete")
        assert [it["path"] for it in page.context.cookies()] == ["/heat/console"]

        page.context.clear_cookies()
        link(page, "Stacks").click()
        expect(page.get_by_text("Your session has ended.")).to_be_visible()
        for label, text in {"User name": "alt", "Project": "alt", "Password": "secret"}.items():
            page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_text("There are no stacks yet")).to_be_visible()
        button(page, "Sign out").click()
        expect(page.locator("h1")).to_have_text("Sign in")
        assert page.context.cookies() == []
