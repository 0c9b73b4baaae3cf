"""A whole Stoker with its console, on a sandbox of its own, and Chromium to look at it with."""

import contextlib
import shutil
from pathlib import Path

from stoker.app.assembly import running_service
from stoker.app.listening import serving
from stoker.app.settings import Settings
from stoker.app.web import application
from stoker.cloud.tenancy import SingleProject
from stoker.cloud.trusts import ManyProjects
from stoker.sandbox.server import Sandbox
from support.hosting import Host, connect
from support.http import listener, url_of
from support.world import BRISK

EXAMPLES = Path(__file__).parents[2] / "examples"
# Chromium must call nobody: no name resolves, and so only an address of loopback leads anywhere.
OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@contextlib.contextmanager
def console(state_dir, sandbox=None, *, multi_tenant=False, **settings):
    """Without a `sandbox` it embeds one. One that is given counts as a real cloud."""
    with contextlib.ExitStack() as cleanup:
        embedded = None if sandbox else cleanup.enter_context(Sandbox())
        sandbox, listening = sandbox or embedded, cleanup.enter_context(listener())
        sandbox.build_seconds = 0.01
        if multi_tenant:
            tenancy = ManyProjects(connect(sandbox, "sandbox-service"))
        else:
            tenancy = SingleProject(connect(sandbox, "sandbox"))
        settings = Settings(state_dir=state_dir, **settings)
        public_url = settings.public_url or url_of(listening)
        running = running_service(state_dir, tenancy, public_url=public_url, patience=BRISK)
        service, url = cleanup.enter_context(running), url_of(listening)
        app = application(service, settings, embedded)
        cleanup.enter_context(serving(app, [listening], settings, tls=False))
        yield Host(sandbox, service, url)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium")
    assert path, "The browser tests need the system's `chromium`."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=OFFLINE)
        with contextlib.closing(browser):
            yield browser


def web_tier(api, name="shop", **parameters):
    """Creates the example, and returns its URL."""
    stack, member = (
        (EXAMPLES / "web-tier" / it).read_text() for it in ("stack.yaml", "member.yaml")
    )
    sources = {"files": {"member.yaml": member}, "template_name": "stack.yaml"}
    return api.create(stack, name=name, parameters=parameters, **sources)


def page_of(stack_url, *below):
    """The console's address for a stack's address in the API."""
    base, _, rest = stack_url.partition("/v1/")
    return "/".join((f"{base}/console/#", rest.partition("/")[2], *below))
