import pytest
from support.console import chromium, console


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """With its sandbox embedded, so that it needs no sign-in."""
    with console(tmp_path_factory.mktemp("state")) as host:
        yield host


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, breaks the policy, or calls another host."""
    from playwright.sync_api import expect

    expect.set_options(timeout=90_000)
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda it: "Policy" in it.text and faults.append(it.text))
        page.on("request", lambda it: "//127.0.0.1:" in it.url or faults.append(it.url))
        yield page
    assert not faults
